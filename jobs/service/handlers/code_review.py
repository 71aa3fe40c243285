"""A run that reviews code: a pull request in full, or a merge group's commands."""

from dataclasses import replace

from jobs import api
from jobs.context.inputs import read_policy
from jobs.context.request import IterationCount, ReviewOutcome, ReviewRequest
from jobs.contracts.findings import Undecided
from jobs.github.finding_locations import locate_findings, reviewed_change
from jobs.plan.find import changed_plans
from jobs.service.context import TaskContext
from jobs.service.records import RunRecord, RunResult, StoredIterations, TeamResult
from jobs.service.runs.budget import reserve_budget
from jobs.service.runs.execute import execute_run
from jobs.service.runs.log import RunLog
from jobs.verdict.external_checks import awaited_in
from jobs.workspace.snapshot import Snapshot

_NEEDS_APPROVAL = Undecided(
    code="held-fork",
    reason="This commit comes from a fork, so its code was not run and no model read it. "
    "Someone with write permission can comment `/review` to review this commit in full.",
)


def run_code_review(context: TaskContext) -> float | None:
    return execute_run(context, _review)


def _review(context: TaskContext, run: RunRecord, request: ReviewRequest, run_log: RunLog) -> RunResult:
    policy = read_policy(Snapshot(request.repository, request.policy_commit))
    needs_approval, is_group = run.is_unapproved_fork and policy.forks == "ask", run.subject.kind == "group"
    request = replace(
        request,
        is_merge_group=is_group,
        earlier_criteria=run.earlier_criteria,
        awaiting_approval=_NEEDS_APPROVAL if needs_approval else None,
        iterations=IterationCount(run.iterations.count, run.iterations.counted, run.iterations.lifted),
    )
    budget = reserve_budget(context.lease, 0 if needs_approval or is_group else policy.budget_usd)
    outcome = api.review(request, progress=run_log.add_step, budget_usd=budget.dollars)
    budget.record_spend(outcome.verdict.usage.cost_usd)
    verdict = outcome.verdict.model_copy(update={"notes": (*outcome.verdict.notes, *budget.notes)})
    run_log.end_with_verdict(verdict)
    change = reviewed_change(verdict, request.repository)
    needs_plans = policy.plan.required and not is_group
    return RunResult(
        verdict=verdict,
        locations=locate_findings(verdict, change),
        team=_team_result(outcome),
        awaited=() if needs_approval else awaited_in(verdict, policy),
        required_plans=tuple(changed_plans(change, policy.plan.paths)) if needs_plans else (),
        needs_approval=needs_approval,
    )


def _team_result(outcome: ReviewOutcome) -> TeamResult:
    after, update = outcome.iterations, dict(outcome.update)
    iterations = StoredIterations(count=after.count, counted=after.counted, lifted=after.limit_lifted)
    return TeamResult(
        tasks=outcome.tasks, update=update, patch=outcome.patch, guard=outcome.guard, iterations=iterations
    )
