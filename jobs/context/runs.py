"""Runs a review's commands on the head, tells which of them run tests, and tries those that fail on the base."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from config.policy import Policy, Step
from jobs.context.inputs import PlannedCommand, ReviewInputs
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Command, ExternalCheck
from jobs.contracts.verdict import CommandRun
from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.ecosystems.registry import ecosystem_of_path
from jobs.formats import makefile
from jobs.languages.registry import language_of
from jobs.projects.tracer import CommandTrace, CommandTracer
from jobs.runners.results import TestRun
from jobs.sandbox.checkout import SandboxCheckout, not_run
from jobs.sandbox.probing import run_probed
from jobs.verdict.gate import without_result
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_SAYS_TEST = re.compile(r"(?<![\w-])(?:(?:unit)?tests?|rspec|phpunit|ctest|tox|nox|nextest|bats)(?![\w/.-])")
Blame = Literal["change", "base", "behind", "missing-program", "unknown"]

_NOT_FOUND = 127
_UNREAD = "not re-run: it is another app's check, which cannot be read from here"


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
        trace = CommandTrace.join(tracer.trace(step.run, step.cwd) for tracer in self._tracers)
        tools = [run.known for run in trace.runs if run.kind in ("test", None)]
        return TestCommand(
            folder=step.cwd,
            runs_tests=self._runs_tests(step, trace),
            builds="build" in trace.kinds or any(run.known and run.known.also_builds for run in trace.runs),
            ecosystems=frozenset(tool.ecosystem for tool in tools if tool) if all(tools) else frozenset(),
            scripts=self._scripts(step, trace),
        )

    def _runs_tests(self, step: Step, trace: CommandTrace) -> bool | None:
        if step.proof is not None or self._is_picked:
            return bool(step.proof)
        if "test" in trace.kinds or step.junit:
            return True
        if trace.is_verification:  # a project's own program may run tests under any name, such as `check`
            return False if all(run.known for run in trace.runs) else None
        return True if _SAYS_TEST.search(re.sub(r"(?:^|[;&|] *)test -", "", step.run)) else None

    def _scripts(self, step: Step, trace: CommandTrace) -> frozenset[str]:
        folders = {step.cwd, *(folder for folder, _ in trace.programs)}
        names = {word for call in trace.invoked for word in call[:2] if word.endswith(".sh")}
        names |= {call[0] for call in trace.invoked if "/" in call[0] and language_of(call[0]) is None}
        if any(call[0] == "make" for call in trace.invoked):
            names |= set(makefile.NAMES)
        paths = {join(folder, name) for folder in folders for name in names}
        return frozenset(path for path in paths if path in self._trees[0])


@dataclass(frozen=True)
class CommandResult:
    planned: PlannedCommand
    run: CommandRun  # the last try
    failed_tries: int = 0
    blame: Blame = "unknown"


@dataclass(frozen=True)
class CommandResults:
    results: tuple[CommandResult, ...]
    setup: tuple[CommandRun, ...]
    undecided: tuple[Undecided, ...]  # why some have no result
    tests: Mapping[Command, tuple[TestCommand, TestRun]]  # those that ran tests
    builds: tuple[Command, ...]  # those whose output the tests may load

    @property
    def runs(self) -> tuple[CommandRun, ...]:
        """Every run, also those that only decide a criterion."""
        return tuple(result.run for result in self.results)

    @property
    def verification(self) -> tuple[CommandRun, ...]:
        return tuple(result.run for result in self.results if result.planned.verifies)


def run_commands(inputs: ReviewInputs, checkout: SandboxCheckout) -> CommandResults:
    detector = TestCommandDetector(inputs.change, inputs.revisions.policy)
    tests: dict[Command, tuple[TestCommand, TestRun]] = {}
    builds: dict[Command, None] = {}

    def run(command: Command) -> CommandRun:
        detected = detector.read(command.step)
        test_run = TestRun(checkout.run(command)) if detected.runs_tests is False else run_probed(checkout, command)
        if detected.runs_tests or test_run.runners:
            tests[command] = (detected, test_run)
        elif detected.builds:
            builds[command] = None
        return test_run.run

    results = [run_with_retries(planned, run) for planned in inputs.commands]
    if not inputs.diagnosis:  # whose commands are meant to fail
        results = _with_blame(results, checkout, inputs.revisions.base, inputs.revisions.target)
    undecided = tuple(without_result(result.run) for result in results if result.run.result == "undecided")
    if any(planned.will_run for planned in inputs.commands) and checkout.setup_error:
        undecided = (checkout.setup_error,)  # it explains every command that it kept from starting
    return CommandResults(tuple(results), tuple(checkout.setup_runs), undecided, tests, tuple(builds))


def run_with_retries(planned: PlannedCommand, run: Callable[[Command], CommandRun]) -> CommandResult:
    """An exit code that a report claims gets no second try."""
    entry = planned.entry
    if not planned.applies:
        note = "the change touches none of its paths"
        return CommandResult(planned, _listed(entry).replace(result="not_applicable", note=note))
    if isinstance(entry, ExternalCheck):  # for the service to settle
        return CommandResult(planned, _listed(entry).replace(note=_UNREAD, awaited=True))
    retries = entry.step.retries if planned.claimed_exit is None and not planned.must_be_claimed else 0
    last, failed_tries = run(entry), 0
    while last.result == "fail" and failed_tries < retries:
        last, failed_tries = run(entry), failed_tries + 1
    return CommandResult(planned, last.replace(claimed_exit=planned.claimed_exit), failed_tries)


def _listed(entry: Command | ExternalCheck) -> CommandRun:
    if isinstance(entry, Command):
        return not_run(entry, "")
    return CommandRun(command=entry.name, exit=None, result="undecided", source=entry.source)


def _with_blame(
    results: Sequence[CommandResult], checkout: SandboxCheckout, base: Snapshot, target: Snapshot
) -> list[CommandResult]:
    """Try what failed on the merge base, and what fails there too on the target branch."""
    failed = [at for at, result in enumerate(results) if result.run.result == "fail" and result.planned.verifies]
    on_head = {at: results[at].run for at in failed}
    on_base = on_head if base.commit == checkout.snapshot.commit else _repeat(results, failed, checkout, base)
    still_failing = [at for at in failed if on_base[at].result == "fail"]
    on_target = on_base if target.commit == base.commit else _repeat(results, still_failing, checkout, target)
    blames = {at: _blame(on_head[at], on_base[at], on_target.get(at)) for at in failed}
    missing = checkout.missing_content if failed else None
    return [_blamed(result, blames[at], missing) if at in blames else result for at, result in enumerate(results)]


def _repeat(
    results: Sequence[CommandResult], wanted: list[int], checkout: SandboxCheckout, commit: Snapshot
) -> dict[int, CommandRun]:
    """The commands before a wanted one run too, since it may need what they build."""
    runs = {}
    with checkout.sibling(commit) as other:
        for at, result in enumerate(results[: max(wanted, default=-1) + 1]):
            if isinstance(result.planned.entry, Command) and result.planned.applies:
                runs[at] = other.run(result.planned.entry)
    return runs


def _blame(head: CommandRun, base: CommandRun, target: CommandRun | None) -> Blame:
    if base.result != "fail":
        return "change" if base.result == "pass" else "unknown"
    if target and target.result == "pass":
        return "behind"
    return "missing-program" if head.exit == base.exit == _NOT_FOUND else "base"


def _blamed(result: CommandResult, blame: Blame, missing_content: Undecided | None) -> CommandResult:
    """What fails everywhere for want of a program or of files is not the author's doing, and shows nothing."""
    if blame == "missing-program":
        note = "a program that it needs is missing (exit 127), on the base too. Install it in `setup`, or on the worker"
    elif blame == "base" and missing_content:
        note = f"it fails on the base too. {missing_content.reason.removesuffix('.')}"
    else:
        return replace(result, blame=blame)
    return replace(result, run=result.run.replace(result="undecided", note=note), blame=blame)
