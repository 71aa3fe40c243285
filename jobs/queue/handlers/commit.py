"""A commit: the only writer of its checks, so that old work cannot overwrite new, nor one pull request another."""

import structlog

from jobs.github.checks import CheckWriter, Shown
from jobs.github.views import View, worst_of
from jobs.queue.context import Work
from jobs.queue.metrics import note_rate_limit
from jobs.queue.notes import Changed, Pressed, Showing
from jobs.queue.records import Board
from jobs.queue.store import UnreadableError

log = structlog.get_logger()


def handle_commit(work: Work) -> float | None:
    board = _load_board(work)
    views, checks = dict(board.views), dict(board.checks)
    for note in work.claim.notes:
        if isinstance(note, Showing) and note.view:
            views[note.subject] = View.model_validate_json(note.view)
        elif isinstance(note, Showing):
            views.pop(note.subject, None)
        elif isinstance(note, Pressed):
            for case in {work.task.case_of(subject) for subject in (*views, *note.subjects)}:
                work.tell(case, note)
    work.save(Board(views=views, checks=checks))
    again_in = None
    for name in {*checks, *(view.name for view in views.values())}:
        wanted = [view for view in views.values() if view.name == name]
        view = worst_of(wanted) if wanted else None
        if view and name in checks and checks[name].shows(view):
            continue
        if view and view.state == "success" and _summon_unseen(work, views):
            again_in = work.services.settings.retry_seconds
        else:
            _update_check(work, name, view, views, checks)
    return again_in


def _load_board(work: Work) -> Board:
    """Nothing is lost with it that could make a check green: the pull requests that it lacks are asked first."""
    try:
        return work.store.load(Board, work.task) or Board()
    except UnreadableError:
        return Board()


def _summon_unseen(work: Work, views: dict[str, View]) -> bool:
    """Green would also count for a pull request with this head whose delivery has not come, so that one goes first."""
    if not any(subject.startswith("pull/") for subject in views):
        return False
    pulls = work.client.open_pulls_at(work.task.ref)
    unseen = [pull for pull in pulls if not pull.draft and f"pull/{pull.number}" not in views]
    for pull in unseen:
        work.tell(work.task.beside("pull", pull.number), Changed(head=pull.head_sha))
    return bool(unseen)


def _update_check(work: Work, name: str, view: View | None, views: dict[str, View], checks: dict[str, Shown]) -> None:
    summary = "The review was stopped: this commit was replaced, closed or taken out of the merge queue."
    wanted = view or View(name=name, state="cancelled", title="No longer needed", summary=summary)

    def record(shown: Shown) -> None:
        checks[name] = shown
        work.save(Board(views=views, checks=checks))
        if shown.status == "completed" and shown.shows(wanted):
            log.info("check concluded", check=name, conclusion=wanted.state, run=wanted.run)

    github = work.services.github
    writer = CheckWriter(work.client, github.app_id, work.task.ref, record, github.public_url)
    shown = writer.look_up(name, checks.get(name))
    if view or (shown and shown.status != "completed"):
        writer.show(wanted, shown)
    if limit := work.client.rate_limit:
        note_rate_limit(work.services.agenda.redis, work.task.repo.installation, limit)
