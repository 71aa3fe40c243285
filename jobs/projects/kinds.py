"""What any one command is for, as far as the trusted commit's scripts tell."""

from jobs.ecosystems.files import ProjectFiles
from jobs.projects.tracer import CommandTracer
from jobs.workspace.snapshot import Snapshot

_TYPE_CHECKERS = ("mypy", "pyright", "basedpyright", "ty", "pyrefly", "tsc", "tsgo", "vue-tsc", "svelte-check")


class CommandKinds:
    def __init__(self, trusted: Snapshot) -> None:
        self._tracer = CommandTracer(ProjectFiles(trusted, ()))

    def of(self, command: str, cwd: str = ".") -> frozenset[str]:
        """Any of `test`, `lint`, `types` and `build`."""
        runs = self._tracer.trace(command, cwd).runs
        kinds = {"types" if run.tool in _TYPE_CHECKERS else "lint" if run.kind == "check" else run.kind for run in runs}
        return frozenset(kind for kind in kinds if kind)

    def only_verifies(self, command: str) -> bool:
        return self._tracer.trace(command, ".").is_verification
