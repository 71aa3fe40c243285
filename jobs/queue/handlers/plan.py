"""A plan run: review each plan that a pull request owes. At a question it ends, and an answer starts the next."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from config.errors import UsageError
from config.policy import Policy
from jobs.api import review_plan
from jobs.context.policy import read_policy
from jobs.context.request import ReviewRequest
from jobs.contracts.plan import PlanReview
from jobs.contracts.progress import Progress
from jobs.contracts.requirements import Document
from jobs.contracts.verdict import Usage
from jobs.github.gather import linked_issues
from jobs.github.placing import takes_comment
from jobs.github.words import words_of_writers
from jobs.model.budget import Budget
from jobs.plan.document import Plan, PlanError
from jobs.plan.engine import PlanOutcome, stored_outcome
from jobs.plan.find import NoPlanError, find_plan, plan_in
from jobs.plan.request import PlanReply, PlanRequest
from jobs.queue.checkpoints import BusyError, Checkpoints
from jobs.queue.context import Work
from jobs.queue.handlers.runs import carry_out, gathered
from jobs.queue.journal import Journal
from jobs.queue.notes import Started
from jobs.queue.plans import PlanOrder, Scored, Wish, still_counts
from jobs.queue.records import Result, Run
from jobs.queue.spend import allowance_for
from jobs.workspace.change import Change, ChangeTooLargeError, compare
from jobs.workspace.snapshot import Snapshot

_MOST_REQUIRED = 10
_HELD = (
    "This commit comes from a fork, so no model read its plan. "
    "Someone with write permission can comment `/review` to review this commit in full."
)


def handle_plan(work: Work) -> float | None:
    try:
        return carry_out(work, _review_plans)
    except BusyError:
        return 3 * work.services.settings.retry_seconds


def _review_plans(work: Work, run: Run, journal: Journal) -> Result:
    order = run.plan
    assert order
    if len(order.required) > _MOST_REQUIRED:
        raise UsageError(f"The change touches {len(order.required):,} plans, and the limit is {_MOST_REQUIRED}.")

    def progress(step: str) -> None:
        journal(step)
        work.tell(run.subject, Started(run=run.id, step=step))

    with gathered(work, run) as request:
        trusted = Snapshot(request.repository, request.policy_commit)
        policy = read_policy(trusted)
        if run.outsider and policy.forks == "ask":
            return Result(failure=_HELD, held=True)
        change = _change(request)
        references = linked_issues(run.target, work.services.github, work.task.repo.name)
        issues, comments = words_of_writers(work.client, int(run.subject.ref), references, work.can_write)
        texts = (Document("description", request.description), *reversed(comments))
        allowance = allowance_for(work.claim, policy.budget_usd)
        scope, budget = request.scope, Budget(allowance.dollars)
        reader = _Reader(work, order, change, trusted, policy, texts, (*issues, *comments), scope, budget, progress)
        try:
            scores = reader.score_all(allowance.notes)
        finally:
            allowance.settle(reader.usage.cost_usd)
    if reviews := [each.review for each in scores if each.review]:
        journal.planned(reviews)
    else:
        journal.failed(scores[0].trouble)
    return Result(plans=scores)


def _change(request: ReviewRequest) -> Change:
    repository = request.repository
    base = repository.merge_base(request.base, request.head) or request.base
    try:
        return compare(Snapshot(repository, base), Snapshot(repository, request.head))
    except ChangeTooLargeError as error:
        raise UsageError(str(error)) from None


@dataclass(frozen=True)
class _Reader:
    work: Work
    order: PlanOrder
    change: Change
    trusted: Snapshot
    policy: Policy
    texts: Sequence[Document]  # where a plan may stand outside the repository
    words: Sequence[Document]
    scope: str
    budget: Budget
    progress: Progress

    @property
    def usage(self) -> Usage:
        return self.budget.usage()

    def score_all(self, notes: Sequence[str]) -> tuple[Scored, ...]:
        """Two wishes may turn out to mean one plan, which is then reviewed once."""
        scores: dict[object, Scored] = {}
        required = [Wish(path=path, last="open") for path in self.order.required]
        for at, wish in enumerate([*self.order.wishes, *required]):
            try:
                plan = self._find(wish)
            except PlanError as error:
                counts = still_counts(wish, is_gone=isinstance(error, NoPlanError))
                scored = Scored(wish=wish, trouble=str(error), counts=counts)
            else:
                found = wish.model_copy(update={"path": plan.path})
                scored = scores.get(found.subject) or self._score(plan, found, notes)
            earlier = scores.get(scored.wish.subject)
            if earlier is None or not earlier.counts:
                scores[scored.wish.subject] = scored.model_copy(update={"is_asked": at < len(self.order.wishes)})
        return tuple(scores.values())

    def _find(self, wish: Wish) -> Plan:
        """A plan that has left its place is looked for as if no path had been given: it may have moved."""
        if plan := plan_in(each for each in self.texts if each.source == wish.path):
            return plan
        is_there = any(f"{path}/".startswith(f"{wish.path}/") for path in self.change.head.entries)
        if is_there or wish.last == "new":
            return find_plan(self.change, self.policy.plan.paths, wish.path, self.texts)
        moved = find_plan(self.change, self.policy.plan.paths, None, self.texts)
        if any(each.path == moved.path and each.last != "new" for each in self.order.wishes):
            raise NoPlanError  # that one was there before, and is another plan
        return moved

    def _score(self, plan: Plan, wish: Wish, notes: Sequence[str]) -> Scored:
        store, before = Checkpoints(self.work.claim, wish.focus), self.usage
        with store.alone_with(plan.key):
            outcome = self._outcome(plan, wish, store)
            mark = store.mark(plan.key)
        spent = Usage.model_validate({name: value - getattr(before, name) for name, value in self.usage})
        review = outcome.review.model_copy(update={"usage": spent, "notes": (*outcome.review.notes, *notes)})
        revised = {file.path: b64encode(file.data).decode() for file in outcome.revised if plan.in_repository}
        in_diff = self._in_diff(review) if plan.in_repository else frozenset()
        return Scored(wish=wish, review=review, revised=revised, in_diff=in_diff, mark=mark)

    def _outcome(self, plan: Plan, wish: Wish, store: Checkpoints) -> PlanOutcome:
        author, reply = self.order.author, self.order.reply
        is_a_comment = not plan.in_repository and plan.path != "description"
        request = PlanRequest(
            plan=plan,
            scope=self.scope,
            head=self.change.head,
            trusted=self.trusted,
            policy=self.policy,
            focus=wish.focus,
            user_words=tuple(self.words),
            written_by_user=is_a_comment or (not author.is_bot and self.work.can_write(author.login)),
        )
        if reply and reply.mark == store.mark(plan.key):
            with suppress(PlanError):  # the standards have changed since the question, so the review starts again
                given = PlanReply(reply.kind, reply.text, reply.by, reply.at)
                return review_plan(request, store, self.budget, progress=self.progress, reply=given)
        # Otherwise any comment, and then any push, would buy a plan that failed another roll of the dice.
        known = None if self.order.afresh else stored_outcome(plan, store)
        if known and known.review.result != "inconclusive":
            return known
        return review_plan(request, store, self.budget, progress=self.progress)

    def _in_diff(self, review: PlanReview) -> frozenset[str]:
        findings = review.standing_findings
        return frozenset(
            each.id for each in findings if takes_comment(self.change, each.path, each.line, each.end_line)
        )
