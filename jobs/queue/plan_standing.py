"""How a plan run stands: its check, its scorecard and its comments on the plan's lines. Pure."""

from collections.abc import Sequence

from jobs.contracts.findings import Decision
from jobs.contracts.plan import PlanResult
from jobs.github.api.models import InlineComment
from jobs.github.views import MOST_BYTES, PLAN_CHECK, RELEASE, State, View, plain_view
from jobs.queue.plans import Scored, worst
from jobs.queue.records import Result, Run
from jobs.queue.standing import is_pending, without_verdict
from jobs.report import plan_wording
from jobs.report.escape import code, fence, prose
from jobs.report.plan_markdown import plan_comment, plan_scorecard

_STATES: dict[PlanResult, State] = {"pass": "success", "fail": "failure", "inconclusive": "action_required"}
_BETWEEN = "\n\n---\n\n"
_MARGIN_BYTES = 4000  # for an override, or the time of a retry
_TOO_LONG = "The patch is too long to show. This run's page has it, and `verdictbot plan --format json` prints it."


def scores_of(run: Run | None, result: Result | None) -> tuple[Scored, ...]:
    """Empty unless the run has ended with them."""
    return result.plans if run and result and not run.is_stopped and not is_pending(run, result) else ()


def plan_view(run: Run, result: Result | None, override: Decision | None) -> View | None:
    scores = scores_of(run, result)
    if scores and not any(each.counts or each.wish.last == "new" for each in scores):
        return None  # they had passed, and were taken out
    view = _scored(scores) if scores else plain_view(PLAN_CHECK, *without_verdict(run, result))
    if result and result.held:
        view = view.model_copy(update={"title": "Held", "summary": result.failure, "actions": (RELEASE,)})
    if result and result.retry_at and scores:
        view = view.model_copy(update={"summary": f"{view.summary}\n\nNext try: {result.retry_at:%H:%M:%S} UTC."})
    if override and view.is_concluded and view.state != "success":
        summary = f"**Overridden** by {code(override.by)}: {prose(override.reason)}\n\n{view.summary}"
        view = view.model_copy(update={"state": "success", "title": f"Overridden by {override.by}", "summary": summary})
    return view.model_copy(update={"run": run.id})


def inline_comments(scores: Sequence[Scored]) -> dict[str, InlineComment]:
    """By finding, the gravest of each plan first. Mere suggestions stay in the scorecard."""
    return {
        finding.id: InlineComment(
            path=finding.path, start_line=finding.line, line=finding.end_line, body=plan_comment(finding)
        )
        for each in scores
        for finding in (each.review.standing_findings if each.review else ())
        if finding.id in each.in_diff and finding.severity != "Suggestion"
    }


def _scored(scores: Sequence[Scored]) -> View:
    result = worst(each.result for each in scores if each.counts)
    telling = next((each.review for each in scores if each.review and each.result == result), None)
    title = plan_wording.title(telling) if telling else "Could not review the plan"
    room = (MOST_BYTES - _MARGIN_BYTES) // len(scores) - len(_BETWEEN)
    view = plain_view(PLAN_CHECK, _STATES[result], title, _BETWEEN.join(_card(each, room) for each in scores))
    patches = "\n\n".join(fence(each.patch.removesuffix("\n"), "diff") for each in scores if each.patch)
    return view.model_copy(update={"text": (patches if len(patches.encode()) <= MOST_BYTES else _TOO_LONG) or None})


def _card(scored: Scored, room: int) -> str:
    if scored.review:
        return plan_scorecard(scored.review, room)
    holds = " That holds the check until the plan can be reviewed, or a maintainer overrides it." * scored.counts
    return f"**No plan was reviewed.** {prose(scored.trouble[:500])}{holds}"
