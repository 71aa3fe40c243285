"""What one run of a test command showed."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from jobs.contracts.verdict import CommandRun
from jobs.runners.base import TestId
from jobs.runners.registry import RUNNERS

# `broken` is for a file or package that did not load or compile.
Status = Literal["passed", "skipped", "broken", "failed"]
_STATUSES: tuple[Status, ...] = ("passed", "skipped", "broken", "failed")  # the worst last


class TestOutcome(NamedTuple):
    status: Status
    message: str = ""


@dataclass(frozen=True)
class TestRun:
    """With no `runners`, the exit code is all that is known."""

    run: CommandRun
    runners: frozenset[str] = frozenset()
    outcomes: Mapping[TestId, TestOutcome] = field(default_factory=dict)

    @property
    def ran_nothing(self) -> bool:
        return self.count == 0

    @property
    def count(self) -> int | None:
        """How many tests ran. For a runner with no probe, this is known only where it says so."""
        if self.runners:
            return len(self.having("passed", "failed"))
        patterns = (rf"(?m)^ *{runner.test_count}" for runner in RUNNERS.values() if runner.test_count)
        counts = [int(count) for pattern in patterns for count in re.findall(pattern, self.run.tail)]
        return sum(counts) if counts else None

    def having(self, *statuses: Status) -> list[TestId]:
        return [key for key, outcome in self.outcomes.items() if outcome.status in statuses]

    def status(self, key: TestId) -> Status | None:
        """None for a test that the run never reached."""
        if key in self.outcomes:
            return self.outcomes[key].status
        return "broken" if self.breakage(key.file) else None

    def breakage(self, path: str) -> TestOutcome | None:
        """Why the tests of this file could not be loaded, if they could not."""
        containers = [RUNNERS[name].containers_of(path) for name in self.runners if name in RUNNERS]
        common = min(containers, key=len, default=[path])  # a result does not say which runner it came from
        outcomes = (self.outcomes.get(TestId(container)) for container in common)
        return next((outcome for outcome in outcomes if outcome and outcome.status == "broken"), None)


def leaves(keys: Iterable[TestId]) -> list[TestId]:
    """Without the tests that only hold subtests, for counting."""
    keys = list(keys)
    parents = {TestId(key.file, key.name[:-1]) for key in keys}
    return [key for key in keys if key not in parents]


def read_test_run(run: CommandRun, recorded: bytes) -> TestRun:
    """The probes' lines come from the sandbox, so any of them may be cut short or made up."""
    runners: set[str] = set()
    outcomes: dict[TestId, TestOutcome] = {}
    started: list[TestId] = []
    for line in recorded.splitlines():
        match _parse(line):
            case {"runner": str(runner)}:
                runners.add(runner)
            case {"file": str(file), "name": list(name), "status": "started"}:
                started.append(TestId(file, tuple(map(str, name))))
            case {"file": str(file), "name": list(name), "status": status, "message": str(text)} if status in _STATUSES:
                key = TestId(file or ".", tuple(map(str, name)))
                # A test can be reported twice: for its body and its teardown, or for each of two projects.
                if key not in outcomes or _STATUSES.index(status) > _STATUSES.index(outcomes[key].status):
                    outcomes[key] = TestOutcome(status, text)
    for key in started if run.exit is not None else ():
        outcomes.setdefault(key, TestOutcome("failed", "The process ended in the middle of this test."))
    return TestRun(run, frozenset(runners), outcomes if runners else {})


def _parse(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
