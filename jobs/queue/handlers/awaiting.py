"""Other apps' checks, for `{check: …}` entries. No worker waits for one: its webhook or a timer wakes the case."""

from jobs.queue.context import Work
from jobs.queue.handlers.cases import Keeper, soonest
from jobs.queue.notes import Changed, CheckMoved
from jobs.queue.records import Board, Case, Result
from jobs.verdict.external_checks import ReportedCheck, seconds_left

_POLL_UNITS = 30  # of `retry_seconds`, in case a delivery is lost


def handle_check(work: Work) -> None:
    """Most checks are awaited by nobody, so this asks GitHub nothing."""
    names = {note.name for note in work.claim.notes if isinstance(note, CheckMoved)}
    board = work.store.load(Board, work.task.beside("commit", work.task.ref)) or Board()
    for subject in {work.task.case_of(each) for each in board.views}:
        case = work.store.load(Case, subject)
        result = work.store.load(Result, case.run.id) if case and case.run else None
        if result and any(each.check in names for each in result.awaited):
            work.tell(subject, Changed())


def look_at_checks(keeper: Keeper) -> None:
    """GitHub is asked each time: deliveries come in any order. As for a branch rule, the newest run counts."""
    reported = {}
    for awaited in keeper.result.awaited if keeper.result else ():
        runs = keeper.work.client.check_runs(keeper.case.head, name=awaited.check)
        if run := next((each for each in runs if awaited.app.lower() in (each.app_slug, str(each.app_id))), None):
            conclusion = run.conclusion if run.status == "completed" else None
            reported[awaited.name] = ReportedCheck(conclusion=conclusion, started_at=run.started_at)
    keeper.change(reported=reported)


def next_look(keeper: Keeper) -> float | None:
    if (result := keeper.result) is None:
        return None
    since, poll = result.ended_at or keeper.now, _POLL_UNITS * keeper.work.services.settings.retry_seconds
    waits = (seconds_left(each, keeper.case.reported.get(each.name), since, keeper.now) for each in result.awaited)
    return soonest(*(min(wait, poll) for wait in waits if wait is not None))


def with_hopes(keeper: Keeper) -> Case:
    """The case as it would be if every check that has not ended were to pass. Never to be saved or shown."""
    hoped = {
        each.name: ReportedCheck(conclusion="success") for each in (keeper.result.awaited if keeper.result else ())
    }
    ended = {name: each for name, each in keeper.case.reported.items() if each.conclusion}
    return keeper.case.model_copy(update={"reported": hoped | ended})
