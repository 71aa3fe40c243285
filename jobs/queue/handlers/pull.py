"""A pull request: read it as it is now, obey what people asked, and bring its runs, comments and checks in line."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from jobs.contracts.verdict import ReviewVerdict
from jobs.github.api.errors import UnavailableError
from jobs.github.api.models import Pull
from jobs.github.conversation import REFUSALS, Conversation, Correspondent
from jobs.github.gather import MOST_ISSUES, Target, linked_issues
from jobs.github.views import MOST_BYTES, View
from jobs.queue.acts import in_force
from jobs.queue.context import Work
from jobs.queue.following import follow, lags, promised
from jobs.queue.handlers import applying, planning
from jobs.queue.handlers.awaiting import look_at_checks, next_look
from jobs.queue.handlers.cases import MOST_FAULTS, Keeper, soonest
from jobs.queue.handlers.orders import Orders, begin_review
from jobs.queue.notes import IssueEdited, Note, Started
from jobs.queue.standing import decided, footer_of, view_of
from jobs.report.markdown import summary_comment

log = structlog.get_logger()


def handle_pull(work: Work) -> float | None:
    keeper, notes = Keeper(work), work.claim.notes
    only_progress = bool(notes) and all(_is_progress(keeper, note) for note in notes)
    with keeper.failing_in_the_open():
        pull = None if only_progress else _catch_up(keeper)
        seconds_left = keeper.settle()
        (view, verdict), plan_view = _standing(keeper), planning.view(keeper)
        if verdict:
            keeper.change(criteria=promised(keeper.case.criteria, verdict))
            keeper.save()
    try:
        if pull:
            applying.finish(keeper, pull)
            _converse(keeper, pull, view, verdict)
        if pull and plan_view and plan_view.is_concluded:
            with _unless_refused():
                state = keeper.case.plan_conversation
                planning.publish(keeper, _correspondent(keeper, pull, state, topic="plan-"), plan_view)
    finally:
        keeper.show(view)
        keeper.show_plan(plan_view)
    return soonest(seconds_left, next_look(keeper))


def _is_progress(keeper: Keeper, note: Note) -> bool:
    """Such a note is no reason to read the pull request again."""
    slot = keeper.slot_of(note.run) if isinstance(note, Started) else None
    return slot is not None and keeper.is_running(slot)


def _catch_up(keeper: Keeper) -> Pull:
    work, before = keeper.work, keeper.case
    pull = work.client.pull(int(work.task.ref))
    if lags(pull, work.claim.notes) and work.claim.faults < MOST_FAULTS:
        raise UnavailableError("GitHub's answer about the pull request is older than its delivery")
    keeper.case = follow(before, pull, work.claim.notes)
    references = linked_issues(Target.of(pull), work.services.github, work.task.repo.name)[:MOST_ISSUES]
    issues = {f"{each.repository}#{each.number}".lower() for each in references}
    for issue in issues:
        work.store.link_issue(issue, work.task)
    for note in work.claim.notes:
        if isinstance(note, IssueEdited) and note.issue.lower() in issues and keeper.is_first(f"edit/{note.delivery}"):
            keeper.change(run=None)
    if keeper.case.run is None and pull.is_open and not pull.draft:
        begin_review(keeper, pull)
    look_at_checks(keeper)
    Orders(keeper, pull, before).obey_all()
    planning.keep_up(keeper, pull)
    return pull


def _standing(keeper: Keeper) -> tuple[View | None, ReviewVerdict | None]:
    if (run := keeper.case.run) is None:
        return None, None
    outcome = keeper.outcome
    decisions = in_force(keeper.case.acts, run.target, outcome)
    return view_of(run, outcome, decisions, keeper.link), decided(run, outcome, decisions)


def _converse(keeper: Keeper, pull: Pull, view: View | None, verdict: ReviewVerdict | None) -> None:
    run, result, state = keeper.case.run, keeper.result, keeper.case.conversation
    if verdict and result and view and view.is_concluded:
        state = state.model_copy(update={"rounds": state.rounds.after(verdict, result.placing.blobs)})
    correspondent = _correspondent(keeper, pull, state)
    correspondent.give_answers()
    if run is None or run.mode == "observe" or view is None or not view.is_concluded:
        return
    with _unless_refused():
        if verdict and result:
            footer = footer_of(result, verdict) + state.rounds.tally(verdict)
            limit = MOST_BYTES - len(footer.encode())
            correspondent.summarise(summary_comment(verdict, limit=limit, link=keeper.link) + footer)
            correspondent.update_threads(verdict)
            correspondent.open_threads(verdict, result.placing.in_diff)
        elif state.summary_id or not run.cancelled_by:
            correspondent.summarise(f"{view.summary}\n\nCommit: {run.target.head[:7]}")


def _correspondent(keeper: Keeper, pull: Pull, state: Conversation, topic: str = "") -> Correspondent:
    def record(conversation: Conversation) -> None:
        keeper.change(**{"plan_conversation" if topic else "conversation": conversation})
        keeper.save()

    work = keeper.work
    return Correspondent(
        work.client, pull, state, record, work.services.github.app_id, lambda: work.services.login, topic
    )


@contextmanager
def _unless_refused() -> Iterator[None]:
    try:
        yield
    except REFUSALS as error:
        log.warning("GitHub refused a comment; the check has the verdict", error=str(error))
