"""The mirrors and certificates that the worker's own package managers use, without their credentials."""

import configparser
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from config.text import decode

_INDEXES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY", "GOPROXY"),
)
_CERTIFICATES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO"),
)
_SWITCHES = ("PIP_TRUSTED_HOST", "UV_NATIVE_TLS", "COREPACK_INTEGRITY_KEYS", "GOSUMDB", "GONOSUMDB")
# A comma or a bar ends a URL only in a list such as GOPROXY; elsewhere it may be part of a password.
_URL = re.compile(r"https?://(?:(?![,|](?:https?://|direct\b|off\b))\S)+", re.IGNORECASE)


@dataclass(frozen=True)
class Mirrors:
    variables: Mapping[str, str]
    hosts: tuple[str, ...]
    """As `host:port`."""
    certificates: tuple[Path, ...]


def find_mirrors(env: Mapping[str, str], home: Path) -> Mirrors:
    given = {**_pip_settings(env, home), **_npm_settings(env, home)}
    given |= {name.upper(): value for name, value in env.items() if value}
    indexes = {name: _URL.sub(lambda url: _without_secrets(url[0]), given[name]) for name in _INDEXES if name in given}
    addresses = (urlsplit(url) for value in indexes.values() for url in _URL.findall(value))
    hosts = (url.netloc if url.port else f"{url.netloc}:{443 if url.scheme == 'https' else 80}" for url in addresses)
    certificates = {name: given[name] for name in _CERTIFICATES if _holds_only_certificates(given.get(name, ""))}
    switches = {name: given[name] for name in _SWITCHES if name in given}
    return Mirrors(
        {**indexes, **certificates, **switches},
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
    text = _read(Path(path)) if path.startswith("/") else ""
    return bool(text) and "PRIVATE KEY" not in text


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError:
        return ""


def _pip_settings(env: Mapping[str, str], home: Path) -> dict[str, str]:
    config_home = Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    files = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf", home / ".pip/pip.conf", config_home / "pip/pip.conf")
    parser = configparser.RawConfigParser(strict=False)
    for file in (*files, env.get("PIP_CONFIG_FILE", os.devnull)):
        with suppress(configparser.Error):
            parser.read_string(_read(Path(file)))
    return {
        f"PIP_{key.upper().replace('-', '_')}": " ".join(value.split())
        for section in ("global", "install")
        if section in parser
        for key, value in parser[section].items()
    }


def _npm_settings(env: Mapping[str, str], home: Path) -> dict[str, str]:
    files = ("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", env.get("NPM_CONFIG_USERCONFIG", home / ".npmrc"))
    pairs = (line.partition("=") for file in files for line in _read(Path(file)).splitlines())
    return {f"NPM_CONFIG_{key.strip().upper()}": value.strip().strip("\"'") for key, _, value in pairs}
