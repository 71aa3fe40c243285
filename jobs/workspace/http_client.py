"""HTTP for requests that carry a credential, which must reach one address and no other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from httpx import Response


class RequestFailedError(Exception):
    """No complete response came. The message is only the kind of error: its text may hold a signed address."""


@contextmanager
def request_once(
    url: str, headers: Mapping[str, str], body: bytes | None = None, *, idle_seconds: float = 60
) -> Iterator[Response]:
    """A streamed GET, or POST of `body`, whatever its status. No redirect is followed, and no compression asked for."""
    import ssl

    import httpx  # slow to import, and most reviews make no request

    try:
        with httpx.stream(
            "GET" if body is None else "POST",
            url,
            content=body,
            headers=httpx.Headers({"Accept-Encoding": "identity", **headers}, encoding="latin-1"),
            follow_redirects=False,
            timeout=idle_seconds,
            verify=ssl.create_default_context(),  # the machine's certificates, as git uses
            proxy=_proxy_for(url),
            trust_env=False,  # httpx fails on an ALL_PROXY for SOCKS, and on some NO_PROXY lists
        ) as response:
            yield response
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        raise RequestFailedError(type(error).__name__) from None


def _proxy_for(url: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
