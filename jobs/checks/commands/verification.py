"""Runs the commands, and says what their exit codes mean and whose fault a failure is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from config.text import plural, shorten
from jobs.context.commands import PlannedCommand
from jobs.contracts.findings import CheckResult, Finding, Undecided
from jobs.contracts.requirements import Command, ExternalCheck
from jobs.contracts.verdict import CommandRun
from jobs.sandbox.checkout import SandboxCheckout, not_run
from jobs.workspace.snapshot import Snapshot

Runner = Callable[[Command], CommandRun]
Blame = Literal["change", "base", "behind", "missing-program", "unknown"]

_NOT_FOUND = 127
_UNREAD = "it is another app's check, which cannot be read from here"
_BLAMES: dict[Blame, tuple[str, str]] = {
    "change": ("It passes on the base.", "Run it on this commit, and mend what fails."),
    "base": (
        "It fails on the base too.",
        "Mend it here or on the target branch: a red suite cannot vouch for a change. If it passes in your CI, compare "
        "the tools' versions, and put what the sandbox lacks into the policy's `setup` or `sandbox`.",
    ),
    "behind": (
        "It fails on the merge base too, but passes on the target branch: this branch lacks what that has gained.",
        "Merge the target branch in, or rebase onto it.",
    ),
    "unknown": ("It could not be tried on the base.", "Run it on this commit, and mend what fails."),
}


@dataclass(frozen=True)
class Attempt:
    planned: PlannedCommand
    run: CommandRun
    failed_tries: int = 0
    blame: Blame = "unknown"


def attempt(planned: PlannedCommand, run: Runner) -> Attempt:
    """An exit code that a report claims gets no second try."""
    entry = planned.entry
    if not planned.applies:
        skipped = {"result": "not_applicable", "note": "the change touches none of its paths"}
        return Attempt(planned, _unrun(entry, "").model_copy(update=skipped))
    if isinstance(entry, ExternalCheck):
        return Attempt(planned, _unrun(entry, _UNREAD).model_copy(update={"awaited": True}))
    retries = entry.step.retries if planned.claimed_exit is None and not planned.must_be_claimed else 0
    last, failed_tries = run(entry), 0
    while last.result == "fail" and failed_tries < retries:
        last, failed_tries = run(entry), failed_tries + 1
    return Attempt(planned, last.model_copy(update={"claimed_exit": planned.claimed_exit}), failed_tries)


def _unrun(entry: Command | ExternalCheck, why: str) -> CommandRun:
    if isinstance(entry, Command):
        return not_run(entry, why)
    return CommandRun(command=entry.name, exit=None, result="undecided", note=f"not re-run: {why}", source=entry.source)


def assign_blame(
    attempts: Sequence[Attempt], checkout: SandboxCheckout, base: Snapshot, target: Snapshot
) -> list[Attempt]:
    """Try what failed on the merge base, and what fails there too on the target branch."""
    failed = [at for at, each in enumerate(attempts) if each.run.result == "fail" and each.planned.verifies]
    on_head = {at: attempts[at].run for at in failed}
    on_base = on_head if base.commit == checkout.snapshot.commit else _repeat(attempts, failed, checkout, base)
    still = [at for at in failed if on_base[at].result == "fail"]
    on_target = on_base if target.commit == base.commit else _repeat(attempts, still, checkout, target)
    blames = {at: blame_for(on_head[at], on_base[at], on_target.get(at)) for at in failed}
    missing = checkout.missing_content if failed else None
    return [_blamed(each, blames[at], missing) if at in blames else each for at, each in enumerate(attempts)]


def _repeat(
    attempts: Sequence[Attempt], wanted: list[int], checkout: SandboxCheckout, commit: Snapshot
) -> dict[int, CommandRun]:
    """The commands before a wanted one run too, since it may need what they build."""
    runs = {}
    with checkout.sibling(commit) as other:
        for at, each in enumerate(attempts[: max(wanted, default=-1) + 1]):
            if isinstance(each.planned.entry, Command) and each.planned.applies:
                runs[at] = other.run(each.planned.entry)
    return runs


def blame_for(head: CommandRun, base: CommandRun, target: CommandRun | None) -> Blame:
    if base.result != "fail":
        return "change" if base.result == "pass" else "unknown"
    if target and target.result == "pass":
        return "behind"
    return "missing-program" if head.exit == base.exit == _NOT_FOUND else "base"


def _blamed(each: Attempt, blame: Blame, missing_content: Undecided | None) -> Attempt:
    """What fails everywhere for want of a program or of files is nobody's fault, and shows nothing."""
    if blame == "missing-program":
        note = "a program that it needs is missing (exit 127), on the base too. Install it in `setup`, or on the worker"
    elif blame == "base" and missing_content:
        note = f"it fails on the base too. {missing_content.reason.removesuffix('.')}"
    else:
        return replace(each, blame=blame)
    return replace(each, run=each.run.model_copy(update={"result": "undecided", "note": note}), blame=blame)


def gaps_in(attempts: Sequence[Attempt], obstacle: Undecided | None) -> CheckResult:
    """One obstacle explains every command that it kept from starting."""
    if obstacle:
        return CheckResult(undecided=(obstacle,))
    return CheckResult(undecided=tuple(gap_of(each.run) for each in attempts if each.run.result == "undecided"))


def gap_of(run: CommandRun) -> Undecided:
    return Undecided(code="command-undecided", reason=f"`{shorten(run.command, 200)}` gave no result; {run.note}.")


def reports_gap_of(run: CommandRun, text: str) -> bool:
    """By the command and the note that it quotes, since a stored verdict may have another release's wording."""
    return f"`{shorten(run.command, 200)}`" in text and bool(run.note and run.note in text)


def faults_in(attempts: Sequence[Attempt]) -> CheckResult:
    return CheckResult(tuple(finding for each in attempts if each.planned.verifies for finding in _faults(each)))


def _faults(each: Attempt) -> Iterator[Finding]:
    run = each.run
    anchor = f"{run.cwd} {run.command}"
    name = f"`{shorten(run.command, 200)}`" + ("" if run.cwd == "." else f" in `{run.cwd}`")
    if each.planned.must_be_claimed and run.claimed_exit is None:
        yield _not_reproducible(anchor, f"The TaskSpec asks for {name}, and the WorkerReport does not list it.")
    elif run.result in ("pass", "fail") and run.claimed_exit not in (None, run.exit):
        yield _not_reproducible(anchor, f"{name} exited {run.exit}, and the WorkerReport says {run.claimed_exit}.")
    if run.result == "fail":
        cause, cure = _BLAMES[each.blame]
        issue = f"{name} exited {run.exit}. {cause}"
        yield Finding.of("verification-failed", issue, anchor=anchor, suggestion=cure, evidence=run.tail or None)
    elif run.result == "pass" and each.failed_tries:
        issue = f"{name} passed only after {plural(each.failed_tries, 'failure')}."
        yield Finding.of("flaky", issue, anchor=anchor, suggestion="Find the test that comes and goes, and mend it.")


def _not_reproducible(anchor: str, evidence: str) -> Finding:
    return Finding.of(
        "verification-not-reproducible",
        "verification not reproducible",
        anchor=anchor,
        evidence=evidence,
        suggestion="Run every command on the final commit, and report the exit code that it really has.",
    )
