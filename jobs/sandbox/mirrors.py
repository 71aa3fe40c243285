"""The mirrors and certificates that the worker's own package managers use, without their credentials."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from jobs.ecosystems.registry import ecosystems, toolchains
from jobs.ecosystems.toolchain import read_worker_file

_CERTIFICATES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
# A comma or a bar ends a URL only in a list of proxies; elsewhere it may be part of a password.
_URL = re.compile(r"https?://(?:(?![,|](?:https?://|direct\b|off\b))\S)+", re.IGNORECASE)


@dataclass(frozen=True)
class Mirrors:
    variables: Mapping[str, str]
    hosts: tuple[str, ...]
    """As `host:port`."""
    certificates: tuple[Path, ...]


def find_mirrors(env: Mapping[str, str], home: Path) -> Mirrors:
    given = {
        name: value for ecosystem in ecosystems() for name, value in ecosystem.configured_variables(env, home).items()
    }
    given |= {name.upper(): value for name, value in env.items() if value}
    index_names = (name for toolchain in toolchains() for name in toolchain.index_variables if name in given)
    indexes = {name: _URL.sub(lambda url: _without_secrets(url[0]), given[name]) for name in index_names}
    addresses = (urlsplit(url) for value in indexes.values() for url in _URL.findall(value))
    hosts = (url.netloc if url.port else f"{url.netloc}:{443 if url.scheme == 'https' else 80}" for url in addresses)
    certificate_names = (
        *_CERTIFICATES,
        *(name for toolchain in toolchains() for name in toolchain.certificate_variables),
    )
    certificates = {name: given[name] for name in certificate_names if _holds_only_certificates(given.get(name, ""))}
    others = {name: given[name] for toolchain in toolchains() for name in toolchain.mirror_variables if name in given}
    return Mirrors(
        {**indexes, **certificates, **others},
        tuple(dict.fromkeys(host.lower() for host in hosts)),
        tuple(map(Path, dict.fromkeys(certificates.values()))),
    )


def _without_secrets(url: str) -> str:
    """The URL with no user, password or query. One that cannot be read is dropped whole."""
    scheme, _, rest = url.partition("://")
    # A password may hold a bare slash, so everything up to the last @ goes, if that @ surely ends a login.
    login, _, address = rest.rpartition("@")
    try:
        parts = urlsplit(f"{scheme}://{address}")
        readable = parts.hostname and parts.port != 0 and "?" not in login and not login.endswith("/")
    except ValueError:
        return ""
    return f"{parts.scheme}://{parts.netloc}{parts.path}" if readable else ""


def _holds_only_certificates(path: str) -> bool:
    text = read_worker_file(path) if path.startswith("/") else ""
    return bool(text) and "PRIVATE KEY" not in text
