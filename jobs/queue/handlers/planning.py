"""A pull request's side of its plan reviews: what people ask, keeping a run going, and what is shown."""

from datetime import UTC, datetime
from typing import Literal

from jobs.github.api.models import Pull
from jobs.github.commands import Command
from jobs.github.conversation import Correspondent
from jobs.github.gather import Target
from jobs.github.views import View
from jobs.queue.acts import RefusedError, in_force
from jobs.queue.handlers.cases import Keeper
from jobs.queue.notes import Person
from jobs.queue.plan_standing import inline_comments, plan_view, scores_of
from jobs.queue.plans import MOST_WISHES, PlanOrder, Replied, Scored, Wish, covers, with_wish


def scores(keeper: Keeper) -> tuple[Scored, ...]:
    return scores_of(keeper.case.plan_run, keeper.plan_result)


def asking(keeper: Keeper) -> Scored | None:
    """The review whose question is to be answered next."""
    return next((each for each in scores(keeper) if each.review and each.review.question), None)


def is_unfinished(keeper: Keeper) -> bool:
    """Whether another try could decide what the last one did not."""
    undecided = [each for each in scores(keeper) if each.counts and each.result == "inconclusive"]
    return not scores(keeper) or (bool(undecided) and asking(keeper) is None)


def ask(keeper: Keeper, pull: Pull, command: Command) -> None:
    wishes = with_wish(keeper.case.wishes, Wish(path=command.path, focus=command.text))
    if len(wishes) > MOST_WISHES:
        raise RefusedError(f"A pull request may have {MOST_WISHES} plan reviews, counting each path and focus.")
    if wishes != keeper.case.wishes or not keeper.is_running("plan_run"):
        keeper.change(wishes=wishes)
        begin(keeper, pull, afresh=True)


def reply(keeper: Keeper, pull: Pull, kind: Literal["answer", "override"], text: str, by: Person) -> None:
    if (scored := asking(keeper)) is None:
        raise RefusedError("No plan review is waiting for an answer.")
    keeper.change(reply=Replied(kind=kind, text=text, by=by.login, at=datetime.now(UTC), mark=scored.mark))
    begin(keeper, pull)


def keep_up(keeper: Keeper, pull: Pull) -> None:
    """Start a run if the head is owed a plan review that no run covers."""
    run = keeper.case.plan_run
    is_released = run and run.outsider and keeper.case.released == pull.head_sha
    if pull.is_open and not (
        run and run.plan and covers(run.plan, scores(keeper), _required(keeper)) and not is_released
    ):
        begin(keeper, pull)


def begin(keeper: Keeper, pull: Pull, *, afresh: bool = False) -> None:
    case, required = keeper.case, _required(keeper)
    if case.wishes or required:
        author = Person(login=pull.author.login, is_bot=pull.author.is_bot)
        order = PlanOrder(wishes=case.wishes, required=required, author=author, afresh=afresh, reply=case.reply)
        keeper.change(plan_run=keeper.new_run(Target.of(pull), outsider=keeper.is_outsider(pull), plan=order))


def view(keeper: Keeper) -> View | None:
    run = keeper.case.plan_run
    if run is None or run.mode == "observe":
        return None
    return plan_view(run, keeper.plan_result, in_force(keeper.case.acts, run.target, None).override)


def publish(keeper: Keeper, correspondent: Correspondent, shown: View) -> None:
    head, scored = keeper.case.head, scores(keeper)
    correspondent.summarise(f"{shown.summary.rstrip()}\n\nCommit: {head[:7]}")
    reviews = [each.review for each in scored if each.review]
    if reviews and all(each.review and not each.review.undecided for each in scored if each.counts):
        standing = {finding.id for review in reviews for finding in review.standing_findings}
        correspondent.mark_threads(standing, head)
    correspondent.post_threads(head, inline_comments(scored))


def _required(keeper: Keeper) -> tuple[str, ...]:
    """Only the review of the code knows them. While that runs again, the last answer for this head holds."""
    if keeper.result and keeper.result.verdict:
        return keeper.result.required_plans
    run = keeper.case.plan_run
    return run.plan.required if run and run.plan else ()
