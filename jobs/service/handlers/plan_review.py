"""A run that reviews each plan that a pull request needs reviewed. A question ends it, and a reply starts the next."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from config.errors import UsageError
from config.policy import Policy
from jobs.api import review_plan
from jobs.context.inputs import read_policy
from jobs.context.request import ReviewRequest
from jobs.contracts.base import Progress
from jobs.contracts.requirements import Document
from jobs.contracts.verdict import Usage
from jobs.github.fetch import linked_issues
from jobs.github.finding_locations import can_comment_on
from jobs.github.writer_texts import read_writer_texts
from jobs.model.budget import Budget
from jobs.plan.document import Plan, PlanError, PlanReply, PlanRequest
from jobs.plan.engine import PlanOutcome, stored_outcome
from jobs.plan.find import NoPlanError, find_plan, plan_in
from jobs.service.context import TaskContext
from jobs.service.messages import RunProgress
from jobs.service.plans.checkpoints import PlanLockedError, RedisCheckpoints
from jobs.service.plans.requests import PlanReviewRequest, PlanRunSpec, ReviewedPlan, counts_without_review
from jobs.service.records import RunRecord, RunResult
from jobs.service.runs.budget import reserve_budget
from jobs.service.runs.execute import execute_run
from jobs.service.runs.log import RunLog
from jobs.workspace.change import Change, ChangeTooLargeError, compare
from jobs.workspace.snapshot import Snapshot

_MAX_REQUIRED = 10
_NEEDS_APPROVAL = (
    "This commit comes from a fork, so no model read its plan. "
    "Someone with write permission can comment `/review` to review this commit in full."
)


def run_plan_review(context: TaskContext) -> float | None:
    try:
        return execute_run(context, _review_plans)
    except PlanLockedError:
        return 3 * context.settings.retry_seconds


def _review_plans(context: TaskContext, run: RunRecord, request: ReviewRequest, run_log: RunLog) -> RunResult:
    spec = run.plan
    assert spec
    if len(spec.required) > _MAX_REQUIRED:
        raise UsageError(f"The change touches {len(spec.required):,} plans, and the limit is {_MAX_REQUIRED}.")

    def progress(step: str) -> None:
        run_log.add_step(step)
        context.send(run.subject, RunProgress(run=run.id, step=step))

    trusted = Snapshot(request.repository, request.policy_commit)
    policy = read_policy(trusted)
    if run.is_unapproved_fork and policy.forks == "ask":
        return RunResult(failure=_NEEDS_APPROVAL, needs_approval=True)
    change = _change(request)
    references = linked_issues(run.target, context.github.settings, context.task.repo.name)
    issues, comments = read_writer_texts(context.client, int(run.subject.ref), references, context.can_write)
    sources = (Document("description", request.description), *reversed(comments))
    reservation = reserve_budget(context.lease, policy.budget_usd)
    budget, texts = Budget(reservation.dollars), (*issues, *comments)
    plan_run = _PlanRun(context, spec, change, trusted, policy, sources, texts, request.scope, budget, progress)
    try:
        plans = plan_run.review_all(reservation.notes)
    finally:
        reservation.record_spend(budget.usage().cost_usd)
    if reviews := [plan.review for plan in plans if plan.review]:
        run_log.end_with_plans(reviews)
    else:
        run_log.end_with_failure(plans[0].error)
    return RunResult(plans=plans)


def _change(request: ReviewRequest) -> Change:
    repository = request.repository
    base = repository.merge_base(request.base, request.head) or request.base
    try:
        return compare(Snapshot(repository, base), Snapshot(repository, request.head))
    except ChangeTooLargeError as error:
        raise UsageError(str(error)) from None


@dataclass(frozen=True)
class _PlanRun:
    context: TaskContext
    spec: PlanRunSpec
    change: Change
    trusted: Snapshot
    policy: Policy
    plan_sources: Sequence[Document]  # where a plan can be, outside the repository
    writer_texts: tuple[Document, ...]
    scope: str
    budget: Budget
    progress: Progress

    def review_all(self, notes: Sequence[str]) -> tuple[ReviewedPlan, ...]:
        """Two requests may turn out to mean one plan, which is then reviewed once."""
        done: dict[object, ReviewedPlan] = {}
        required = [PlanReviewRequest(path=path, status="open") for path in self.spec.required]
        for index, request in enumerate([*self.spec.requests, *required]):
            try:
                plan = self._find(request)
            except PlanError as error:
                counts = counts_without_review(request, is_missing=isinstance(error, NoPlanError))
                reviewed = ReviewedPlan(request=request, error=str(error), counts=counts)
            else:
                resolved = request.updated(path=plan.path)
                reviewed = done.get(resolved.key) or self._review(plan, resolved, notes)
            earlier = done.get(reviewed.request.key)
            if earlier is None or not earlier.counts:
                done[reviewed.request.key] = reviewed.updated(is_requested=index < len(self.spec.requests))
        return tuple(done.values())

    def _find(self, request: PlanReviewRequest) -> Plan:
        """A plan that is no longer at its path is looked for as if no path had been given: it may have moved."""
        if plan := plan_in(text for text in self.plan_sources if text.source == request.path):
            return plan
        exists = any(f"{path}/".startswith(f"{request.path}/") for path in self.change.head.entries)
        if exists or request.status == "new":
            return find_plan(self.change, self.policy.plan.paths, request.path, self.plan_sources)
        moved = find_plan(self.change, self.policy.plan.paths, None, self.plan_sources)
        if any(other.path == moved.path and other.status != "new" for other in self.spec.requests):
            raise NoPlanError  # that one was there before, and is another plan
        return moved

    def _review(self, plan: Plan, request: PlanReviewRequest, notes: Sequence[str]) -> ReviewedPlan:
        store, before = RedisCheckpoints(self.context.lease, request.focus), self.budget.usage()
        with store.locked(plan.key):
            outcome = self._outcome(plan, request.focus, store)
            checkpoint = store.digest(plan.key)
        spent = Usage.model_validate({name: value - getattr(before, name) for name, value in self.budget.usage()})
        review = outcome.review.model_copy(update={"usage": spent, "notes": (*outcome.review.notes, *notes)})
        revised = {file.path: b64encode(file.data).decode() for file in outcome.revised if plan.in_repository}
        in_diff = frozenset(
            finding.id
            for finding in review.standing_findings
            if plan.in_repository and can_comment_on(self.change, finding.path, finding.line, finding.end_line)
        )
        return ReviewedPlan(request=request, review=review, revised=revised, in_diff=in_diff, checkpoint=checkpoint)

    def _outcome(self, plan: Plan, focus: str | None, store: RedisCheckpoints) -> PlanOutcome:
        author, reply = self.spec.author, self.spec.reply
        is_comment = not plan.in_repository and plan.path != "description"
        request = PlanRequest(
            plan=plan,
            scope=self.scope,
            head=self.change.head,
            trusted=self.trusted,
            policy=self.policy,
            focus=focus,
            user_words=self.writer_texts,
            written_by_user=is_comment or (not author.is_bot and self.context.can_write(author.login)),
        )
        if reply and reply.checkpoint == store.digest(plan.key):
            with suppress(PlanError):  # the standards have changed since the question, so the review starts again
                given = PlanReply(reply.kind, reply.text, reply.by, reply.at)
                return review_plan(request, store, self.budget, progress=self.progress, reply=given)
        # Without this, any comment followed by any push would give a failed plan another chance to pass by luck.
        known = None if self.spec.fresh else stored_outcome(plan, store)
        if known and known.review.result != "inconclusive":
            return known
        return review_plan(request, store, self.budget, progress=self.progress)
