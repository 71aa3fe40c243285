"""A run that reviews code: a pull request in full, or a merge group's commands."""

from dataclasses import replace

from config.policy import Policy
from jobs import api
from jobs.context.policy import read_policy
from jobs.context.request import IterationCount, ReviewRequest
from jobs.contracts.findings import Undecided
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.placing import change_under, place
from jobs.plan.find import changed_plans
from jobs.queue.context import Work
from jobs.queue.handlers.runs import carry_out, gathered
from jobs.queue.journal import Journal
from jobs.queue.records import Iterations, Result, Run, Team
from jobs.queue.spend import allowance_for
from jobs.team.outcome import ReviewOutcome
from jobs.verdict.external_checks import awaited_in
from jobs.workspace.snapshot import Snapshot

_HELD = Undecided(
    code="held-fork",
    reason="This commit comes from a fork, so its code was not run and no model read it. "
    "Someone with write permission can comment `/review` to review this commit in full.",
)


def handle_review(work: Work) -> float | None:
    return carry_out(work, _review)


def _review(work: Work, run: Run, journal: Journal) -> Result:
    with gathered(work, run) as request:
        policy = read_policy(Snapshot(request.repository, request.policy_commit))
        held, is_group = run.outsider and policy.forks == "ask", run.subject.kind == "group"
        before = run.iterations
        request = replace(
            request,
            is_merge_group=is_group,
            earlier_criteria=run.earlier_criteria,
            awaiting_approval=_HELD if held and not is_group else None,
            iterations=IterationCount(before.count, before.counted, before.lifted),
        )
        verdict, team = _review_within_budget(work, request, policy, journal)
        journal.reviewed(verdict)
        change = change_under(verdict, request.repository)
        needs_plans = policy.plan.required and not is_group
        return Result(
            verdict=verdict,
            placing=place(verdict, change),
            team=team,
            awaited=() if held else awaited_in(verdict, policy),
            required_plans=tuple(changed_plans(change, policy.plan.paths)) if needs_plans else (),
            held=held,
        )


def _review_within_budget(
    work: Work, request: ReviewRequest, policy: Policy, journal: Journal
) -> tuple[ReviewVerdict, Team]:
    asks_no_model = request.awaiting_approval or request.is_merge_group
    allowance = allowance_for(work.claim, 0 if asks_no_model else policy.budget_usd)
    outcome = api.review(request, progress=journal, budget_usd=allowance.dollars)
    allowance.settle(outcome.verdict.usage.cost_usd)
    notes = (*outcome.verdict.notes, *allowance.notes)
    return outcome.verdict.model_copy(update={"notes": notes}), _team(outcome)


def _team(outcome: ReviewOutcome) -> Team:
    counted = outcome.iterations
    iterations = Iterations(count=counted.count, counted=counted.counted, lifted=counted.limit_lifted)
    return Team(
        tasks=outcome.tasks,
        update=dict(outcome.update),
        patch=outcome.patch,
        guard=outcome.guard,
        iterations=iterations,
    )
