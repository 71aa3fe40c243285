"""No sandbox, for one's own code: a throwaway tree and home folder and a time limit, with the user's full rights."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jobs.sandbox.base import Fill, Sandbox, SandboxError, SandboxResult, SandboxRun, Session
from jobs.sandbox.environment import base_variables
from jobs.sandbox.folders import BaseSession, SessionFolders, session_folders
from jobs.sandbox.launch import LaunchScript
from jobs.sandbox.mirrors import find_mirrors
from jobs.sandbox.supervisor import ProcessSpec, supervise
from jobs.sandbox.toolchains import find_toolchains
from jobs.workspace.snapshot import Snapshot

_SECRETS = ("VERDICTBOT_", "ANTHROPIC_", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
# These would lead a command back to the user's own checkout or environments.
_MISLEADING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "FORCE_COLOR")
_SERVICE_SECONDS = 120


class Unconfined:
    def check(self) -> None:
        """It promises no isolation, so there is nothing to prove."""

    def for_image(self, image: str) -> Sandbox:
        raise SandboxError(
            f"The policy asks for the image `{image}`, which `--sandbox none` cannot use. Leave that out."
        )

    def toolchain(self) -> None:
        """Each session has other paths, and installed programs remember theirs."""

    @contextmanager
    def session(
        self, snapshot: Snapshot, extra_commits: Sequence[str] = (), fill: Fill | None = None
    ) -> Iterator[Session]:
        with session_folders() as folders:
            folders.fill_tree(snapshot, extra_commits, fill)
            yield _UnconfinedSession(folders)


class _UnconfinedSession(BaseSession):
    def __init__(self, folders: SessionFolders) -> None:
        super().__init__(folders)
        tools = find_toolchains(os.environ, Path.home())
        self._python = tools.python
        self._inherited = {
            **find_mirrors(os.environ, Path.home()).variables,
            **{name: value for name, value in os.environ.items() if not name.startswith((*_SECRETS, *_MISLEADING))},
        }
        own_path = [Path(entry) for entry in os.get_exec_path() if entry.startswith("/")]
        self._variables = {**tools.variables, **base_variables(folders, own_path)}

    def run(self, run: SandboxRun) -> SandboxResult:
        with self.folders.one_run():
            launch = LaunchScript(run, self.folders, self.folders, _SERVICE_SECONDS)
            start = launch.write({**self._variables, "TMPDIR": str(self.folders.tmp), **run.env}, self._python)
            return launch.result_of(
                supervise(ProcessSpec(start, self._inherited), run.timeout, [launch.watch_services])
            )
