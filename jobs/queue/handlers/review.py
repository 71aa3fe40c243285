"""A run that reviews code: a pull request in full, or a merge group's commands."""

from dataclasses import replace

from config.policy import Policy
from jobs import engine as pipeline
from jobs.context.policy import read_policy
from jobs.context.request import ReviewRequest
from jobs.contracts.findings import Undecided
from jobs.contracts.team import TeamReview
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.placing import change_under, place
from jobs.plan.find import changed_plans
from jobs.queue.context import Work
from jobs.queue.handlers.runs import carry_out, gathered
from jobs.queue.journal import Journal
from jobs.queue.records import Iterations, Result, Run, Team
from jobs.queue.spend import allowance_for
from jobs.team.pull import review_with_team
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
        if is_group:
            verdict, team = pipeline.verify_only(request, progress=journal), Team()
        else:
            request = replace(request, earlier_criteria=run.earlier_criteria, held=_HELD if held else None)
            verdict, team = _review_pull(work, run.iterations, request, policy, journal)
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


def _review_pull(
    work: Work, before: Iterations, request: ReviewRequest, policy: Policy, journal: Journal
) -> tuple[ReviewVerdict, Team]:
    allowance = allowance_for(work.claim, 0 if request.held else policy.budget_usd)
    reviewed = review_with_team(
        request,
        iterations=before.count,
        counted=before.counted,
        guard_lifted=before.lifted,
        progress=journal,
        budget_usd=allowance.dollars,
    )
    allowance.settle(reviewed.verdict.usage.cost_usd)
    notes = (*reviewed.verdict.notes, *allowance.notes)
    return reviewed.verdict.model_copy(update={"notes": notes}), _team(reviewed, before)


def _team(reviewed: TeamReview, before: Iterations) -> Team:
    is_used = reviewed.iterations > before.count
    after = Iterations(count=reviewed.iterations, counted=reviewed.counted, lifted=before.lifted and not is_used)
    return Team(
        tasks=reviewed.tasks, update=reviewed.update, patch=reviewed.patch, guard=reviewed.guard, iterations=after
    )
