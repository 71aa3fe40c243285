"""Decides where the proxy may connect."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_WEB_PORTS = (80, 443)

# Listed, not left to `is_global`: some networks serve their package caches from the ranges kept for documentation.
_INTERNAL = tuple(
    map(
        ip_network,
        (
            *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
            *("192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/4", "240.0.0.0/4"),
            "168.63.129.16/32",  # Azure's host agent
            *("::/96", "64:ff9b:1::/48", "2001::/32", "fc00::/7", "fe80::/10", "fec0::/10", "ff00::/8"),
        ),
    )
)
_ENDING_IN_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")))


def is_internal(address: str) -> bool:
    """Whether the address is loopback, private, link-local or the like, or an IPv6 form of one that is."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        wraps = any(parsed in network for network in _ENDING_IN_IPV4)
        parsed = IPv4Address(parsed.packed[-4:]) if wraps else parsed.sixtofour or parsed
    return any(parsed in network for network in _INTERNAL)


@dataclass(frozen=True)
class HostRules:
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
