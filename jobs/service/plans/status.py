"""What a plan run shows: its check, its scorecard and its comments on the plan's lines."""

from collections.abc import Sequence

from jobs.contracts.findings import Decision
from jobs.contracts.plan import PlanResult
from jobs.github.api.models import InlineComment
from jobs.github.check_views import APPROVE_FORK, MAX_BYTES, PLAN_CHECK, CheckState, CheckView, plain_view
from jobs.github.comments import CommentPublisher
from jobs.report import plan_wording
from jobs.report.escape import code, fence, prose
from jobs.report.plan_markdown import plan_comment, plan_scorecard
from jobs.service.check_status import status_without_verdict
from jobs.service.plans.requests import ReviewedPlan, worst_result
from jobs.service.records import RunRecord, RunResult

_STATES: dict[PlanResult, CheckState] = {"pass": "success", "fail": "failure", "inconclusive": "action_required"}
_SEPARATOR = "\n\n---\n\n"
_MARGIN_BYTES = 4000  # for an override, or the time of a retry
_TOO_LONG = "The patch is too long to show. This run's page has it, and `verdictbot plan --format json` prints it."


def plan_view(run: RunRecord, result: RunResult | None, override: Decision | None) -> CheckView | None:
    plans = run.reviewed_plans(result)
    if plans and not any(plan.counts or plan.request.status == "new" for plan in plans):
        return None  # they had passed, and were deleted
    view = _scorecard_view(plans) if plans else plain_view(PLAN_CHECK, *status_without_verdict(run, result))
    if result and result.needs_approval:
        view = view.updated(title="Waiting for approval", summary=result.failure, actions=(APPROVE_FORK,))
    if result and result.retry_at and plans:
        view = view.updated(summary=f"{view.summary}\n\nNext try: {result.retry_at:%H:%M:%S} UTC.")
    if override and view.is_concluded and view.state != "success":
        summary = f"**Overridden** by {code(override.by)}: {prose(override.reason)}\n\n{view.summary}"
        view = view.updated(state="success", title=f"Overridden by {override.by}", summary=summary)
    return view.updated(run=run.id)


def publish_plan_comments(
    publisher: CommentPublisher, view: CheckView, plans: Sequence[ReviewedPlan], head: str
) -> None:
    publisher.post_summary(f"{view.summary.rstrip()}\n\nCommit: {head[:7]}")
    reviews = [plan.review for plan in plans if plan.review]
    if reviews and all(plan.review and not plan.review.undecided for plan in plans if plan.counts):
        publisher.mark_fixed_except({finding.id for review in reviews for finding in review.standing_findings}, head)
    publisher.post_threads(head, _inline_comments(plans))


def _inline_comments(plans: Sequence[ReviewedPlan]) -> dict[str, InlineComment]:
    """By finding, the most severe of each plan first. Suggestions stay in the scorecard."""
    return {
        finding.id: InlineComment(
            path=finding.path, start_line=finding.line, line=finding.end_line, body=plan_comment(finding)
        )
        for plan in plans
        for finding in (plan.review.standing_findings if plan.review else ())
        if finding.id in plan.in_diff and finding.severity != "Suggestion"
    }


def _scorecard_view(plans: Sequence[ReviewedPlan]) -> CheckView:
    result = worst_result(plan.result for plan in plans if plan.counts)
    reviews = [plan.review for plan in plans if plan.review]
    worst = next((review for review in reviews if review.result == result), None)
    title = plan_wording.title(worst) if worst else "Could not review the plan"
    limit = (MAX_BYTES - _MARGIN_BYTES) // len(plans) - len(_SEPARATOR)
    view = plain_view(PLAN_CHECK, _STATES[result], title, _SEPARATOR.join(_scorecard(plan, limit) for plan in plans))
    patches = "\n\n".join(fence(review.patch.removesuffix("\n"), "diff") for review in reviews if review.patch)
    return view.updated(text=(patches if len(patches.encode()) <= MAX_BYTES else _TOO_LONG) or None)


def _scorecard(plan: ReviewedPlan, limit: int) -> str:
    if plan.review:
        return plan_scorecard(plan.review, limit)
    blocks = " That blocks the check until the plan can be reviewed, or a maintainer overrides it."
    return f"**No plan was reviewed.** {prose(plan.error[:500])}{blocks if plan.counts else ''}"
