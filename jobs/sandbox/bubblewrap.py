"""The sandbox for Linux: namespaces of its own for every run, made by bubblewrap."""

import os
import re
import resource
import select
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from config.settings.sandbox import SandboxSettings
from jobs.sandbox.base import Sandbox, SandboxError, SandboxResult, SandboxRun, Session, SessionFolders, session_folders
from jobs.sandbox.caps import DiskCap, capped_limit
from jobs.sandbox.environment import PROXY_PORT, isolated_variables
from jobs.sandbox.isolated import IsolatedSession, SetupNetwork, spare_user
from jobs.sandbox.launch import LaunchScript
from jobs.sandbox.selftest import check_isolation, explain_failure, machine_facts
from jobs.sandbox.supervisor import MIB, ProcessSpec, supervise
from jobs.sandbox.toolchains import OWN_PYTHON, WorkerTools
from jobs.sandbox.view import HOSTNAME, INSIDE, FileSystemView

_NAMESPACES = ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")
_SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_TEARDOWN_MILLISECONDS = 30_000

# Runs inside, before any of the repository's code: opens the proxy's port there, and hands it to the worker.
_LISTEN = f"""
import os, signal, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as worker, socket.create_server(("127.0.0.1", {PROXY_PORT})) as listener:
    socket.send_fds(worker, [b"."], [listener.fileno()])
for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execve(sys.argv[2], sys.argv[2:], {{}})
"""


class Bubblewrap(Sandbox):
    def __init__(self, settings: SandboxSettings) -> None:
        self._settings = settings

    def check(self) -> None:
        _check(self._settings)

    def for_image(self, image: str) -> Sandbox:
        from jobs.sandbox.containers.sandbox import containers_for

        return containers_for(self._settings, image)

    def toolchain(self) -> str:
        tools = WorkerTools(os.environ, Path.home(), self._settings.sandbox_show)
        return repr((tools.versions(), SetupNetwork(self._settings).variables))

    def _empty_session(self) -> AbstractContextManager[Session]:
        return _open_session(self._settings)


@cache
def _check(settings: SandboxSettings) -> None:
    """Only a pass is remembered, so a worker notices when its machine has been fixed."""
    if sys.platform != "linux":
        raise SandboxError(
            "bubblewrap needs Linux. Set VERDICTBOT_SANDBOX_IMAGE to an image with your toolchains, to run commands "
            "under podman or Docker, or review your own code with `--sandbox none`."
        )
    with _open_session(settings) as session:
        session.folders.fill_tree(None)

        def run(probe: SandboxRun) -> SandboxResult:
            try:
                return session.run(probe)
            except SandboxError as error:
                raise SandboxError(explain_failure(str(error), machine_facts())) from None

        check_isolation(run, session.folders.root, session.variables)


@contextmanager
def _open_session(settings: SandboxSettings) -> Iterator["_BubblewrapSession"]:
    with spare_user() as owner, session_folders(owner) as folders:
        yield _BubblewrapSession(settings, folders)


def _program(name: str, package: str, path: str | None = None) -> str:
    if found := shutil.which(name, path=path):
        return found
    raise SandboxError(
        f"The sandbox needs `{name}`, which is not installed. Install the system's {package} package, "
        f"for example with `sudo apt install {package}`."
    )


class _BubblewrapSession(IsolatedSession):
    def __init__(self, settings: SandboxSettings, folders: SessionFolders) -> None:
        super().__init__(settings, folders)
        self._bwrap = _program("bwrap", "bubblewrap")
        home = Path.home()
        tools = WorkerTools(os.environ, home, settings.sandbox_show)
        self._python = tools.python
        shown = [*tools.shown, *self._network.certificates]
        self._view = FileSystemView(shown, tools.links, [*settings.secret_paths(), home])
        as_reader = [self._bwrap, "--unshare-user", "--cap-add", "CAP_DAC_READ_SEARCH", "--ro-bind", "/", "/"]
        self._disk = DiskCap(folders.root, settings.sandbox_disk_mib, [] if folders.owner else as_reader)
        self.variables = tools.variables | self._network.variables | isolated_variables(tools.path)

    def _run(self, run: SandboxRun, proxy_channel: int | None = None) -> SandboxResult:
        launch = LaunchScript(run, self.folders, INSIDE, self._settings.sandbox_service_seconds)
        start = launch.write({**self.variables, **run.env}, self._python)
        if proxy_channel is not None:
            start = [str(OWN_PYTHON), "-I", "-S", "-c", _LISTEN, str(proxy_channel), *start]
        with _awaiting_teardown(self.folders.run / "info") as info:
            arguments = [
                *(self._bwrap, *_NAMESPACES, "--hostname", HOSTNAME, "--die-with-parent", "--info-fd", str(info)),
                *self._view.arguments(self.folders),
                *self._drop_privileges(),
                *self._limits(),
                # Not bubblewrap's --new-session: its first process must stay in the group that we kill.
                *(_program("setsid", "util-linux", _SYSTEM_PATH), *start),
            ]
            # No environment, not even for bubblewrap itself: its own would show in /proc/1/environ.
            descriptors = [info] if proxy_channel is None else [info, proxy_channel]
            command = ProcessSpec(arguments, {}, descriptors, self.folders.owner)
            watches = (self._caps.watch, self._disk.watch, launch.watch_services)
            result = supervise(command, run.timeout, watches, self._settings.sandbox_output_mib)
        if result.exit is not None and (full := self._disk.check_after_exit(result.exit)):
            result = replace(result, exit=None, stopped=full)
        return launch.result_of(result)

    def _drop_privileges(self) -> list[str]:
        if (uid := self.folders.owner) is None:
            return ["--unshare-user", "--"]
        # In a user namespace, root's files would stay readable and the process limit would not count.
        return [
            *("--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP"),
            *("--", _program("setpriv", "util-linux", _SYSTEM_PATH), f"--reuid={uid}", f"--regid={uid}"),
            *("--clear-groups", "--inh-caps=-all", "--bounding-set=-all", "--no-new-privs"),
        ]

    def _limits(self) -> list[str]:
        """Kernel limits, for the time between two polls. The process limit is high, so the watch reports first."""
        processes = capped_limit(resource.RLIMIT_NPROC, 2 * self._settings.sandbox_processes)
        file_size = capped_limit(resource.RLIMIT_FSIZE, self._settings.sandbox_disk_mib * MIB)
        prlimit = _program("prlimit", "util-linux", _SYSTEM_PATH)
        return [prlimit, f"--nproc={processes}", f"--fsize={file_size}", "--core=0"]


@contextmanager
def _awaiting_teardown(path: Path) -> Iterator[int]:
    """bubblewrap exits ahead of the sandbox's first process, which in turn ends only after all the others."""
    with path.open("wb") as info:
        try:
            yield info.fileno()
        finally:
            if first := re.search(rb'"child-pid": *(\d+)', path.read_bytes()):
                with suppress(OSError), os.fdopen(os.pidfd_open(int(first[1]))) as process:
                    poll = select.poll()
                    poll.register(process, select.POLLIN)
                    poll.poll(_TEARDOWN_MILLISECONDS)
