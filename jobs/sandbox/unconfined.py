"""No sandbox, for one's own code: a throwaway tree and home folder and a time limit, with the user's full rights."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jobs.sandbox.base import Fill, Outcome, Run, Sandbox, SandboxError, Session
from jobs.sandbox.environment import base_variables
from jobs.sandbox.launch import Launch
from jobs.sandbox.mirrors import find_mirrors
from jobs.sandbox.scratch import Exchange, Scratch, scratch_folder
from jobs.sandbox.supervisor import Command, supervise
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
    def session(self, snapshot: Snapshot, also: Sequence[str] = (), fill: Fill | None = None) -> Iterator[Session]:
        with scratch_folder() as scratch:
            scratch.lay_out(snapshot, also, fill)
            yield _Session(scratch)


class _Session(Exchange):
    def __init__(self, scratch: Scratch) -> None:
        super().__init__(scratch)
        tools = find_toolchains(os.environ, Path.home())
        self._python = tools.python
        self._inherited = {
            **find_mirrors(os.environ, Path.home()).variables,
            **{name: value for name, value in os.environ.items() if not name.startswith((*_SECRETS, *_MISLEADING))},
        }
        own_path = [Path(entry) for entry in os.get_exec_path() if entry.startswith("/")]
        self._variables = {**tools.variables, **base_variables(scratch, own_path)}

    def run(self, run: Run) -> Outcome:
        with self.scratch.one_run():
            launch = Launch(run, self.scratch, self.scratch, _SERVICE_SECONDS)
            start = launch.write({**self._variables, "TMPDIR": str(self.scratch.tmp), **run.env}, self._python)
            return launch.conclude(supervise(Command(start, self._inherited), run.timeout, [launch.watch_services]))
