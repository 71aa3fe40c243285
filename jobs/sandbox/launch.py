"""What every sandbox starts: a script that sets the variables, brings up the services and runs the command.

It records each stage in a file, so that a failure before the command is never taken for the command's own.
The variables name the worker's mirrors, but not their credentials.
"""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import NamedTuple
from urllib.parse import urlsplit

from config.text import shorten
from jobs.ecosystems.registry import all_toolchains, ecosystems
from jobs.ecosystems.toolchain import read_worker_file
from jobs.sandbox.base import SandboxError, SandboxResult, SandboxRun, SessionPaths, read_end, write_public

INSIDE = SessionPaths(Path("/sandbox"))
USER = HOSTNAME = "sandbox"
PROXY_PORT = 3128

# As in CI, there is no NO_COLOR and no dumb TERM: suites that expect colours or line editing fail under them.
_FIXED = {"CI": "true", "GIT_TERMINAL_PROMPT": "0"}

_CERTIFICATES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
# A comma or a bar ends a URL only in a list of proxies; elsewhere it may be part of a password.
_URL = re.compile(r"https?://(?:(?![,|](?:https?://|direct\b|off\b))\S)+", re.IGNORECASE)

_LOG_BYTES = 8 * 1024

_FUNCTIONS = """
stage() { echo "$1" >>"$_vb_status/stage"; }
script() { $_vb_shell "$_vb_scripts/$1"; }
start() { ( { script "service-$1" || : >"$_vb_status/failed-$1"; } >>"$_vb_status/log-$1" 2>&1 & ); }
await() {
  until script "ready-$1" >"$_vb_status/probe-$1" 2>&1; do
    [ -e "$_vb_status/failed-$1" ] && exit 1
    sleep 0.1
  done
}
_vb_shell=/bin/sh
if _vb_bash=$(PATH=/usr/bin:/bin:/usr/local/bin command -v bash); then _vb_shell="$_vb_bash -o pipefail"; fi
"""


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
    of_tools = {name: template.format(host="127.0.0.1", port=PROXY_PORT) for name, template in templates}
    return common | {name.upper(): value for name, value in common.items()} | of_tools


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
    texts = {name: read_worker_file(given[name]) for name in certificate_names if given.get(name, "").startswith("/")}
    certificates = {name: given[name] for name, text in texts.items() if text and "PRIVATE KEY" not in text}
    others = {name: given[name] for name in toolchain.mirror_variables if name in given}
    files = tuple(map(Path, dict.fromkeys(certificates.values())))
    return Mirrors(indexes | certificates | others, tuple(dict.fromkeys(map(str.lower, hosts))), files)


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


class LaunchScript:
    """`host` and `inside` are the same folders, as the worker and as the command see them."""

    def __init__(self, run: SandboxRun, host: SessionPaths, inside: SessionPaths, service_seconds: int) -> None:
        self._run = run
        self._host = host
        self._inside = inside
        self._services = {f"service-{index}": service for index, service in enumerate(run.services)}
        self._services_due = time.monotonic() + service_seconds

    def write(self, env: Mapping[str, str], python: Path | None, programs: Mapping[str, Path] = {}) -> list[str]:
        """Write the scripts, and return the command line that starts them. `programs` come before the worker's."""
        scripts = {"launch": self._launcher(env), "command": self._run.script}
        for index, service in enumerate(self._run.services):
            scripts |= {f"service-{index}": service.run, f"ready-{index}": service.ready or "true"}
        # Not their folders, which may hold other programs that would then come first too.
        scripts |= {f"bin/{name}": f'#!/bin/sh\nexec {quote(str(path))} "$@"\n' for name, path in programs.items()}
        for name, shim in all_toolchains().shims.items():
            if python or "{python}" not in shim:
                scripts[f"bin/{name}"] = shim.replace("{python}", quote(str(python)))
        for name, text in scripts.items():
            write_public(self._host.scripts / name, text)
        return ["/bin/sh", str(self._inside.scripts / "launch")]

    def _launcher(self, env: Mapping[str, str]) -> str:
        tree = quote(str(self._inside.tree))
        cwd = quote(str(self._inside.tree / self._run.cwd))
        # The variables are set this late so that one such as LD_PRELOAD cannot reach a program that is still root.
        exports = " ".join(quote(f"{name}={value}") for name, value in env.items())
        lines = [
            f"_vb_status={quote(str(self._inside.status))} _vb_scripts={quote(str(self._inside.scripts))}",
            _FUNCTIONS,
            "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null",
            f"export {exports}",
            f"stage folder; cd {tree} 2>/dev/null || exit 1",
            *(f"stage {name}; start {index}; await {index}" for index, name in enumerate(self._services)),
            f"stage folder; cd {cwd} 2>/dev/null || exit 1",
            "stage command; script command; exit $?",
        ]
        return "\n".join(lines) + "\n"

    def watch_services(self, _: int) -> str | None:
        return self._not_ready(self._stage()) if time.monotonic() > self._services_due else None

    def result_of(self, result: SandboxResult) -> SandboxResult:
        """The result, with no exit code unless the command itself was reached."""
        stage = self._stage()
        if stage == "command" or (result.stopped and stage not in self._services):
            return result
        if stage == "folder":
            return replace(result, exit=None, stopped=f"the folder {self._run.cwd} does not exist")
        if stage not in self._services:
            raise SandboxError(f"The sandbox did not start: {shorten(result.output, 400) or 'it printed nothing'}")
        index = stage.removeprefix("service-")
        logs = (read_end(self._host.status / f"{kind}-{index}", _LOG_BYTES) or b"" for kind in ("log", "probe"))
        not_ready = self._not_ready(stage)
        stopped = not_ready if result.stopped in (None, not_ready) else f"{not_ready}: it {result.stopped}"
        return SandboxResult(None, result.output + b"".join(logs).decode(errors="replace"), result.seconds, stopped)

    def _stage(self) -> str:
        stages = (read_end(self._host.status / "stage", 64) or b"").decode(errors="replace").split()
        return stages[-1] if stages else ""

    def _not_ready(self, stage: str) -> str | None:
        service = self._services.get(stage)
        return f"the service `{shorten(service.run, 80)}` never became ready" if service else None
