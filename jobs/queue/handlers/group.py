"""A merge group: the repository's commands on the combined commit, under its pull request's decisions."""

import re

from jobs.github.gather import Target
from jobs.queue.acts import carried, in_force
from jobs.queue.context import Work
from jobs.queue.handlers.cases import Keeper
from jobs.queue.notes import Dequeued, Enqueued, Note, Pressed
from jobs.queue.records import Case, Result, Run
from jobs.queue.standing import view_of
from jobs.review.request import Decisions

_QUEUE_BRANCH = re.compile(r"/pr-(\d{1,10})-[0-9a-f]+$")


def handle_group(work: Work) -> float | None:
    keeper = Keeper(work)
    with keeper.failing_in_the_open(work.task.ref):
        for note in work.claim.notes:
            _take_note(keeper, note)
        seconds_left = keeper.settle()
        run = keeper.case.run
        view = view_of(run, keeper.result, _decisions(work, run, keeper.result), keeper.link) if run else None
    keeper.show(view)
    return seconds_left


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
    elif isinstance(note, Pressed) and run and keeper.work.can_write(note.by.login):
        if note.button != "cancel":
            keeper.begin_run(run.target)
        elif keeper.is_pending:
            keeper.cancel_run(note.by.login)


def _decisions(work: Work, run: Run, combined: Result | None) -> Decisions:
    """The event lists no pull requests, but the queue's branch is named after the one that the group adds."""
    named = _QUEUE_BRANCH.search(run.target.head_ref)
    case = work.store.load(Case, work.task.beside("pull", named[1])) if named else None
    if combined is None or case is None or case.run is None:
        return Decisions()
    alone = work.store.load(Result, case.run.id)
    return carried(in_force(case.acts, case.run.target, alone), alone.verdict if alone else None, combined.verdict)
