"""What pull requests and merge groups have in common: keeping a run going, and its view on the commit's board."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Literal

import structlog

from jobs.github.api.errors import RateLimitedError
from jobs.github.api.models import Pull
from jobs.github.conversation import Answer
from jobs.github.gather import Target
from jobs.github.views import Link, View, linker
from jobs.queue.context import Work
from jobs.queue.notes import Changed, Showing, Started
from jobs.queue.outcome import outcome_of
from jobs.queue.plans import PlanOrder, wishes_after
from jobs.queue.reasons import public_reason
from jobs.queue.records import Case, Result, Run
from jobs.queue.standing import failure_view, is_pending
from jobs.queue.store import UnreadableError, new_run_id

log = structlog.get_logger()

MOST_FAULTS = 4

_REMEMBERED = 200

# The fields of a case that hold a run.
Slot = Literal["run", "plan_run"]
SLOTS: tuple[Slot, ...] = ("run", "plan_run")


class Keeper:
    """One turn at a case. Changes to `case` count once they are settled or saved."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.now = datetime.now(UTC)
        self.case = self._saved = _load_case(work)
        self._results: dict[str, Result | None] = {}
        for note in work.claim.notes:
            if isinstance(note, Started) and (slot := self.slot_of(note.run)):
                self._change_run(slot, step=note.step, **({} if note.step else {"started_at": self.now}))
        # What later commits inherit is taken over first: this turn may find that the head has moved.
        if self.result and self.result.verdict:
            self.change(iterations=self.result.team.iterations)
        if self.plan_result and self.plan_result.plans:
            self.change(wishes=wishes_after(self.plan_result.plans))

    @property
    def result(self) -> Result | None:
        return self._result_of(self.case.run)

    @property
    def plan_result(self) -> Result | None:
        return self._result_of(self.case.plan_run)

    @property
    def outcome(self) -> Result | None:
        """The result to show and to decide on."""
        return outcome_of(self.case, self.result, self.plan_result, self.now)

    @property
    def link(self) -> Link:
        return linker(self.work.services.github.github_url, self.work.task.repo.name, self.case.head)

    def slot_of(self, run_id: str) -> Slot | None:
        return next((slot for slot in SLOTS if (run := _run_in(self.case, slot)) and run.id == run_id), None)

    def is_running(self, slot: Slot = "run") -> bool:
        run = _run_in(self.case, slot)
        return run is not None and is_pending(run, self._result_of(run))

    def is_outsider(self, pull: Pull) -> bool:
        """The fork's owner counts too: anyone can open a pull request from a branch that someone else pushes to."""
        if not pull.is_fork or self.case.released == pull.head_sha:
            return False
        owner = (pull.head_repository or "").partition("/")[0]
        return not all(map(self.work.can_write, dict.fromkeys((pull.author.login, owner))))

    def is_first(self, name: str) -> bool:
        """For what must count once, though a turn that fails is given the same notes again."""
        obeyed = self.case.obeyed
        if name not in obeyed:
            self.change(obeyed=(*obeyed, name)[-_REMEMBERED:])
        return name not in obeyed

    def change(self, **changes: object) -> None:
        self.case = self.case.model_copy(update=changes)

    def answer(self, answer: Answer) -> None:
        if self.work.policy.mode != "observe":
            conversation = self.case.conversation
            self.change(conversation=conversation.model_copy(update={"answers": (*conversation.answers, answer)}))

    def new_run(self, target: Target, *, outsider: bool = False, plan: PlanOrder | None = None) -> Run:
        work = self.work
        return Run(
            id=new_run_id(work.task.repo),
            subject=work.task,
            target=target,
            mode=work.policy.mode,
            outsider=outsider,
            earlier_criteria=self.case.criteria,
            iterations=self.case.iterations,
            plan=plan,
            deliveries=tuple(note.delivery for note in work.claim.notes if note.delivery)[-10:],
        )

    def begin_run(self, target: Target, *, outsider: bool = False) -> None:
        self.change(run=self.new_run(target, outsider=outsider), head=target.head, reported={})

    def cancel_run(self, login: str, slot: Slot = "run") -> None:
        self._change_run(slot, cancelled_by=login)

    def save(self) -> None:
        self.work.save(self.case)
        self._saved = self.case

    def settle(self) -> float | None:
        """Save the case, and make the agenda agree with it. Gives the seconds left until a run's deadline."""
        left = soonest(*map(self._enforce_deadline, SLOTS))
        pairs = [(_run_in(self._saved, slot), _run_in(self.case, slot)) for slot in SLOTS]
        for old, run in pairs:
            if old and (run is None or run.id != old.id or run.is_stopped):
                self.work.services.agenda.drop(old.task)
            if run and (run != old or self._result_of(run) is None):
                self.work.save(run, run.id)
            elif run:  # as long as the case that names it
                self.work.store.prolong(run.id, Run, Result)
        self.save()
        for old, run in pairs:
            if run and is_pending(run, self._result_of(run)):
                self.work.tell(run.task)
            if run and (old is None or old.id != run.id):
                log.info("plan queued" if run.plan else "run queued", run=run.id, head=run.target.head)
        return left

    def show(self, view: View | None, commit: str | None = None) -> None:
        self._show(self.work.task.name, "shown_on", view, commit or self.case.head)

    def show_plan(self, view: View | None) -> None:
        self._show(f"plan/{self.work.task.ref}", "plan_shown_on", view, self.case.head)

    @contextmanager
    def failing_in_the_open(self) -> Iterator[None]:
        """If the same step keeps failing, the check says so. The task is tried again, and may yet put it right."""
        try:
            yield
        except RateLimitedError:
            raise
        except Exception as error:
            commit = _announced_head(self.work) or self._saved.head
            if commit and self.work.claim.faults >= MOST_FAULTS:
                self.case = self._saved
                self.show(_failure(self.work, error), commit)
            raise

    def _show(self, subject: str, field: str, view: View | None, commit: str) -> None:
        """Put the view on the commit's board, and take the last one off any other."""
        last, now = getattr(self.case, field), commit if view else None
        if last != now:
            if last:
                _put_on_board(self.work, last, subject, None)
            self.change(**{field: now})
            self.save()
        if view and commit:
            _put_on_board(self.work, commit, subject, view)

    def _result_of(self, run: Run | None) -> Result | None:
        """Read once a turn, so that the checks and the comments agree."""
        if run and run.id not in self._results:
            try:
                self._results[run.id] = self.work.store.load(Result, run.id)
            except UnreadableError as error:
                self._results[run.id] = Result(failure=str(error))
        return self._results[run.id] if run else None

    def _change_run(self, slot: Slot, **changes: object) -> None:
        run = _run_in(self.case, slot)
        assert run
        self.change(**{slot: run.model_copy(update=changes)})

    def _enforce_deadline(self, slot: Slot) -> float | None:
        run = _run_in(self.case, slot)
        if run is None or run.started_at is None or not self.is_running(slot):
            return None
        left = self.work.services.settings.review_timeout - (self.now - run.started_at).total_seconds()
        if left <= 0:
            self._change_run(slot, overdue=True)
        return left if left > 0 else None


def soonest(*seconds: float | None) -> float | None:
    return min((each for each in seconds if each is not None), default=None)


def _run_in(case: Case, slot: Slot) -> Run | None:
    return case.run if slot == "run" else case.plan_run


def _load_case(work: Work) -> Case:
    """One that cannot be read is not replaced, as it may hold duties: a worker of another version may yet read it."""
    try:
        return work.store.load(Case, work.task) or Case()
    except UnreadableError as error:
        if (commit := _announced_head(work)) and work.claim.faults >= MOST_FAULTS:
            _put_on_board(work, commit, work.task.name, _failure(work, error))
        raise


def _announced_head(work: Work) -> str | None:
    """The commit as far as the task and its notes tell. Deliveries come in any order, so GitHub's clock decides."""
    if work.task.kind == "group":
        return work.task.ref
    pushes = [note for note in work.claim.notes if isinstance(note, Changed) and note.head]
    return sorted(pushes, key=lambda note: note.at.timestamp() if note.at else 0)[-1].head if pushes else None


def _failure(work: Work, error: Exception) -> View:
    return failure_view(work.last_policy.mode, public_reason(error, work.services.settings.data_dir))


def _put_on_board(work: Work, commit: str, subject: str, view: View | None) -> None:
    packed = view.model_copy(update={"subject": subject}).model_dump_json() if view else None
    work.tell(work.task.beside("commit", commit), Showing(subject=subject, view=packed))
