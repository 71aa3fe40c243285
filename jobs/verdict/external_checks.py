"""Settles a verdict's `{check: …}` entries by what the other app reported. Pure, and only `success` passes."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from pydantic import Field

from config.policy import AwaitedCheck, Policy
from config.text import plural, shorten
from jobs.contracts.base import Value
from jobs.contracts.findings import Decisions, Finding, Undecided
from jobs.contracts.requirements import Criterion, ExternalCheck
from jobs.contracts.verdict import AcceptanceCheck, CommandRun, ReviewVerdict
from jobs.verdict.criteria import settle
from jobs.verdict.decide import apply_decisions, apply_severities
from jobs.verdict.gate import without_result

WAITING = "check-awaited"

_DEFAULT_SECONDS = 3600
_EVERY_KIND = frozenset(("test", "lint", "types", "build"))


class PendingCheck(Value, serialize_by_alias=True, validate_by_name=True):
    name: str  # as the verdict lists it
    check: str
    app: str
    seconds: int
    # At the policy's severity; None if the policy has that rule off. Stored under its alias.
    failure: Finding | None = Field(alias="fault")


class ReportedCheck(Value):
    """The newest run of an awaited check."""

    conclusion: str | None = None  # None while it runs
    started_at: datetime | None = None


def awaited_in(verdict: ReviewVerdict, policy: Policy) -> tuple[PendingCheck, ...]:
    unread = {run.command for run in verdict.verification if run.awaited}
    entries = {ExternalCheck(entry, "").name: entry for entry in policy.verify or () if isinstance(entry, AwaitedCheck)}
    return tuple(_awaited(name, entry, policy) for name, entry in entries.items() if name in unread)


def seconds_left(awaited: PendingCheck, reported: ReportedCheck | None, since: datetime, now: datetime) -> float | None:
    """None once the check has ended or is overdue. A run that starts after `since` gets the whole time."""
    if reported and reported.conclusion:
        return None
    start = max(since, reported.started_at) if reported and reported.started_at else since
    left = (start + timedelta(seconds=awaited.seconds) - now).total_seconds()
    return left if left > 0 else None


def settle_checks(
    verdict: ReviewVerdict,
    awaited: Sequence[PendingCheck],
    reports: Mapping[str, ReportedCheck],
    since: datetime,
    now: datetime,
) -> ReviewVerdict:
    """Give the verdict as the engine made it. `reports` go by their `name`, and `since` is when the wait began."""
    unsettled = verdict
    for check in awaited:
        reported = reports.get(check.name)
        is_awaited = seconds_left(check, reported, since, now) is not None
        verdict = _settled(verdict, check, reported.conclusion if reported else None, is_awaited)
    criteria = tuple(_criterion(criterion, unsettled, verdict) for criterion in verdict.acceptance_check)
    return apply_decisions(verdict.replace(acceptance_check=criteria), Decisions())


def _awaited(name: str, entry: AwaitedCheck, policy: Policy) -> PendingCheck:
    fix = "Fix what it reports. If it is run again and passes, this check follows."
    failure = Finding.of("verification-failed", f"`{shorten(name, 200)}` failed.", anchor=f". {name}", suggestion=fix)
    tuned = next(iter(apply_severities([failure], policy)), None)
    seconds = entry.timeout or _DEFAULT_SECONDS
    return PendingCheck(name=name, check=entry.check, app=entry.app, seconds=seconds, failure=tuned)


def _settled(verdict: ReviewVerdict, awaited: PendingCheck, conclusion: str | None, is_awaited: bool) -> ReviewVerdict:
    unread = [run for run in verdict.verification if run.command == awaited.name and run.awaited]
    if not unread:
        return verdict
    result = {"success": "pass", "failure": "fail", "timed_out": "fail"}.get(conclusion or "", "undecided")
    note = f"not re-run: {_what_happened(awaited, conclusion, is_awaited)}"
    ended = {"result": result, "note": note, "awaited": False}
    runs = tuple(run.replace(**ended) if run in unread else run for run in verdict.verification)
    others = [entry for entry in verdict.undecided if not _is_about(unread[0], entry.reason)]
    new = without_result(unread[0].replace(note=note))
    if is_awaited:
        new = Undecided(code=WAITING, reason=f"Waiting for `{shorten(awaited.name, 200)}`.")
    # Where the policy makes commands advisory, this is only a note, and nothing waits.
    pending = [new] if result == "undecided" and len(others) < len(verdict.undecided) else []
    failures = [awaited.failure] if result == "fail" and awaited.failure else []
    return verdict.replace(
        verification=runs,
        findings=(*failures, *verdict.findings),
        undecided=(*others, *pending),
        notes=tuple(text for text in verdict.notes if not _is_about(unread[0], text)),
    )


def _is_about(run: CommandRun, text: str) -> bool:
    """By the command and the note that it quotes, since a stored verdict may have another release's wording."""
    return f"`{shorten(run.command, 200)}`" in text and bool(run.note and run.note in text)


def _what_happened(awaited: PendingCheck, conclusion: str | None, is_awaited: bool) -> str:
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
