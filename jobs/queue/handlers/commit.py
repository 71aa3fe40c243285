"""A commit: the only writer of its checks, so that old work cannot overwrite new, nor one pull request another."""

import structlog

from jobs.github.checks import CheckWriter, Shown
from jobs.github.views import View, worst_of
from jobs.queue.context import Work
from jobs.queue.notes import Pressed, Showing
from jobs.queue.records import Board

log = structlog.get_logger()


def handle_commit(work: Work) -> None:
    board = work.store.load(Board, work.task) or Board()
    views, checks = dict(board.views), dict(board.checks)
    for note in work.claim.notes:
        if isinstance(note, Showing) and note.view:
            views[note.subject] = View.model_validate_json(note.view)
        elif isinstance(note, Showing):
            views.pop(note.subject, None)
        elif isinstance(note, Pressed):
            for subject in {*views, *note.subjects}:
                kind, _, ref = subject.partition("/")
                work.tell(work.task.beside("group" if kind == "group" else "pull", ref), note)
    work.save(Board(views=views, checks=checks))
    for name in {*checks, *(view.name for view in views.values())}:
        _update_check(work, name, views, checks)


def _update_check(work: Work, name: str, views: dict[str, View], checks: dict[str, Shown]) -> None:
    def record(shown: Shown) -> None:
        checks[name] = shown
        work.save(Board(views=views, checks=checks))
        if shown.status == "completed" and not shown.unsure:
            log.info("check concluded", check=name, conclusion=view.state, run=view.run)

    writer = CheckWriter(work.client, work.services.github.app_id, work.task.ref, record)
    shown = checks.get(name)
    if wanted := [view for view in views.values() if view.name == name]:
        view = worst_of(wanted)
    elif (shown := writer.look_up(name, shown)) and shown.status != "completed":
        summary = "The review was stopped: this commit was replaced, closed or taken out of the merge queue."
        view = View(name=name, state="cancelled", title="No longer needed", summary=summary)
    else:
        return
    writer.show(view, shown)
