"""A run's result with all that comes in after it: other apps' checks, and the plan review."""

from datetime import UTC, datetime

from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Decisions
from jobs.queue import plans
from jobs.queue.plan_standing import scores_of
from jobs.queue.records import Case, Result, Run
from jobs.queue.standing import is_pending
from jobs.queue.store import Store
from jobs.verdict.decide import apply_decisions
from jobs.verdict.external_checks import settle_checks


def outcome_on(store: Store, run: Run) -> Result | None:
    """For a reader other than the case's own task. A run that was replaced stays as it ended."""
    case, result = store.load(Case, run.subject), store.load(Result, run.id)
    if case is None or case.run is None or case.run.id != run.id:
        return result
    return outcome_of(case, result, store.load(Result, case.plan_run.id) if case.plan_run else None, datetime.now(UTC))


def outcome_of(case: Case, result: Result | None, of_plan: Result | None, now: datetime) -> Result | None:
    if result is None or (verdict := result.verdict) is None:
        return result
    if result.awaited:
        verdict = settle_checks(verdict, result.awaited, case.reported, result.ended_at or now, now)
    held = _held_by_plans(case, result.required_plans, of_plan)
    added = {"findings": (*held.findings, *verdict.findings), "undecided": (*verdict.undecided, *held.undecided)}
    verdict = apply_decisions(verdict.model_copy(update=added), Decisions())
    # What was added has no line, so a waiver of it holds for the commit.
    code = {each.id: verdict.head for each in verdict.findings} | result.placing.code
    return result.model_copy(update={"verdict": verdict, "placing": result.placing.model_copy(update={"code": code})})


def _held_by_plans(case: Case, required: tuple[str, ...], result: Result | None) -> CheckResult:
    if not case.wishes and not required:
        return CheckResult()
    run = case.plan_run
    scores = scores_of(run, result)
    if run is None or run.plan is None or is_pending(run, result) or not plans.covers(run.plan, scores, required):
        return CheckResult(undecided=(plans.WAITING,))
    return plans.objections(scores) if scores else CheckResult(undecided=(plans.UNFINISHED,))
