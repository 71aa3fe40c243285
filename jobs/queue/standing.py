"""How a run stands, as a check shows it. Pure: the only way to green is an approving verdict or an override."""

from config.text import shorten
from jobs.contracts.findings import Decision, Decisions
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.views import Link, State, View, check_name, plain_view, verdict_view
from jobs.queue import plans
from jobs.queue.records import Result, Run
from jobs.report.escape import code, fence, prose
from jobs.report.team import guard_question, task_table
from jobs.verdict import external_checks as awaited
from jobs.verdict.decide import apply_decisions

_WAITING = {awaited.WAITING, plans.WAITING.code}
_CURE = "Comment `/review` to try again. A maintainer can pass this commit with `/review override <reason>`."


def is_pending(run: Run, result: Result | None) -> bool:
    return not run.is_stopped and (result is None or result.provisional)


def decided(run: Run, result: Result | None, decisions: Decisions) -> ReviewVerdict | None:
    """The verdict to show, with the maintainers' decisions in it."""
    if run.is_stopped or result is None or result.verdict is None:
        return None
    verdict = apply_decisions(result.verdict, decisions)
    return None if result.provisional and verdict.verdict != "approve" else verdict


def view_of(run: Run, result: Result | None, decisions: Decisions, link: Link) -> View:
    name = check_name(run.mode)
    verdict = decided(run, result, decisions)
    if verdict and _only_waits(verdict):
        view = waiting_view(run, verdict)
    elif verdict and result:
        view = verdict_view(name, verdict, link, held=result.held, footer=footer_of(result, verdict))
    elif decisions.override:
        view = plain_view(name, *_overridden(decisions.override))
    else:
        view = plain_view(name, *without_verdict(run, result))
    return view.model_copy(update={"run": run.id})


def waiting_view(run: Run, verdict: ReviewVerdict) -> View:
    reasons = [each.reason for each in verdict.undecided if each.code in _WAITING]
    title, summary = shorten(reasons[0].removesuffix("."), 250), " ".join(map(prose, reasons[:50]))
    return View(name=check_name(run.mode), state="in_progress", title=title, summary=summary, run=run.id)


def footer_of(result: Result, verdict: ReviewVerdict) -> str:
    """What follows the report, in the check and in the summary comment."""
    team, parts = result.team, []
    if team.guard and verdict.verdict != "approve":
        parts.append(guard_question(team.guard[:3000]))
    if team.tasks:
        parts.append(f"#### Tasks\n\n{task_table(team.tasks)}")
    if team.update:
        parts.append(f"`/review apply` records this review in {' and '.join(map(code, team.update))}.")
    if result.retry_at and verdict.verdict == "inconclusive":
        parts.append(f"The model could not review this. The next try is at {result.retry_at:%H:%M:%S} UTC.")
    return "".join(f"\n\n{part}" for part in parts)


def failure_view(mode: str, reason: str) -> View:
    return plain_view(check_name(mode), *_failed(reason))


def without_verdict(run: Run, result: Result | None) -> tuple[State, str, str]:
    if run.cancelled_by:
        return "cancelled", "Cancelled", f"{code(run.cancelled_by)} cancelled this review. {_CURE}"
    if run.overdue:
        return _failed("The review ran past VERDICTBOT_REVIEW_TIMEOUT, and was stopped.")
    if result and result.provisional:
        when = f"{result.retry_at:%H:%M:%S} UTC"
        return "in_progress", f"The model is unavailable; trying again at {when}", f"Nothing to do. Next try: {when}."
    if result:
        return _failed(result.failure)
    if run.started_at:
        return "in_progress", shorten(run.step, 250) or "Reviewing", f"Reviewing {run.target.head[:7]}."
    return "queued", "Waiting for a worker", f"{run.target.head[:7]} is in the queue."


def _only_waits(verdict: ReviewVerdict) -> bool:
    """Anything else that is wrong or unknown is said at once."""
    codes = {each.code for each in verdict.undecided}
    return verdict.verdict == "inconclusive" and bool(codes) and codes <= _WAITING


def _failed(reason: str) -> tuple[State, str, str]:
    summary = (
        f"**Could not review this commit.** That says nothing about the change.\n\n{fence(reason[:4000])}\n\n{_CURE}"
    )
    return "action_required", "Could not review", summary


def _overridden(override: Decision) -> tuple[State, str, str]:
    who = f"{code(override.by)} at {override.at:%F %H:%M} UTC"
    summary = f"**Overridden** without a verdict, by {who}: {prose(override.reason)}"
    return "success", f"Overridden by {override.by}", summary
