"""A container for every run, over the same throwaway folders that bubblewrap would get."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from config.settings.sandbox import SandboxSettings
from config.text import shorten
from jobs.sandbox.base import (
    Sandbox,
    SandboxError,
    SandboxResult,
    SandboxRun,
    Session,
    SessionFolders,
    read_end,
    session_folders,
)
from jobs.sandbox.caps import DiskCap
from jobs.sandbox.containers.engine import ContainerEngine, Image, is_allowed, sidecar
from jobs.sandbox.environment import isolated_variables
from jobs.sandbox.isolated import IsolatedSession, SetupNetwork, spare_user
from jobs.sandbox.launch import LaunchScript
from jobs.sandbox.selftest import check_isolation
from jobs.sandbox.supervisor import ProcessSpec, supervise
from jobs.sandbox.view import INSIDE, writable_folders, write_etc

# The first process. It ends the others when the worker's pipe closes, and notes which cap was exceeded: the kernel only
# kills or refuses, which would look like the command's own failure. The engine's machine may not be the worker's.
_INIT_SCRIPT = """
[ $$ = 1 ] || { echo "The container shares its processes with others."; exit 1; }
status=$1 processes=$2 cgroup=/sys/fs/cgroup; shift 2
exec 3<&0 </dev/null 2>&1
pids=$cgroup/pids.current events=$cgroup/memory.events
[ -e $pids ] || pids=$cgroup/pids/pids.current events=$cgroup/memory/memory.oom_control
[ -r $pids ] && [ -r $events ] || { echo "The engine does not cap memory and processes: it needs cgroups."; exit 1; }
is_over() {
  read -r count <$pids; [ "$count" -gt "$processes" ] && : >"$status/processes" && return
  while read -r event count; do
    [ "$event" = oom_kill ] && [ "$count" != 0 ] && : >"$status/memory" && return
  done <$events
  return 1
}
(cat <&3; kill -9 -1) >/dev/null 2>&1 &
(until is_over; do sleep 0.2; done; kill -9 -1) >/dev/null 2>&1 &
"$@" 3<&-; code=$?
is_over; : >"$status/ended"; exit $code
"""


def containers_for(settings: SandboxSettings, image: str) -> "Containers":
    """For an image that a policy names."""
    if image != settings.sandbox_image and not is_allowed(image, settings.sandbox_allow_images):
        raise SandboxError(
            f"The policy asks for the image `{shorten(image, 200)}`, which VERDICTBOT_SANDBOX_ALLOW_IMAGES does not "
            "list. Ask the operator to add it, or take `sandbox.image` out of the policy."
        )
    return Containers(settings, image)


class Containers(Sandbox):
    def __init__(self, settings: SandboxSettings, image: str) -> None:
        self._settings = settings
        self._name = image

    @cached_property
    def _engine(self) -> ContainerEngine:
        return ContainerEngine.find(self._settings)

    @cached_property
    def _image(self) -> Image:
        """Used by its id from here on, so a tag that moves changes nothing in the middle of a review."""
        return self._engine.image(self._name)

    def check(self) -> None:
        _check(self._engine, self._image.id)

    def for_image(self, image: str) -> Sandbox:
        return containers_for(self._settings, image)

    def toolchain(self) -> str:
        return repr((self._image.id, SetupNetwork(self._settings).variables))

    @contextmanager
    def _empty_session(self) -> Iterator[Session]:
        python = _check(self._engine, self._image.id)
        with spare_user() as owner, session_folders(owner) as folders:
            yield _ContainerSession(self._engine, self._image, folders, python)


@cache
def _check(engine: ContainerEngine, image_id: str) -> Path | None:
    """Gives the image's Python, if it has one. Only a pass is remembered."""
    image = engine.image(image_id)
    with spare_user() as owner, session_folders(owner) as folders:
        folders.fill_tree(None)
        session = _ContainerSession(engine, image, folders, None)

        def run(probe: SandboxRun) -> SandboxResult:
            script = f'command -v python3 >"$VERDICTBOT_EXCHANGE/python"{probe.script}'
            return session.run(replace(probe, script=script))

        check_isolation(run, folders.root, [*image.variables, *session.variables])
        python = (session.take("python") or b"").decode(errors="replace").strip()
    return Path(python) if python else None


class _ContainerSession(IsolatedSession):
    def __init__(self, engine: ContainerEngine, image: Image, folders: SessionFolders, python: Path | None) -> None:
        super().__init__(engine.settings, folders)
        self._engine = engine
        self._image = image
        self._python = python
        self._disk = DiskCap(folders.root, engine.settings.sandbox_disk_mib, [])
        path = [Path(folder) for folder in image.variables["PATH"].split(":") if folder]
        self.variables = self._network.variables | isolated_variables(path, image.variables)

    def _run(self, run: SandboxRun, proxy_channel: int | None = None) -> SandboxResult:
        engine, settings = self._engine, self._settings
        with ExitStack() as stack:
            network_of = None
            if proxy_channel is not None:
                image = engine.image(settings.sandbox_bridge_image) if settings.sandbox_bridge_image else self._image
                network_of = stack.enter_context(sidecar(engine, image, self.folders, proxy_channel))
            launch = LaunchScript(run, self.folders, INSIDE, settings.sandbox_service_seconds)
            start = launch.write({**self.variables, **run.env}, self._python)
            arguments = [
                *engine.run(stack.enter_context(engine.container()), self.folders.owner, network_of),
                *self._mounts(),
                *("--entrypoint=/bin/sh", self._image.id, "-c", _INIT_SCRIPT, "first"),
                *(str(INSIDE.status), str(settings.sandbox_processes), *start),
            ]
            stdin, write_end = os.pipe()
            stack.callback(os.close, stdin)
            stack.callback(os.close, write_end)
            command = ProcessSpec(arguments, engine.environment, stdin=stdin)
            watches = (self._disk.watch, launch.watch_services)
            result = supervise(command, run.timeout, watches, settings.sandbox_output_mib)
        if result.exit is not None and (cap := self._exceeded_cap(result.exit)):
            result = replace(result, exit=None, stopped=cap)
        if result.exit is not None and not self._has_status_file("ended"):
            raise SandboxError(f"{engine.name} could not finish the run: {shorten(result.output[-400:], 400)}")
        return launch.result_of(result)

    def _mounts(self) -> list[str]:
        folders = self.folders
        read_only = [
            (folders.scripts, INSIDE.scripts),
            *((path, Path("/etc", path.name)) for path in write_etc(folders)),
            *((path, path) for path in self._network.certificates),
        ]
        writable = [(folders.tmp, "/tmp"), *writable_folders(folders)]
        return [
            *(f"--volume={outside}:{inside}" for outside, inside in writable),
            *(f"--volume={outside}:{inside}:ro" for outside, inside in read_only),
        ]

    def _exceeded_cap(self, code: int) -> str | None:
        if self._has_status_file("memory"):
            return self._caps.memory_reason
        return self._caps.processes_reason if self._has_status_file("processes") else self._disk.check_after_exit(code)

    def _has_status_file(self, name: str) -> bool:
        return read_end(self.folders.status / name, 1) is not None
