"""A pull request: read it as it is now, obey what people asked, and bring its run, comments and check in line."""

import structlog

from jobs.contracts.verdict import ReviewVerdict
from jobs.github.api.errors import ForbiddenError, NotFoundError, UnprocessableError
from jobs.github.api.models import Pull
from jobs.github.conversation import Conversation, Correspondent
from jobs.github.gather import MOST_ISSUES, Target, linked_issues
from jobs.github.views import MOST_BYTES, View
from jobs.queue.acts import in_force
from jobs.queue.context import Work
from jobs.queue.following import follow, promised
from jobs.queue.handlers.cases import Keeper
from jobs.queue.handlers.orders import Orders, begin_review
from jobs.queue.notes import Changed, IssueEdited, Started
from jobs.queue.standing import decided, retry_note, view_of
from jobs.report.markdown import render

log = structlog.get_logger()


def handle_pull(work: Work) -> float | None:
    keeper, notes = Keeper(work), work.claim.notes
    only_started = bool(notes) and all(isinstance(note, Started) for note in notes) and keeper.is_pending
    pushes = [note.head for note in notes if isinstance(note, Changed) and note.head]
    with keeper.failing_in_the_open(pushes[-1] if pushes else keeper.case.head):
        pull = None if only_started else _catch_up(keeper)
        seconds_left = keeper.settle()
        view, verdict = _standing(keeper)
        if verdict:
            keeper.change(criteria=promised(keeper.case.criteria, verdict))
            keeper.save()
    try:
        if pull:
            _converse(keeper, pull, view, verdict)
    finally:
        keeper.show(view)
    return seconds_left


def _catch_up(keeper: Keeper) -> Pull:
    work, before = keeper.work, keeper.case
    pull = work.client.pull(int(work.task.ref))
    keeper.case = follow(before, pull, work.claim.notes)
    references = linked_issues(Target.of(pull), work.services.github, work.task.repo.name)[:MOST_ISSUES]
    issues = {f"{each.repository}#{each.number}".lower() for each in references}
    for issue in issues:
        work.store.link_issue(issue, work.task)
    if any(isinstance(note, IssueEdited) and note.issue.lower() in issues for note in work.claim.notes):
        keeper.change(run=None)
    if keeper.case.run is None and pull.is_open and not pull.draft:
        begin_review(keeper, pull)
    Orders(keeper, pull, before).obey_all()
    return pull


def _standing(keeper: Keeper) -> tuple[View | None, ReviewVerdict | None]:
    if (run := keeper.case.run) is None:
        return None, None
    decisions = in_force(keeper.case.acts, run.target, keeper.result)
    return view_of(run, keeper.result, decisions, keeper.link), decided(run, keeper.result, decisions)


def _converse(keeper: Keeper, pull: Pull, view: View | None, verdict: ReviewVerdict | None) -> None:
    work, run, result = keeper.work, keeper.case.run, keeper.result

    def record(conversation: Conversation) -> None:
        keeper.change(conversation=conversation)
        keeper.save()

    state = keeper.case.conversation
    if verdict and result:
        state = state.model_copy(update={"rounds": state.rounds.after(verdict, result.placing.blobs)})
    services = work.services
    correspondent = Correspondent(work.client, pull, state, record, services.github.app_id, lambda: services.login)
    correspondent.give_answers()
    if run is None or run.mode == "observe" or view is None or not view.is_concluded:
        return
    try:
        if verdict and result:
            footer = retry_note(result, verdict) + state.rounds.tally(verdict)
            limit = MOST_BYTES - len(footer.encode())
            correspondent.summarise(render(verdict, limit=limit, link=keeper.link, pull_request=True) + footer)
            correspondent.update_threads(verdict)
            correspondent.open_threads(verdict, result.placing.in_diff)
        elif state.summary_id or not run.cancelled_by:
            correspondent.summarise(f"{view.summary}\n\nCommit: {run.target.head[:7]}")
    except (ForbiddenError, NotFoundError, UnprocessableError) as error:
        log.warning("GitHub refused a comment; the check has the verdict", error=str(error))
