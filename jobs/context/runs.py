"""Runs a review's commands on the head, tells which of them run tests, and tries those that fail on the base."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from config.policy import Policy, Step
from config.text import plural
from jobs.context.blame import BaseComparison
from jobs.context.changed_code import traced_paths
from jobs.context.inputs import PlannedCommand, ReviewInputs
from jobs.context.optional_checks import cannot_be_installed, reports_nothing_new
from jobs.context.setup_blame import broken_setup
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Command, ExternalCheck
from jobs.contracts.verdict import CommandRun, LeftOut
from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.ecosystems.registry import ecosystem_of_path
from jobs.formats import makefile
from jobs.languages.registry import language_of
from jobs.projects.tracer import CommandTrace, CommandTracer
from jobs.runners.base import TestId
from jobs.runners.results import TestRun
from jobs.runners.trace import Trace
from jobs.sandbox.checkout import SandboxCheckout, not_run
from jobs.sandbox.probing import run_probed
from jobs.verdict.blame import Blame, failures, name_of
from jobs.verdict.gate import without_result
from jobs.verdict.network import proxy_refusals
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_SAYS_TEST = re.compile(r"(?<![\w-])(?:(?:unit)?tests?|rspec|phpunit|ctest|tox|nox|nextest|bats)(?![\w/.-])")
_UNREAD = "not re-run: it is another app's check, which cannot be read from here"


@dataclass(frozen=True)
class TestCommand:
    """What the text of a command, and of the scripts behind it, says."""

    folder: str
    runs_tests: bool | None  # None where only a run can tell
    is_compared: bool  # whether the policy lets the test comparison use it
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
            is_compared=not self._is_picked if step.proof is None else step.proof,
            builds="build" in trace.kinds or any(run.known and run.known.also_builds for run in trace.runs),
            ecosystems=frozenset(tool.ecosystem for tool in tools if tool) if all(tools) else frozenset(),
            scripts=self._scripts(step, trace),
        )

    def _runs_tests(self, step: Step, trace: CommandTrace) -> bool | None:
        if step.proof or step.junit or "test" in trace.kinds:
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
    blame: Blame | None = None  # if it verifies, and its exit code is not 0
    messages: Mapping[TestId, str] = field(default_factory=dict)  # of the tests that failed


@dataclass(frozen=True)
class CommandResults:
    results: tuple[CommandResult, ...]
    setup: tuple[CommandRun, ...]
    undecided: tuple[Undecided, ...]  # why some have no result
    tests: Mapping[Command, tuple[TestCommand, TestRun]]  # those that ran tests, and are to be compared
    builds: tuple[Command, ...]  # those whose output the tests may load
    left_out: tuple[LeftOut, ...] = ()  # linters that cannot be installed, or cannot pass on the base
    broken_setup: tuple[CommandRun, ...] = ()  # those of `setup` that work on the base
    trace: Trace = field(default_factory=Trace)  # of all the commands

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
    last_tries: dict[Command, TestRun] = {}
    traced, traces = traced_paths(inputs.change), list[Trace]()

    def run(command: Command) -> CommandRun:
        detected = detector.read(command.step)
        is_plain = detected.runs_tests is False and not command.step.coverage
        test_run = TestRun(checkout.run(command)) if is_plain else run_probed(checkout, command, traced)
        traces.append(test_run.trace)
        if detected.runs_tests or test_run.runners:
            tests[command] = (detected, test_run)
        if (detected.builds or command.prepares) and not (command in tests and detected.is_compared):
            builds[command] = None
        last_tries[command] = test_run
        return test_run.run

    def with_blame(result: CommandResult, comparison: BaseComparison) -> CommandResult:
        command = result.planned.entry
        if not (isinstance(command, Command) and result.planned.verifies and result.run.result == "fail"):
            return result
        blame, head = comparison.blame(command, last_tries[command], has_tests=command in tests)
        if not set(head.having("passed")) <= set(last_tries[command].having("passed", "failed")):
            traces.append(Trace(unmeasured=dict.fromkeys(traced, "the traced run stopped at a failure")))
        result = _blamed(result, blame, head, checkout.missing_content)
        if command in tests:
            tests[command] = (tests[command][0], replace(head, run=result.run))
        return result

    entries = (planned.entry for planned in inputs.commands if planned.applies)
    broken = broken_setup([entry for entry in entries if isinstance(entry, Command)], checkout, inputs.revisions.base)
    results = [run_with_retries(planned, run) for planned in inputs.commands]
    if not inputs.diagnosis:  # whose commands are meant to fail
        with BaseComparison(inputs, checkout) as comparison:
            results = [with_blame(result, comparison) for result in results]
    left_out = _left_out(_optional_checks(inputs, results, detector), checkout, inputs.revisions.trusted)
    undecided = tuple(
        dict.fromkeys(
            _why_undecided(result, checkout)
            for result in results
            if result.run.result == "undecided"
            and not result.run.fails_on_base
            and result.planned.entry not in left_out
        )
    )
    # A check that is left out stays among the runs, so that no other can decide a criterion in its place.
    results = [
        replace(result, planned=replace(result.planned, verifies=False)) if result.planned.entry in left_out else result
        for result in results
    ]
    setup = tuple(checkout.setup_runs)
    compared = {command: (detected, run) for command, (detected, run) in tests.items() if detected.is_compared}
    return CommandResults(
        tuple(results), setup, undecided, compared, tuple(builds), tuple(left_out.values()), broken, Trace.join(traces)
    )


def _optional_checks(
    inputs: ReviewInputs, results: Sequence[CommandResult], detector: TestCommandDetector
) -> dict[Command, CommandResult]:
    """Checks without a result that a verdict can do without: nobody asked for them, and something else has run."""
    has_run = any(result.planned.verifies and result.run.result in ("pass", "fail") for result in results)
    policy = inputs.revisions.policy
    if not has_run or policy.verify is not None or policy.setup is not None:
        return {}
    checks = {}
    for result in results:
        planned, command = result.planned, result.planned.entry
        is_asked_for = planned.must_be_claimed or planned.claimed_exit is not None or not planned.verifies
        if isinstance(command, Command) and result.run.result == "undecided" and not is_asked_for:
            detected = detector.read(command.step)
            if detected.runs_tests is False and not detected.builds:
                checks[command] = result
    return checks


def _left_out(
    checks: Mapping[Command, CommandResult], head: SandboxCheckout, trusted: Snapshot
) -> dict[Command, LeftOut]:
    left_out = cannot_be_installed(list(checks), head, trusted)
    for check, result in checks.items():
        if unchanged := reports_nothing_new(check, result.run, result.blame, head.snapshot):
            left_out[check] = unchanged
    return left_out


def _why_undecided(result: CommandResult, checkout: SandboxCheckout) -> Undecided:
    entry = result.planned.entry
    if not (isinstance(entry, Command) and (error := checkout.error_for(entry))):
        return without_result(result.run)
    failure = checkout.failed_setup_for(entry)
    return error.replace(reason=" ".join([error.reason, *proxy_refusals(failure.run.log if failure else "")]))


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


def _blamed(result: CommandResult, blame: Blame, head: TestRun, missing_content: Undecided | None) -> CommandResult:
    """What fails on the base too is not the author's doing, unless the TaskSpec asks that it pass."""
    messages = {test: head.outcomes[test].message for test in failures(head)}
    run = result.run.replace(tail=head.run.tail, log=head.run.log, failed_tests=tuple(map(name_of, messages)))
    if blame.cause == "known":
        run = run.replace(result="pass", note=f"{plural(len(blame.old), 'known failure')}, as on the base")
    elif blame.cause == "missing-program":
        note = (
            "a program that it needs is missing (exit 127), on the base too. "
            "Install it in `setup`, or on the machine that runs verdictbot"
        )
        run = run.replace(result="undecided", note=note)
    elif blame.cause == "base" and missing_content:
        note = f"it fails on the base too. {missing_content.reason.removesuffix('.')}"
        run = run.replace(result="undecided", note=note)
    elif blame.cause == "base" and not result.planned.must_be_claimed:
        run = run.replace(result="undecided", note="it fails on the base too", fails_on_base=True)
    return replace(result, run=run, blame=blame, messages=messages)
