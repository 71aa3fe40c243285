"""A merge group: the repository's commands on the combined commit, under its pull request's decisions."""

from jobs.github.gather import Target
from jobs.github.views import View
from jobs.queue.context import Work
from jobs.queue.decisions import decisions_on
from jobs.queue.handlers.awaiting import look_at_checks, next_look, with_hopes
from jobs.queue.handlers.cases import Keeper, soonest
from jobs.queue.notes import Dequeued, Enqueued, Note, Pressed
from jobs.queue.outcome import outcome_of
from jobs.queue.records import Run
from jobs.queue.standing import view_of, waiting_view
from jobs.verdict.external_checks import WAITING


def handle_group(work: Work) -> float | None:
    keeper = Keeper(work)
    with keeper.failing_in_the_open():
        for note in work.claim.notes:
            _take_note(keeper, note)
        look_at_checks(keeper)
        seconds_left = keeper.settle()
        view = _view(keeper, keeper.case.run) if keeper.case.run else None
    keeper.show(view)
    return soonest(seconds_left, next_look(keeper))


def _view(keeper: Keeper, run: Run) -> View:
    """An override is carried only once the awaited checks have passed. To fail before that would end the group."""
    store, outcome = keeper.work.store, keeper.outcome
    decisions = decisions_on(store, run, outcome)
    verdict = outcome.verdict if outcome else None
    if verdict and not decisions.override and any(each.code == WAITING for each in verdict.undecided):
        hoped = outcome_of(with_hopes(keeper), keeper.result, None, keeper.now)
        if decisions_on(store, run, hoped).override:
            return waiting_view(run, verdict)
    return view_of(run, outcome, decisions, keeper.link)


def _take_note(keeper: Keeper, note: Note) -> None:
    run = keeper.case.run
    if isinstance(note, Dequeued):
        keeper.change(run=None)
    elif isinstance(note, Enqueued) and run is None:
        target = Target(
            head=keeper.work.task.ref,
            head_ref=note.branch,
            base=note.base,
            base_branch=note.base_branch,
            default_branch=note.default_branch,
        )
        keeper.begin_run(target)
    elif isinstance(note, Pressed) and run and keeper.is_first(f"press/{note.delivery}"):
        if not keeper.work.can_write(note.by.login):
            return
        if note.button != "cancel":
            keeper.begin_run(run.target)
        elif keeper.is_running():
            keeper.cancel_run(note.by.login)
