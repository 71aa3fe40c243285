"""Which verification commands run tests."""

import re
from dataclasses import dataclass

from config.policy import Policy, Step
from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.ecosystems.registry import ecosystem_of_path
from jobs.formats import makefile
from jobs.languages.registry import language_of
from jobs.projects.tracer import CommandTrace, CommandTracer
from jobs.workspace.change import Change

_SAYS_TEST = re.compile(r"(?<![\w-])(?:(?:unit)?tests?|rspec|phpunit|ctest|tox|nox|nextest|bats)(?![\w/.-])")


@dataclass(frozen=True)
class TestCommand:
    """What the text of a command, and of the scripts behind it, says."""

    folder: str
    runs_tests: bool | None  # None where only a run can tell
    builds: bool
    ecosystems: frozenset[str]  # empty where not all are known
    scripts: frozenset[str]

    def covers(self, path: str) -> bool:
        """Whether a test in this file, or this setting or data, could be the command's."""
        ecosystem = ecosystem_of_path(path)
        is_above = is_within(self.folder, path.rpartition("/")[0] or ".") or path in self.scripts
        is_its_kind = not (ecosystem and self.ecosystems) or ecosystem.name in self.ecosystems
        return (is_above or is_within(path, self.folder)) and is_its_kind


class TestCommandDetector:
    def __init__(self, change: Change, policy: Policy) -> None:
        # The base has its say, so that a script which no longer runs the tests is still the test command.
        self._trees = [ProjectFiles(snapshot, ()) for snapshot in (change.base, change.head)]
        self._tracers = [CommandTracer(files) for files in self._trees]
        self._is_picked = any(isinstance(entry, Step) and entry.proof for entry in policy.verify or ())

    def read(self, step: Step) -> TestCommand:
        purpose = CommandTrace.join(tracer.trace(step.run, step.cwd) for tracer in self._tracers)
        tools = [run.known for run in purpose.runs if run.kind in ("test", None)]
        return TestCommand(
            folder=step.cwd,
            runs_tests=self._runs_tests(step, purpose),
            builds="build" in purpose.kinds or any(run.tool == "tsc" for run in purpose.runs),
            ecosystems=frozenset(tool.ecosystem for tool in tools if tool) if all(tools) else frozenset(),
            scripts=self._scripts(step, purpose),
        )

    def _runs_tests(self, step: Step, purpose: CommandTrace) -> bool | None:
        if step.proof is not None or self._is_picked:
            return bool(step.proof)
        if "test" in purpose.kinds:
            return True
        if purpose.is_verification:  # a project's own program may run tests under any name, such as `check`
            return False if all(run.known for run in purpose.runs) else None
        return True if _SAYS_TEST.search(re.sub(r"(?:^|[;&|] *)test -", "", step.run)) else None

    def _scripts(self, step: Step, purpose: CommandTrace) -> frozenset[str]:
        folders = {step.cwd, *(folder for folder, _ in purpose.programs)}
        names = {word for call in purpose.invoked for word in call[:2] if word.endswith(".sh")}
        names |= {call[0] for call in purpose.invoked if "/" in call[0] and language_of(call[0]) is None}
        if any(call[0] == "make" for call in purpose.invoked):
            names |= set(makefile.NAMES)
        paths = {join(folder, name) for folder in folders for name in names}
        return frozenset(path for path in paths if path in self._trees[0])
