"""Private mirrors. The sandbox asks a made-up host in plain HTTP, and the worker asks the real one with the login.

The login goes only below the mirror's own address, no redirect is followed, and no answer that repeats it gets in.
"""

import mmap
import tempfile
from base64 import b64encode
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from jobs.sandbox.proxy.request import ProxyError, ProxyRequest, http_head
from jobs.sandbox.supervisor import MIB
from jobs.workspace.http_client import RequestFailedError, request_once

if TYPE_CHECKING:
    from httpx import Response

_MAX_MIB = 2048
_MAX_LISTING_MIB = 128
# Not Range or Accept-Encoding, by which an answer could come in pieces or in a form that we cannot search.
_FORWARDED = ("accept", "user-agent")


class MirrorResponse(NamedTuple):
    head: bytes
    body: IO[bytes]


class Gateway:
    def __init__(self, kind: str, url: str) -> None:
        self.host = f"{kind}.mirror.invalid"
        self._url = urlsplit(url)
        self._origin = f"{self._url.scheme}://{self._url.netloc.rpartition('@')[2]}"
        path = self._url.path.rstrip("/")
        # An index's files lie beside its `simple` folder.
        self._root = path.removesuffix("/+simple").removesuffix("/simple") + "/"
        self._authorization, self._secrets = _login(self._url)
        self.placeholders = {"url": f"http://{self.host}{path}", "host": self.host, "real_host": self._url.hostname}

    def fetch(self, request: ProxyRequest) -> MirrorResponse:
        """Blocks until the whole answer is here. Raises ProxyError."""
        if request.is_tunnel or not is_below(request.path, self._root):
            raise ProxyError(f"refused a request to {self.host}: it takes only plain reads of the mirror's packages")
        pairs = (line.partition(":") for line in request.headers)
        headers = {name: value.strip() for name, _, value in pairs if name.lower() in _FORWARDED}
        url, body = self._origin + request.path, tempfile.TemporaryFile()  # noqa: SIM115 - the answer takes it over
        try:
            with request_once(url, headers | self._authorization) as response:
                head = self._receive(response, url, body)
        except RequestFailedError as error:
            body.close()
            raise ProxyError(f"could not reach the mirror behind {self.host} ({error})", 502) from None
        except ProxyError:
            body.close()
            raise
        body.truncate(0 if request.method == "HEAD" else body.tell())
        body.seek(0)
        return MirrorResponse(head, body)

    def _receive(self, response: "Response", url: str, body: IO[bytes]) -> bytes:
        if response.status_code in (401, 403):
            raise ProxyError(f"was refused by the mirror behind {self.host} ({response.status_code}): check its login")
        kind = response.headers.get("Content-Type", "text/plain").partition(";")[0].strip().lower()
        lines = [f"HTTP/1.1 {response.status_code} Mirror", f"Content-Type: {kind}", "Connection: close"]
        if location := response.headers.get("Location"):
            lines.append(f"Location: {self._rewrite_links(urljoin(url, location).encode()).decode()}")
        if encoding := response.headers.get("Content-Encoding"):
            lines.append(f"Content-Encoding: {encoding}")
        if response.status_code == 200:
            self._download(response, body, is_listing=kind.endswith(("json", "html")))
        head = http_head([*(" ".join(line.split()) for line in lines), f"Content-Length: {body.tell()}"])
        if self._repeats_login(head, body):
            raise ProxyError(f"withheld an answer of the mirror behind {self.host}: it repeats the login", 502)
        return head

    def _download(self, response: "Response", body: IO[bytes], *, is_listing: bool) -> None:
        limit = _MAX_LISTING_MIB if is_listing else _MAX_MIB
        for chunk in response.iter_raw(MIB):
            if body.write(chunk) and body.tell() > limit * MIB:
                raise ProxyError(f"refused an answer of the mirror behind {self.host}: it is over {limit} MiB", 502)
        if is_listing:
            body.seek(0)
            listing = self._rewrite_links(body.read())
            body.seek(0)
            body.truncate()
            body.write(listing)
        body.flush()

    def _rewrite_links(self, text: bytes) -> bytes:
        return text.replace(f"{self._origin}{self._root}".encode(), f"http://{self.host}{self._root}".encode())

    def _repeats_login(self, head: bytes, body: IO[bytes]) -> bool:
        if any(secret in head for secret in self._secrets):
            return True
        if not body.tell():
            return False
        with mmap.mmap(body.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return any(content.find(secret) >= 0 for secret in self._secrets)


def is_below(target: str, root: str) -> bool:
    """However a server decodes the path. A registry's account pages, which list tokens, start with a dash."""
    path = unquote(unquote(target.partition("?")[0])).replace("\\", "/")
    if not target.startswith(root) or not path.startswith(unquote(root)):
        return False
    segments = [segment.partition(";")[0] for segment in path.removeprefix(unquote(root)).split("/")]
    return ".." not in segments and next((segment for segment in segments if segment not in ("", ".")), "") != "-"


def _login(url: SplitResult) -> tuple[dict[str, str], Sequence[bytes]]:
    """The header, and the forms in which the secret could come back."""
    if url.username is None:
        return {}, ()
    user, password = unquote(url.username), unquote(url.password or "")
    if url.password is None:
        return {"Authorization": f"Bearer {user}"}, (user.encode(), url.username.encode())
    basic = b64encode(f"{user}:{password}".encode())
    forms = (password, url.password) if password else (user, url.username)
    return {"Authorization": f"Basic {basic.decode()}"}, (basic.rstrip(b"="), *(form.encode() for form in forms))
