"""Runs a review's commands on the head, and those that fail on the base too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from jobs.context.commands import PlannedCommand
from jobs.context.inputs import ReviewInputs
from jobs.context.test_commands import TestCommand, TestCommandDetector
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Command, ExternalCheck
from jobs.contracts.verdict import CommandRun
from jobs.runners.results import TestRun
from jobs.sandbox.checkout import SandboxCheckout, not_run
from jobs.sandbox.probing import run_probed
from jobs.verdict.external_checks import unread_check, without_result
from jobs.workspace.snapshot import Snapshot

Blame = Literal["change", "base", "behind", "missing-program", "unknown"]

_NOT_FOUND = 127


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
        skipped = {"result": "not_applicable", "note": "the change touches none of its paths", "awaited": False}
        listed = unread_check(entry) if isinstance(entry, ExternalCheck) else not_run(entry, "")
        return CommandResult(planned, listed.model_copy(update=skipped))
    if isinstance(entry, ExternalCheck):
        return CommandResult(planned, unread_check(entry))
    retries = entry.step.retries if planned.claimed_exit is None and not planned.must_be_claimed else 0
    last, failed_tries = run(entry), 0
    while last.result == "fail" and failed_tries < retries:
        last, failed_tries = run(entry), failed_tries + 1
    return CommandResult(planned, last.model_copy(update={"claimed_exit": planned.claimed_exit}), failed_tries)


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
    return replace(result, run=result.run.model_copy(update={"result": "undecided", "note": note}), blame=blame)
