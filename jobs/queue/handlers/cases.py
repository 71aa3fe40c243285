"""What pull requests and merge groups have in common: keeping a run going, and its view on the commit's board."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import structlog

from jobs.github.api.errors import GitHubError, RateLimitedError
from jobs.github.gather import Target
from jobs.github.views import Link, View, linker
from jobs.queue.context import Work
from jobs.queue.notes import Showing, Started
from jobs.queue.records import Case, Result, Run
from jobs.queue.standing import failure_view, is_pending
from jobs.queue.store import new_run_id

log = structlog.get_logger()

MOST_FAULTS = 4


class Keeper:
    """One turn at a case. Changes to `case` count once they are settled or saved."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.case = self._saved = work.store.load(Case, work.task) or Case()
        self._results: dict[str, Result | None] = {}
        run = self.case.run
        if run and any(isinstance(note, Started) and note.run == run.id for note in work.claim.notes):
            self.change_run(started_at=datetime.now(UTC))

    @property
    def result(self) -> Result | None:
        """Read once a turn, so that the check and the comments agree."""
        if (run := self.case.run) is None:
            return None
        if run.id not in self._results:
            self._results[run.id] = self.work.store.load(Result, run.id)
        return self._results[run.id]

    @property
    def is_pending(self) -> bool:
        return self.case.run is not None and is_pending(self.case.run, self.result)

    @property
    def link(self) -> Link:
        return linker(self.work.services.github.github_url, self.work.task.repo.name, self.case.head)

    def change(self, **changes: object) -> None:
        self.case = self.case.model_copy(update=changes)

    def change_run(self, **changes: object) -> None:
        assert self.case.run
        self.change(run=self.case.run.model_copy(update=changes))

    def begin_run(self, target: Target, *, outsider: bool = False) -> None:
        work = self.work
        deliveries = tuple(note.delivery for note in work.claim.notes if note.delivery)[-10:]
        run_id, mode = new_run_id(work.task.repo), work.policy.mode
        run = Run(
            id=run_id,
            subject=work.task,
            target=target,
            mode=mode,
            outsider=outsider,
            earlier_criteria=self.case.criteria,
            deliveries=deliveries,
        )
        self.change(run=run, head=target.head)

    def cancel_run(self, login: str) -> None:
        self.change_run(cancelled_by=login)

    def save(self) -> None:
        self.work.save(self.case)
        self._saved = self.case

    def settle(self) -> float | None:
        """Save the case, and make the agenda agree with it. Gives the seconds left until the run's deadline."""
        left = self._seconds_left()
        if left is not None and left <= 0:
            self.change_run(overdue=True)
            left = None
        old, run = self._saved.run, self.case.run
        if old and (run is None or run.id != old.id or run.is_stopped):
            self.work.services.agenda.drop(old.task)
        if run and (run != old or self.result is None):
            self.work.save(run, run.id)
        self.save()
        if run and not run.is_stopped and self.result is None:
            self.work.tell(run.task)
        if run and (old is None or old.id != run.id):
            log.info("run queued", run=run.id, head=run.target.head)
        return left

    def show(self, view: View | None, commit: str | None = None) -> None:
        """Put the view on the head's board, and take the last one off any other."""
        task = self.work.task
        commit = (commit or self.case.head) if view else None
        if self.case.shown_on != commit:
            if self.case.shown_on:
                self.work.tell(task.beside("commit", self.case.shown_on), Showing(subject=task.name, view=None))
            self.change(shown_on=commit)
            self.save()
        if view and commit:
            packed = view.model_copy(update={"subject": task.name}).model_dump_json()
            self.work.tell(task.beside("commit", commit), Showing(subject=task.name, view=packed))

    @contextmanager
    def failing_in_the_open(self, commit: str) -> Iterator[None]:
        """If the same step keeps failing, the check says so. The task is tried again, and may yet put it right."""
        try:
            yield
        except RateLimitedError:
            raise
        except Exception as error:
            if commit and self.work.claim.faults >= MOST_FAULTS:
                self.case = self._saved
                self.show(failure_view(self.work.last_policy.mode, public_reason(error)), commit)
            raise

    def _seconds_left(self) -> float | None:
        run = self.case.run
        if run is None or run.started_at is None or not self.is_pending:
            return None
        return self.work.services.settings.review_timeout - (datetime.now(UTC) - run.started_at).total_seconds()


def public_reason(error: Exception) -> str:
    """An unexpected error's text may hold anything, so it goes to the log alone."""
    if isinstance(error, GitHubError):
        return str(error)
    return f"verdictbot failed with {type(error).__name__}. Its operator will find the details in the log."
