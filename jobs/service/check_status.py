"""What the check shows for a run. Pure: the only way to green is an approving verdict or an override."""

from config.text import shorten
from jobs.contracts.findings import Decisions
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.check_views import CheckState, CheckView, FileLink, check_name, plain_view, verdict_view
from jobs.report.escape import code, fence, prose
from jobs.report.team import guard_question, task_table
from jobs.service.plans import requests as plans
from jobs.service.records import RunRecord, RunResult
from jobs.verdict import external_checks
from jobs.verdict.decide import apply_decisions

_WAITING_CODES = {external_checks.WAITING, plans.WAITING.code}
_NEXT_STEP = "Comment `/review` to try again. A maintainer can pass this commit with `/review override <reason>`."


def final_verdict(run: RunRecord, result: RunResult | None, decisions: Decisions) -> ReviewVerdict | None:
    """The verdict to show, with the maintainers' decisions applied."""
    if run.is_stopped or result is None or result.verdict is None:
        return None
    verdict = apply_decisions(result.verdict, decisions)
    return None if result.provisional and verdict.verdict != "approve" else verdict


def run_view(run: RunRecord, result: RunResult | None, decisions: Decisions, link: FileLink) -> CheckView:
    name = check_name(run.mode)
    verdict = final_verdict(run, result, decisions)
    if verdict and _is_only_waiting(verdict):
        view = waiting_view(run, verdict)
    elif verdict and result:
        footer = report_footer(result, verdict)
        view = verdict_view(name, verdict, link, needs_approval=result.needs_approval, footer=footer)
    elif override := decisions.override:
        who = f"{code(override.by)} at {override.at:%F %H:%M} UTC"
        summary = f"**Overridden** without a verdict, by {who}: {prose(override.reason)}"
        view = plain_view(name, "success", f"Overridden by {override.by}", summary)
    else:
        view = plain_view(name, *status_without_verdict(run, result))
    return view.updated(run=run.id)


def waiting_view(run: RunRecord, verdict: ReviewVerdict) -> CheckView:
    reasons = [undecided.reason for undecided in verdict.undecided if undecided.code in _WAITING_CODES]
    title, summary = shorten(reasons[0].removesuffix("."), 250), " ".join(map(prose, reasons[:50]))
    return CheckView(name=check_name(run.mode), state="in_progress", title=title, summary=summary, run=run.id)


def failure_view(mode: str, reason: str) -> CheckView:
    return plain_view(check_name(mode), *_failure_status(reason))


def report_footer(result: RunResult, verdict: ReviewVerdict) -> str:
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


def status_without_verdict(run: RunRecord, result: RunResult | None) -> tuple[CheckState, str, str]:
    """The check's state, title and summary."""
    if run.cancelled_by:
        return "cancelled", "Cancelled", f"{code(run.cancelled_by)} cancelled this review. {_NEXT_STEP}"
    if run.timed_out:
        return _failure_status("The review ran past VERDICTBOT_REVIEW_TIMEOUT, and was stopped.")
    if result and result.provisional:
        when = f"{result.retry_at:%H:%M:%S} UTC"
        return "in_progress", f"The model is unavailable; trying again at {when}", f"Nothing to do. Next try: {when}."
    if result:
        return _failure_status(result.failure)
    if run.started_at:
        return "in_progress", shorten(run.step, 250) or "Reviewing", f"Reviewing {run.target.head[:7]}."
    return "queued", "Waiting for a worker", f"{run.target.head[:7]} is in the queue."


def _is_only_waiting(verdict: ReviewVerdict) -> bool:
    """Anything else that is wrong or undecided is reported at once."""
    codes = {undecided.code for undecided in verdict.undecided}
    return verdict.verdict == "inconclusive" and bool(codes) and codes <= _WAITING_CODES


def _failure_status(reason: str) -> tuple[CheckState, str, str]:
    intro = "**Could not review this commit.** This is not a finding about the change."
    return "action_required", "Could not review", f"{intro}\n\n{fence(reason[:4000])}\n\n{_NEXT_STEP}"
