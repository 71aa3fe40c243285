"""Reads a request to the proxy, and writes a new one for the next hop."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit

_FIRST_LINE = re.compile(r"(CONNECT) ([!-~]+) HTTP/1\.[01]|(GET|HEAD) http://([!-~]+) HTTP/1\.[01]")
_HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
_HEADER = re.compile(r"([A-Za-z0-9_-]+):[\t -~]*")
_NOT_FORWARDED = ("host", "connection", "keep-alive", "upgrade", "content-length", "transfer-encoding", "proxy-")


class ProxyError(Exception):
    def __init__(self, reason: str, status: int = 403) -> None:
        super().__init__(reason)
        self._status = HTTPStatus(status)

    def response(self) -> bytes:
        body = f"The sandbox's proxy {self}\n"
        status = f"HTTP/1.1 {self._status.value} {self._status.phrase}"
        return http_head([status, f"Content-Length: {len(body)}", "Connection: close"]) + body.encode()


class ProxyRequest(NamedTuple):
    method: str
    host: str
    port: int
    path: str
    headers: tuple[str, ...]

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def head(self) -> bytes:
        return self._plain_head(self.path, [])

    def head_for_proxy(self, login: Sequence[str]) -> bytes:
        if self.is_tunnel:
            return http_head([f"CONNECT {self.authority} HTTP/1.1", f"Host: {self.authority}", *login])
        return self._plain_head(f"http://{self.authority}{self.path}", login)

    def _plain_head(self, target: str, login: Sequence[str]) -> bytes:
        host = f"Host: {self.authority.removesuffix(':80')}"
        return http_head([f"{self.method} {target} HTTP/1.1", host, *self.headers, *login, "Connection: close"])


def parse_request(head: bytes) -> ProxyRequest:
    first, *lines = head.decode("latin-1").split("\r\n")
    unreadable = ProxyError("refused a request: it takes CONNECT, and GET or HEAD of an http:// URL", 400)
    if not (found := _FIRST_LINE.fullmatch(first)):
        raise unreadable
    try:
        url = urlsplit(f"//{found[2] or found[4]}")
        port = url.port or (443 if found[1] else 80)
    except ValueError:
        raise unreadable from None
    if not url.hostname or not _HOST.fullmatch(url.hostname):
        raise unreadable
    headers = (line for line in lines if _HEADER.fullmatch(line) and not line.lower().startswith(_NOT_FORWARDED))
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    return ProxyRequest(found[1] or found[3], url.hostname, port, path, tuple(headers))


def http_head(lines: Sequence[str]) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode()
