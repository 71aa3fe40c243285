"""HTTP for requests that carry a credential, which must reach one address and no other."""

from collections.abc import Mapping
from http.client import HTTPResponse
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request

_IDLE_SECONDS = 60


def request_once(url: str, headers: Mapping[str, str], body: bytes | None = None) -> HTTPResponse:
    """Whatever the status: a redirect is not followed. The worker's proxy and certificates apply."""
    opener = OpenerDirector()
    for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler()):
        opener.add_handler(handler)
    response = opener.open(Request(url, body, dict(headers)), timeout=_IDLE_SECONDS)
    if not isinstance(response, HTTPResponse):
        raise ValueError("not an HTTP address")
    return response
