"""The only way out of the sandbox: an HTTP proxy. It runs in the worker and listens inside."""

import asyncio
import mmap
import re
import socket
import tempfile
import threading
from asyncio import StreamReader, StreamWriter
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from http import HTTPStatus
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import IO, TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, unquote, urljoin, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

from jobs.sandbox.process import MIB
from jobs.workspace.http_client import RequestFailedError, request_once

if TYPE_CHECKING:
    from httpx import Response

_FIRST_LINE = re.compile(r"(CONNECT) ([!-~]+) HTTP/1\.[01]|(GET|HEAD) http://([!-~]+) HTTP/1\.[01]")
_HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
_HEADER = re.compile(r"([A-Za-z0-9_-]+):[\t -~]*")
_NOT_FORWARDED = ("host", "connection", "keep-alive", "upgrade", "content-length", "transfer-encoding", "proxy-")

_MAX_MIB = 2048
_MAX_LISTING_MIB = 128
# Not Range or Accept-Encoding, by which an answer could come in pieces or in a form that we cannot search.
_FORWARDED = ("accept", "user-agent")

_WEB_PORTS = (80, 443)

# Listed, not left to `is_global`: some networks serve their package caches from the ranges kept for documentation.
_INTERNAL_RANGES = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
    *("192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/4", "240.0.0.0/4"),
    "168.63.129.16/32",  # Azure's host agent
    *("::/96", "64:ff9b:1::/48", "2001::/32", "fc00::/7", "fe80::/10", "fec0::/10", "ff00::/8"),
)
_INTERNAL = tuple(map(ip_network, _INTERNAL_RANGES))
_ENDING_IN_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")))

_SETTING = "VERDICTBOT_SANDBOX_ALLOW_HOSTS"
_MAX_CONNECTIONS = 256
_MAX_NOTES = 20
_CONNECT_SECONDS = 15
_CHUNK_BYTES = 256 * 1024

Connection = tuple[StreamReader, StreamWriter]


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

    def head(self, login: Sequence[str] = (), *, for_proxy: bool = False) -> bytes:
        """A new request for the next hop."""
        if self.is_tunnel:
            return http_head([f"CONNECT {self.authority} HTTP/1.1", f"Host: {self.authority}", *login])
        target = f"http://{self.authority}{self.path}" if for_proxy else self.path
        host = f"Host: {self.authority.removesuffix(':80')}"
        return http_head([f"{self.method} {target} HTTP/1.1", host, *self.headers, *login, "Connection: close"])


def parse_request(head: bytes) -> ProxyRequest:
    first, *lines = head.decode("latin-1").split("\r\n")
    headers = (line for line in lines if _HEADER.fullmatch(line) and not line.lower().startswith(_NOT_FORWARDED))
    if found := _FIRST_LINE.fullmatch(first):
        with suppress(ValueError):
            url = urlsplit(f"//{found[2] or found[4]}")
            port, path = url.port or (443 if found[1] else 80), (url.path or "/") + (url.query and f"?{url.query}")
            if url.hostname and _HOST.fullmatch(url.hostname):
                return ProxyRequest(found[1] or found[3], url.hostname, port, path, tuple(headers))
    raise ProxyError("refused a request: it takes CONNECT, and GET or HEAD of an http:// URL", 400)


def http_head(lines: Sequence[str]) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode()


class Gateway:
    """A private mirror. The sandbox asks a made-up host in plain HTTP, and the worker asks the real one with the login.

    The login goes only below the mirror's own address, no redirect is followed, and no answer that repeats it gets in.
    """

    def __init__(self, kind: str, url: str) -> None:
        self.host = f"{kind}.mirror.invalid"
        self._url = urlsplit(url)
        self._origin = f"{self._url.scheme}://{self._url.netloc.rpartition('@')[2]}"
        path = self._url.path.rstrip("/")
        # An index's files lie beside its `simple` folder.
        self._root = path.removesuffix("/+simple").removesuffix("/simple") + "/"
        self._authorization, self._secrets = _login(self._url)
        self.placeholders = {"url": f"http://{self.host}{path}", "host": self.host, "real_host": self._url.hostname}

    def fetch(self, request: ProxyRequest) -> tuple[bytes, IO[bytes]]:
        """The answer's head and body. Blocks until all of it is here. Raises ProxyError."""
        if request.is_tunnel or not is_below(request.path, self._root):
            raise ProxyError(f"refused a request to {self.host}: it takes only plain reads of the mirror's packages")
        pairs = (line.partition(":") for line in request.headers)
        headers = {name: value.strip() for name, _, value in pairs if name.lower() in _FORWARDED}
        with ExitStack() as on_error:
            url, body = self._origin + request.path, on_error.enter_context(tempfile.TemporaryFile())
            try:
                with request_once(url, headers | self._authorization) as response:
                    head = self._receive(response, url, body)
            except RequestFailedError as error:
                raise ProxyError(f"could not reach the mirror behind {self.host} ({error})", 502) from None
            on_error.pop_all()
        body.truncate(0 if request.method == "HEAD" else body.tell())
        body.seek(0)
        return head, body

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


def is_internal(address: str) -> bool:
    """Whether the address is loopback, private, link-local or the like, or an IPv6 form of one that is."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        wraps = any(parsed in network for network in _ENDING_IN_IPV4)
        parsed = IPv4Address(parsed.packed[-4:]) if wraps else parsed.sixtofour or parsed
    return any(parsed in network for network in _INTERNAL)


class HostRules(NamedTuple):
    """Rules are `host`, `*.domain` or `*`, each with an optional port. With no allow-list, `*` applies."""

    allowed: Sequence[str] = ()
    mirrors: Sequence[str] = ()

    @property
    def named_hosts(self) -> list[str]:
        return [host for host, _ in self._parsed() if not host.startswith("*")]

    def is_named(self, host: str, port: int) -> bool:
        """Whether the operator named this very host, which may then be an internal one."""
        return any(host == name and port in ports for name, ports in self._parsed() if not name.startswith("*"))

    def allows(self, host: str, port: int) -> bool:
        """Asked before the name is looked up, since a look-up would already reveal it."""
        wildcards = ((name[1:], ports) for name, ports in self._parsed() if name.startswith("*"))
        return self.is_named(host, port) or any(host.endswith(end) and port in ports for end, ports in wildcards)

    def refused(self, wanted: Sequence[str]) -> Iterator[str]:
        """Those of the `wanted` rules that name one host, which these rules do not allow."""
        for rule, (host, ports) in zip(wanted, HostRules(wanted)._parsed(), strict=False):
            if not host.startswith("*") and not any(self.allows(host, port) for port in ports):
                yield rule

    def _parsed(self) -> Iterator[tuple[str, Sequence[int]]]:
        for rule in (*(self.allowed or ["*"]), *self.mirrors):
            host, colon, port = rule.rpartition(":")
            yield (host.strip("[]"), (int(port),)) if colon and port.isdigit() else (rule.strip("[]"), _WEB_PORTS)


class Proxy:
    def __init__(self, rules: HostRules, gateways: Sequence[Gateway] = (), only: HostRules | None = None) -> None:
        """`rules` are the operator's. `only` comes from a repository's policy, and can do nothing but narrow them."""
        self._only = only
        self._gateways = {gateway.host: gateway for gateway in gateways}
        self._rules = rules
        self._clients: set[asyncio.Task[None]] = set()
        self.notes: list[str] = []  # one line for each host that was refused or could not be reached

    @contextmanager
    def serving(self) -> Iterator[int]:
        """Yields a descriptor over which the listening socket is to be sent. Closes every connection at the end."""
        ours, theirs = socket.socketpair()
        loop, done = asyncio.new_event_loop(), asyncio.Event()
        thread = threading.Thread(target=loop.run_until_complete, args=(self._serve(ours, done),), daemon=True)
        with ours, theirs, closing(loop):
            thread.start()
            try:
                yield theirs.fileno()
            finally:
                theirs.shutdown(socket.SHUT_RDWR)
                loop.call_soon_threadsafe(done.set)
                thread.join()

    async def _serve(self, proxy_channel: socket.socket, done: asyncio.Event) -> None:
        _, descriptors, _, _ = socket.recv_fds(proxy_channel, 1, 1)
        if not descriptors:
            return
        listener = socket.socket(fileno=descriptors[0])
        with closing(await asyncio.start_server(self._accept, sock=listener, backlog=_MAX_CONNECTIONS)):
            await done.wait()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others)

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        if len(self._clients) >= _MAX_CONNECTIONS:
            self._note(f"refused more than {_MAX_CONNECTIONS} connections at once")
            writer.close()
            return
        task = asyncio.create_task(self._answer(reader, writer))
        self._clients.add(task)
        task.add_done_callback(self._clients.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _answer(self, reader: StreamReader, writer: StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            try:
                request = parse_request(await reader.readuntil(b"\r\n\r\n"))
                if gateway := self._gateways.get(request.host):
                    await _serve_from_mirror(gateway, request, writer)
                    return
                far_reader, far_writer = await self._open(request)
            except ProxyError as refusal:
                self._note(str(refusal))
                writer.write(refusal.response())
                return
            with closing(far_writer):
                if request.is_tunnel:
                    writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                    await asyncio.gather(_relay(reader, far_writer), _relay(far_reader, writer))
                else:
                    # Nothing more is read from the client, so no second request gets past the host rules.
                    await _relay(far_reader, writer)

    async def _open(self, request: ProxyRequest) -> Connection:
        if not self._rules.allows(request.host, request.port):
            raise ProxyError(f"refused {request.authority}: {_SETTING} does not allow it")
        if self._only and not self._only.allows(request.host, request.port):
            raise ProxyError(f"refused {request.authority}: the policy's sandbox.network does not list it")
        try:
            upstream = _upstream_for(request)
            addresses = await self._checked_addresses(request, must_resolve=upstream is None)
            if upstream:
                return await asyncio.wait_for(_open_through(upstream, request), _CONNECT_SECONDS)
            reader, writer = await _connect(addresses, request.port)
        except (OSError, ValueError, EOFError, asyncio.LimitOverrunError) as error:
            raise ProxyError(f"could not reach {request.authority} ({type(error).__name__})", 502) from None
        if not request.is_tunnel:
            writer.write(request.head())
        return reader, writer

    async def _checked_addresses(self, request: ProxyRequest, *, must_resolve: bool) -> list[str]:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(request.host, request.port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            # Behind a proxy, the worker may know no outside names. A name with no dot is never one of those.
            if must_resolve or "." not in request.host.rstrip("."):
                raise
            return []
        addresses = [str(entry[4][0]) for entry in found]
        if any(map(is_internal, addresses)) and not self._rules.is_named(request.host, request.port):
            raise ProxyError(f"refused {request.authority}: it is internal, and {_SETTING} does not name it")
        return addresses

    def _note(self, note: str) -> None:
        line = f"verdictbot: the sandbox's proxy {note}\n"
        if line not in self.notes and len(self.notes) < _MAX_NOTES:
            self.notes.append(line)


async def _serve_from_mirror(gateway: Gateway, request: ProxyRequest, writer: StreamWriter) -> None:
    head, body = await asyncio.to_thread(gateway.fetch, request)
    with body:
        writer.write(head)
        while chunk := body.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()


def _upstream_for(request: ProxyRequest) -> SplitResult | None:
    url = getproxies_environment().get("https" if request.is_tunnel else "http")
    if not url or proxy_bypass(request.authority):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


async def _connect(addresses: list[str], port: int) -> Connection:
    """Connect to the exact addresses that were checked: a second look-up could give others."""
    for address in addresses[:-1]:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_SECONDS)
    return await asyncio.wait_for(asyncio.open_connection(addresses[-1], port), _CONNECT_SECONDS)


async def _open_through(upstream: SplitResult, request: ProxyRequest) -> Connection:
    secure = upstream.scheme == "https"
    port = upstream.port or (443 if secure else 80)
    reader, writer = await asyncio.open_connection(upstream.hostname, port, ssl=secure or None)
    login = b64encode(unquote(f"{upstream.username}:{upstream.password or ''}").encode()).decode()
    try:
        writer.write(request.head([f"Proxy-Authorization: Basic {login}"] if upstream.username else [], for_proxy=True))
        if request.is_tunnel and (await reader.readuntil(b"\r\n\r\n")).split()[1:2] != [b"200"]:
            raise ProxyError(f"could not reach {request.authority}: the worker's own proxy declined", 502)
    except BaseException:
        writer.close()
        raise
    return reader, writer


async def _relay(reader: StreamReader, writer: StreamWriter) -> None:
    try:
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    except (OSError, RuntimeError):
        writer.close()
