"""What one run of a test command showed."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from config.text import encodable, plural, shorten
from jobs.contracts.verdict import CommandRun
from jobs.formats.junit import JUnitCase
from jobs.formats.tap import parse_tap
from jobs.languages.roles import role_of
from jobs.runners.base import UNKNOWN_FILE, TestId, TestRunner
from jobs.runners.locate import SourceFiles
from jobs.runners.others import JUNIT_XML, TAP
from jobs.runners.registry import RUNNERS
from jobs.runners.trace import Trace

# `broken` is for a file or package that did not load or compile.
Status = Literal["passed", "skipped", "broken", "failed"]
_STATUSES: tuple[Status, ...] = ("passed", "skipped", "broken", "failed")  # the worst last


class TestOutcome(NamedTuple):
    status: Status
    message: str = ""
    times: int = 1  # two tests may share a name


class Report(NamedTuple):
    """A JUnit XML file that a command wrote, or should have."""

    runner: TestRunner
    path: str  # empty if a shim asked for it
    cases: Sequence[JUnitCase] = ()
    error: str = ""  # completes "The file ..."


@dataclass(frozen=True)
class TestRun:
    """With no `runners`, the exit code is all that is known."""

    run: CommandRun
    runners: frozenset[str] = frozenset()
    outcomes: Mapping[TestId, TestOutcome] = field(default_factory=dict)
    lacks_a_report: bool = False
    trace: Trace = field(default_factory=Trace)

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

    def leaves_out(self, path: str) -> bool:
        """Whether the command, which is the maintainer's, excludes this file by name."""
        return re.search(rf"--(?:exclude|ignore)[= ]['\"]?{re.escape(path)}(?![\w./])", self.run.command) is not None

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
                started.append(_recorded_id(file, name))
            case {"file": str(file), "name": list(name), "status": status, "message": str(text)} if status in _STATUSES:
                _keep_worst(outcomes, _recorded_id(file or ".", name), TestOutcome(status, encodable(text)))
    for key in started if run.exit is not None else ():
        outcomes.setdefault(key, TestOutcome("failed", "The process ended in the middle of this test."))
    return TestRun(run, frozenset(runners), outcomes if runners else {})


def with_reports(probed: TestRun, reports: Sequence[Report], files: SourceFiles) -> TestRun:
    """Adds the reports' cases, except those that a probe has recorded too."""
    outcomes = dict(probed.outcomes)
    recorded = {
        (title, outcome.status)
        for key, outcome in outcomes.items()
        for title in (*key.name[-1:], " ".join(key.name), " > ".join(key.name))
    }
    for report in reports:
        for case in report.cases:
            if (case.name, case.status) not in recorded:
                key = report.runner.identify(case, files, report.path)
                status: Status = "broken" if case.status == "failed" and not key.name else case.status
                _keep_worst(outcomes, key, TestOutcome(status, case.message))
    runners = probed.runners | {report.runner.name for report in reports if not report.error}
    lacks_a_report = any(report.error for report in reports)
    return TestRun(_judged_by_reports(probed.run, reports), runners, outcomes, lacks_a_report, probed.trace)


def with_tap(known: TestRun, files: SourceFiles) -> TestRun:
    """For a run that shows nothing else. A test may print anything, so this leaves the run's result as it is."""
    if known.runners or not (tests := parse_tap(known.run.log)):
        return known
    outcomes: dict[TestId, TestOutcome] = {}
    for test in tests:
        file = files.by_path(test.name[0]) if test.name else None
        key = TestId(file, test.name[1:]) if file else TestId(UNKNOWN_FILE, test.name)
        status: Status = "broken" if test.status == "failed" and not key.name else test.status
        _keep_worst(outcomes, key, TestOutcome(status, test.message))
    run = known.run
    if run.result == "pass" and any(test.status == "failed" for test in tests):
        run = run.replace(note="it exits 0, though the TAP that it prints has failures or is cut short")
    return replace(known, run=run, runners=frozenset({TAP.name}), outcomes=outcomes)


def with_compile_errors(run: TestRun, files: SourceFiles) -> TestRun:
    """Adds the test files that did not compile, for which a build writes no report."""
    for runner in RUNNERS.values() if run.run.exit else ():
        for error in re.finditer(rf"(?m)^(?:{runner.compile_error or '(?!)'}).*", run.run.log):
            path = files.by_path(next(filter(None, error.groups())))
            if path and role_of(path) == "test":
                outcomes = {TestId(path): TestOutcome("broken", error[0]), **run.outcomes}
                run = replace(run, runners=run.runners | {runner.name}, outcomes=outcomes)
    return run


def _judged_by_reports(run: CommandRun, reports: Sequence[Report]) -> CommandRun:
    """Reports can take a pass away, and never give one."""
    failures = sum(case.status == "failed" for report in reports for case in report.cases)
    if run.result == "pass" and failures:
        return run.replace(result="fail", note=f"its JUnit XML records {plural(failures, 'failure')}")
    unread = next((report for report in reports if report.error), None)
    if not unread or run.exit is None:
        return run
    name = f"the result file `{shorten(unread.path, 200)}`" if unread.path else f"{unread.runner.name}'s result file"
    if run.result != "pass":
        return run.replace(note=f"{name} {unread.error}")
    fix = "Have the command write JUnit XML there, or correct `junit` in the policy"
    return run.replace(result="undecided", note=f"{name} {unread.error}" + f". {fix}" * (unread.runner is JUNIT_XML))


def _keep_worst(outcomes: dict[TestId, TestOutcome], key: TestId, outcome: TestOutcome) -> None:
    """A test can be reported twice: for its body and its teardown, or for each of two projects."""
    if key not in outcomes or _STATUSES.index(outcome.status) > _STATUSES.index(outcomes[key].status):
        outcomes[key] = outcome
    elif outcome.status == outcomes[key].status == "failed":
        outcomes[key] = outcomes[key]._replace(times=outcomes[key].times + 1)


def _recorded_id(file: str, name: Sequence[object]) -> TestId:
    return TestId(encodable(file), tuple(encodable(str(part)) for part in name))


def _parse(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
