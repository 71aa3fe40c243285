"""What a run did and when, for its page and the metrics. Keeping it never fails a run.

journal = Journal.begin(work.services.agenda, "review", run.id, run.subject, run.target.head)
verdict = pipeline.review(request, progress=journal)
journal.reviewed(verdict)  # or journal.planned(reviews), or journal.failed(reason)
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import structlog
from pydantic import AwareDatetime
from redis import RedisError

from jobs.contracts.plan import PlanReview
from jobs.contracts.verdict import ReviewVerdict, Usage
from jobs.queue.agenda import Agenda
from jobs.queue.metrics import RunKind, count_run
from jobs.queue.plans import worst
from jobs.queue.store import DAY_SECONDS, Store, key_of, pack, record_key
from jobs.queue.tasks import Stored, Task

log = structlog.get_logger()

MOST_STEPS = 500
MOST_LOG_CHARACTERS = 2_000_000  # of all a run's commands together
_STEP_CHARACTERS = 300


class Step(Stored):
    at: AwareDatetime
    text: str


class Entry(Stored):
    """One attempt at a run. What it found is in its `Result`."""

    kind: RunKind
    subject: Task
    head: str
    started_at: AwareDatetime
    ended_at: AwareDatetime | None = None
    failure: str = ""
    logs: tuple[str, ...] = ()  # of the verdict's set-up, then of its verification


@dataclass(frozen=True)
class Journal:
    agenda: Agenda
    run: str
    entry: Entry

    @classmethod
    def begin(cls, agenda: Agenda, kind: RunKind, run: str, subject: Task, head: str) -> Self:
        """Replaces what an earlier attempt left. `subject` is the pull request's or merge group's task."""
        journal = cls(agenda, run, Entry(kind=kind, subject=subject, head=head, started_at=datetime.now(UTC)))
        with _best_effort():
            agenda.redis.delete(record_key(run, "steps"))
            journal._save(journal.entry)
        return journal

    def __call__(self, step: str) -> None:
        """The engine's `progress`. Any thread may call it."""
        log.debug("progress", step=step)
        text = _encodable(step[:_STEP_CHARACTERS])
        key = record_key(self.run, "steps")
        with _best_effort(), self.agenda.redis.pipeline() as steps:
            steps.rpush(key, Step(at=datetime.now(UTC), text=text).model_dump_json())
            steps.ltrim(key, -MOST_STEPS, -1)
            steps.expire(key, self._lifetime)
            steps.execute()

    def reviewed(self, verdict: ReviewVerdict) -> None:
        logs = [_encodable(run.log or run.tail) for run in (*verdict.setup, *verdict.verification)]
        self._end(verdict.verdict, verdict.usage, logs=fit(logs, MOST_LOG_CHARACTERS))

    def planned(self, reviews: Sequence[PlanReview]) -> None:
        self._end(worst(review.result for review in reviews), total_usage(reviews))

    def failed(self, reason: str) -> None:
        """`reason` is shown to whoever has the run's link."""
        self._end("error", Usage(), failure=_encodable(reason))

    def _end(self, outcome: str, usage: Usage, **facts: object) -> None:
        now = datetime.now(UTC)
        with _best_effort():
            count_run(self.agenda.redis, self.entry.kind, outcome, (now - self.entry.started_at).total_seconds(), usage)
            self._save(self.entry.model_copy(update={"ended_at": now, **facts}))

    def _save(self, entry: Entry) -> None:
        self.agenda.redis.set(key_of(Entry, self.run), pack(entry), ex=self._lifetime)

    @property
    def _lifetime(self) -> int:
        settings = self.agenda.settings
        return min(settings.run_page_days, settings.retention_days) * DAY_SECONDS


def read(agenda: Agenda, run: str) -> tuple[Entry | None, list[Step]]:
    entry = Store(agenda.redis, agenda.settings.retention_days).load(Entry, run)
    return entry, [Step.model_validate_json(each) for each in agenda.redis.lrange(record_key(run, "steps"), 0, -1)]


def total_usage(reviews: Sequence[PlanReview]) -> Usage:
    return Usage(
        input_tokens=sum(review.usage.input_tokens for review in reviews),
        output_tokens=sum(review.usage.output_tokens for review in reviews),
        cost_usd=sum(review.usage.cost_usd for review in reviews),
    )


def fit(logs: Sequence[str], room: int) -> tuple[str, ...]:
    """Short logs stay whole, and long ones share the rest. Each loses its middle."""
    fitted = list(logs)
    for done, index in enumerate(sorted(range(len(logs)), key=lambda each: len(logs[each]))):
        text, share = logs[index], room // (len(logs) - done)
        if len(text) > share:
            start, end = text[: share // 4], text[len(text) - (share - share // 4) :]
            fitted[index] = f"{start}\n[{len(text) - share:,} characters left out]\n{end}"
        room -= min(len(text), share)
    return tuple(fitted)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


@contextmanager
def _best_effort() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        log.warning("journal not kept", reason=type(error).__name__)
