"""The proxy, and where it may connect. It runs in the worker, on a socket that listens inside the sandbox."""

import asyncio
import socket
import threading
from asyncio import StreamReader, StreamWriter
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

from jobs.sandbox.proxy.gateway import Gateway
from jobs.sandbox.proxy.request import ProxyError, ProxyRequest, parse_request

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

    def _parsed(self) -> list[tuple[str, Sequence[int]]]:
        return [_parse(rule) for rule in (*(self.allowed or ["*"]), *self.mirrors)]


def _parse(rule: str) -> tuple[str, Sequence[int]]:
    host, colon, port = rule.rpartition(":")
    return (host.strip("[]"), (int(port),)) if colon and port.isdigit() else (rule.strip("[]"), _WEB_PORTS)


class Proxy:
    def __init__(self, rules: HostRules, gateways: Sequence[Gateway] = ()) -> None:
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
    answer = await asyncio.to_thread(gateway.fetch, request)
    with answer.body as body:
        writer.write(answer.head)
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
        writer.write(request.head_for_proxy([f"Proxy-Authorization: Basic {login}"] if upstream.username else []))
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
