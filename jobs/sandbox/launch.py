"""The shell script that every sandbox starts: it sets the environment, brings up the services and runs the command.

It records each stage in a file, so that a failure before the command is never taken for the command's own.
"""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from shlex import quote

from config.text import shorten
from jobs.ecosystems.registry import all_toolchains
from jobs.sandbox.base import SandboxError, SandboxResult, SandboxRun, SessionPaths, read_end, write_public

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


class LaunchScript:
    """`host` and `inside` are the same folders, as the worker and as the command see them."""

    def __init__(self, run: SandboxRun, host: SessionPaths, inside: SessionPaths, service_seconds: int) -> None:
        self._run = run
        self._host = host
        self._inside = inside
        self._services = {f"service-{index}": service for index, service in enumerate(run.services)}
        self._services_due = time.monotonic() + service_seconds

    def write(self, env: Mapping[str, str], python: Path | None) -> list[str]:
        """Write the scripts, and return the command line that starts them."""
        scripts = {"launch": self._launcher(env), "command": self._run.script}
        for index, service in enumerate(self._run.services):
            scripts |= {f"service-{index}": service.run, f"ready-{index}": service.ready or "true"}
        if python:
            shims = all_toolchains().shims.items()
            scripts |= {f"bin/{name}": shim.format(python=quote(str(python))) for name, shim in shims}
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
