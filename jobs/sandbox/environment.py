"""The variables that commands get in every kind of sandbox, with the worker's mirrors but not their credentials."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from jobs.ecosystems.registry import all_toolchains, ecosystems
from jobs.ecosystems.toolchain import read_worker_file
from jobs.sandbox.base import SessionPaths
from jobs.sandbox.view import INSIDE, USER

PROXY_PORT = 3128

# As in CI, there is no NO_COLOR and no dumb TERM: suites that expect colours or line editing fail under them.
_FIXED = {"CI": "true", "GIT_TERMINAL_PROMPT": "0"}

_CERTIFICATES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
# A comma or a bar ends a URL only in a list of proxies; elsewhere it may be part of a password.
_URL = re.compile(r"https?://(?:(?![,|](?:https?://|direct\b|off\b))\S)+", re.IGNORECASE)


def base_variables(paths: SessionPaths, tool_folders: Sequence[Path]) -> dict[str, str]:
    """What setup installs comes before the worker's tools."""
    installed = (paths.tree / _in_home(folder, paths) for folder in all_toolchains().path)
    path = [*installed, paths.home / ".local/bin", paths.scripts / "bin", *tool_folders]
    return {
        **_FIXED,
        **{name: _in_home(value, paths) for name, value in all_toolchains().variables.items()},
        "PATH": ":".join(map(str, path)),
        "HOME": str(paths.home),
        "VERDICTBOT_EXCHANGE": str(paths.exchange),
    }


def isolated_variables(tool_folders: Sequence[Path], of_image: Collection[str] = ()) -> dict[str, str]:
    """Where a command has a system of its own. Images point some variables at folders that are read-only here."""
    toolchain = all_toolchains()
    user = {"USER": USER, "LOGNAME": USER, "LANG": "C.UTF-8"}
    moved = {name: _in_home(folder, INSIDE) for name, folder in toolchain.image_variables.items() if name in of_image}
    return {**base_variables(INSIDE, tool_folders), **user, **toolchain.isolated_variables, **moved}


def proxy_variables(proxied_hosts: Sequence[str]) -> dict[str, str]:
    """Loopback names mean the sandbox itself, unless the operator has named them as the worker's."""
    direct = ",".join(name for name in ("localhost", "127.0.0.1", "::1") if name not in proxied_hosts)
    url = f"http://127.0.0.1:{PROXY_PORT}"
    common = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    templates = all_toolchains().proxy_variables.items()
    return {
        **common,
        **{name.upper(): value for name, value in common.items()},
        **{name: template.format(host="127.0.0.1", port=PROXY_PORT) for name, template in templates},
    }


def _in_home(value: str, paths: SessionPaths) -> str:
    return str(paths.home / value.removeprefix("~/")) if value.startswith("~/") else value


class Mirrors(NamedTuple):
    variables: Mapping[str, str]
    hosts: tuple[str, ...]  # as `host:port`
    certificates: tuple[Path, ...]


def find_mirrors(env: Mapping[str, str], home: Path) -> Mirrors:
    toolchain, given = all_toolchains(), dict[str, str]()
    for ecosystem in ecosystems():
        given |= ecosystem.configured_variables(env, home)
    given |= {name.upper(): value for name, value in env.items() if value}
    index_names = (name for name in toolchain.index_variables if name in given)
    indexes = {name: _URL.sub(lambda url: _without_secrets(url[0]), given[name]) for name in index_names}
    addresses = (urlsplit(url) for value in indexes.values() for url in _URL.findall(value))
    hosts = (url.netloc if url.port else f"{url.netloc}:{443 if url.scheme == 'https' else 80}" for url in addresses)
    certificate_names = (*_CERTIFICATES, *toolchain.certificate_variables)
    certificates = {name: given[name] for name in certificate_names if _holds_only_certificates(given.get(name, ""))}
    others = {name: given[name] for name in toolchain.mirror_variables if name in given}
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
