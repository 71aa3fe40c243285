"""Recognizes a failure that looks like the missing network. A guess from wording, so it never makes anything pass."""

import re
from collections.abc import Sequence

_HOST = r"((?:[a-z0-9_][a-z0-9_-]{0,62}\.){1,10}[a-z][a-z0-9-]{1,62})\b"
_OFFLINE = re.compile(
    r"(?i)\bENOTFOUND|EAI_AGAIN|ENETUNREACH|failure in name resolution|name or service not known|network is unreachable"
    r"|could.{3,4} resolve host|failed to (?:resolve '|lookup address)|no such host|dial tcp: lookup"
    r"|UnknownHostException|NameResolutionError|getaddrinfo(?::| failed| for)|socket\.gaierror"
)
_NAMED_HOST = re.compile(
    r"(?i)(?:ENOTFOUND|EAI_AGAIN|resolve host:?|to resolve|tcp: lookup|UnknownHostException:|getaddrinfo for"
    rf"|TCP connection to|Pool\(host=) ?'?{_HOST}"
)
_PROXY_NOTE = re.compile(r"(?m)^verdictbot: the sandbox's proxy (refused|could not reach) ([\w.:\[\]-]+:\d+)(.*)")
_SERVER_TROUBLE = re.compile(
    r"(?i)ETIMEDOUT|ECONNRESET|\bE(?:429|50[0234])\b|(?:read|connection|operation) timed out|connection reset"
    r"|too many (?:requests|50\d error)|bad gateway|service unavailable|gateway time-?out"
)
_NOT_LISTED = "sandbox.network"
_MAX_HOSTS = 5


def looks_unreachable(output: str) -> bool:
    """Whether a setup command's output points to a host that is refused, unknown or down."""
    return any(pattern.search(output) for pattern in (_OFFLINE, _PROXY_NOTE, _SERVER_TROUBLE))


def proxy_refusals(output: str) -> list[str]:
    """What the operator's rules refused, or the proxy could not reach, as sentences."""
    notes = (note for note in _PROXY_NOTE.findall(output) if _NOT_LISTED not in note[2])
    return [f"The sandbox's proxy {verb} `{host}`{why[:200]}." for verb, host, why in notes][:_MAX_HOSTS]


def network_advice(output: str, listed: Sequence[str]) -> str | None:
    """`listed` is the policy's `sandbox.network`."""
    unlisted = [re.sub(":(?:80|443)$", "", host) for _, host, why in _PROXY_NOTE.findall(output) if _NOT_LISTED in why]
    if not unlisted and not _OFFLINE.search(output):
        return " ".join(proxy_refusals(output)) or None
    named = dict.fromkeys(host.lower() for host in (*unlisted, *_NAMED_HOST.findall(output)))
    wanted = [host for host in named if host not in listed][:_MAX_HOSTS]
    if named and not wanted:
        advice = "This looks like the missing network: a test reaches `sandbox.network` only if it obeys `HTTPS_PROXY`."
    else:
        hosts = ", ".join(
            f'"{host}"' if re.search(r"[*:]", host) else host for host in (*listed, *(wanted or ["HOST"]))
        )
        advice = (
            "This looks like the missing network: commands run without one. To let them reach a host, put "
            f"`sandbox: {{network: [{hosts}]}}` in the policy on the default branch."
        )
    return " ".join([*proxy_refusals(output), advice])
