"""Settles a verdict's `{check: …}` entries by what the other app reported. Pure, and only `success` passes."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from config.policy import AwaitedCheck, Policy
from config.text import plural, shorten
from jobs.contracts.base import Value
from jobs.contracts.findings import Decisions, Finding, Undecided
from jobs.contracts.requirements import Criterion, ExternalCheck
from jobs.contracts.verdict import AcceptanceCheck, CommandRun, ReviewVerdict
from jobs.verdict.criteria import settle
from jobs.verdict.decide import apply_decisions, tune

WAITING = "check-awaited"

_UNREAD = "not re-run: it is another app's check, which cannot be read from here"
_DEFAULT_SECONDS = 3600
_EVERY_KIND = frozenset(("test", "lint", "types", "build"))


class Awaited(Value):
    name: str  # as the verdict lists it
    check: str
    app: str
    seconds: int
    fault: Finding | None  # for its failure, at the policy's severity; None if the policy has that rule off


class Reported(Value):
    """The newest run of an awaited check."""

    conclusion: str | None = None  # None while it runs
    started_at: datetime | None = None


def unread_check(check: ExternalCheck) -> CommandRun:
    """How the engine lists another app's check, for the service to settle."""
    return CommandRun(
        command=check.name, exit=None, result="undecided", note=_UNREAD, source=check.source, awaited=True
    )


def without_result(run: CommandRun) -> Undecided:
    return Undecided(code="command-undecided", reason=f"`{shorten(run.command, 200)}` gave no result; {run.note}.")


def awaited_in(verdict: ReviewVerdict, policy: Policy) -> tuple[Awaited, ...]:
    unread = {run.command for run in verdict.verification if run.awaited}
    entries = {ExternalCheck(each, "").name: each for each in policy.verify or () if isinstance(each, AwaitedCheck)}
    return tuple(_awaited(name, entry, policy) for name, entry in entries.items() if name in unread)


def seconds_left(awaited: Awaited, reported: Reported | None, since: datetime, now: datetime) -> float | None:
    """None once the check has ended or is overdue. A run that starts after `since` gets the whole time."""
    if reported and reported.conclusion:
        return None
    start = max(since, reported.started_at) if reported and reported.started_at else since
    left = (start + timedelta(seconds=awaited.seconds) - now).total_seconds()
    return left if left > 0 else None


def settle_checks(
    verdict: ReviewVerdict, awaited: Sequence[Awaited], reports: Mapping[str, Reported], since: datetime, now: datetime
) -> ReviewVerdict:
    """Give the verdict as the engine made it. `reports` go by `Awaited.name`, and `since` is when the wait began."""
    unsettled = verdict
    for each in awaited:
        reported = reports.get(each.name)
        is_awaited = seconds_left(each, reported, since, now) is not None
        verdict = _settled(verdict, each, reported.conclusion if reported else None, is_awaited)
    criteria = tuple(_criterion(each, unsettled, verdict) for each in verdict.acceptance_check)
    return apply_decisions(verdict.model_copy(update={"acceptance_check": criteria}), Decisions())


def _awaited(name: str, entry: AwaitedCheck, policy: Policy) -> Awaited:
    cure = "Mend what it reports. If it is run again and passes, this check follows."
    fault = Finding.of("verification-failed", f"`{shorten(name, 200)}` failed.", anchor=f". {name}", suggestion=cure)
    return Awaited(
        name=name,
        check=entry.check,
        app=entry.app,
        seconds=entry.timeout or _DEFAULT_SECONDS,
        fault=next(iter(tune([fault], policy)), None),
    )


def _settled(verdict: ReviewVerdict, awaited: Awaited, conclusion: str | None, is_awaited: bool) -> ReviewVerdict:
    unread = [run for run in verdict.verification if run.command == awaited.name and run.awaited]
    if not unread:
        return verdict
    result = {"success": "pass", "failure": "fail", "timed_out": "fail"}.get(conclusion or "", "undecided")
    note = f"not re-run: {_story(awaited, conclusion, is_awaited)}"
    runs = [
        run.model_copy(update={"result": result, "note": note, "awaited": False}) if run in unread else run
        for run in verdict.verification
    ]
    others = [gap for gap in verdict.undecided if not _is_about(unread[0], gap.reason)]
    new = without_result(unread[0].model_copy(update={"note": note}))
    if is_awaited:
        new = Undecided(code=WAITING, reason=f"Waiting for `{shorten(awaited.name, 200)}`.")
    # Where the policy makes commands advisory, the gap is a note, and nothing waits.
    gaps = [new] if result == "undecided" and len(others) < len(verdict.undecided) else []
    faults = [awaited.fault] if result == "fail" and awaited.fault else []
    return verdict.model_copy(
        update={
            "verification": tuple(runs),
            "findings": (*faults, *verdict.findings),
            "undecided": (*others, *gaps),
            "notes": tuple(text for text in verdict.notes if not _is_about(unread[0], text)),
        }
    )


def _is_about(run: CommandRun, text: str) -> bool:
    """By the command and the note that it quotes, since a stored verdict may have another release's wording."""
    return f"`{shorten(run.command, 200)}`" in text and bool(run.note and run.note in text)


def _story(awaited: Awaited, conclusion: str | None, is_awaited: bool) -> str:
    if conclusion in ("success", "failure", "timed_out"):
        return f"it reported {conclusion}"
    if conclusion:
        return f"it reported {shorten(conclusion, 40)}, and only success passes. Run it again"
    if is_awaited:
        return "it has not ended yet"
    return f"it did not end within {plural(awaited.seconds, 'second')}. This check follows once it does"


def _criterion(check: AcceptanceCheck, before: ReviewVerdict, after: ReviewVerdict) -> AcceptanceCheck:
    """One such as "all checks pass" was left open by the runs, and is decided by them now."""
    criterion = Criterion(check.criterion, check.source, story=check.story)

    def by(runs: Sequence[CommandRun]) -> AcceptanceCheck | None:
        return settle(criterion, runs, lambda _: _EVERY_KIND)

    return (check.met is None and by(before.verification) == check and by(after.verification)) or check
