"""What a run did and when, for its page and the metrics. A failure to write it never fails the run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import structlog
from pydantic import AwareDatetime
from redis import RedisError

from jobs.contracts.plan import PlanReview
from jobs.contracts.verdict import ReviewVerdict, Usage
from jobs.queue.store import Record, record_key
from jobs.queue.task_queue import TaskQueue
from jobs.queue.tasks import Task, Versioned
from jobs.service.plans.requests import worst_result
from jobs.service.records import RunRecord
from jobs.service.runs.metrics import RunKind, count_run

log = structlog.get_logger()

MAX_STEPS = 500
MAX_OUTPUT_CHARACTERS = 2_000_000  # of all a run's commands together
_MAX_STEP_CHARACTERS = 300


class ProgressStep(Versioned):
    at: AwareDatetime
    text: str


class RunAttempt(Record):
    """The latest attempt at a run. What it found is in the run's `RunResult`."""

    key_suffix = "entry"

    kind: RunKind
    subject: Task
    head: str
    started_at: AwareDatetime
    ended_at: AwareDatetime | None = None
    failure: str = ""
    logs: tuple[str, ...] = ()  # the output of the verdict's setup commands, then of its verification commands


class RunLog:
    """Creating one starts a new attempt, and replaces the log of an earlier one."""

    def __init__(self, queue: TaskQueue, run: RunRecord) -> None:
        self._redis, self._expiry, self._run_id = queue.redis, queue.settings.run_page_seconds, run.id
        kind: RunKind = "plan" if run.plan else "review"
        self._attempt = RunAttempt(kind=kind, subject=run.subject, head=run.target.head, started_at=datetime.now(UTC))
        with _best_effort():
            self._redis.delete(_steps_key(run.id))
            self._save(self._attempt)

    def add_step(self, step: str) -> None:
        """The engine's `progress`. Any thread may call it."""
        log.debug("progress", step=step)
        text, key = _encodable(step[:_MAX_STEP_CHARACTERS]), _steps_key(self._run_id)
        with _best_effort(), self._redis.pipeline() as pipeline:
            pipeline.rpush(key, ProgressStep(at=datetime.now(UTC), text=text).model_dump_json())
            pipeline.ltrim(key, -MAX_STEPS, -1)
            pipeline.expire(key, self._expiry)
            pipeline.execute()

    def end_with_verdict(self, verdict: ReviewVerdict) -> None:
        logs = [_encodable(run.log or run.tail) for run in (*verdict.setup, *verdict.verification)]
        self._end(verdict.verdict, verdict.usage, logs=truncate_logs(logs, MAX_OUTPUT_CHARACTERS))

    def end_with_plans(self, reviews: Sequence[PlanReview]) -> None:
        self._end(worst_result(review.result for review in reviews), total_usage(reviews))

    def end_with_failure(self, reason: str) -> None:
        """`reason` is shown to whoever has the run's link."""
        self._end("error", Usage(), failure=_encodable(reason))

    def _end(self, outcome: str, usage: Usage, **changes: object) -> None:
        now = datetime.now(UTC)
        with _best_effort():
            count_run(self._redis, self._attempt.kind, outcome, (now - self._attempt.started_at).total_seconds(), usage)
            self._save(self._attempt.updated(ended_at=now, **changes))

    def _save(self, attempt: RunAttempt) -> None:
        self._redis.set(record_key(self._run_id, attempt.key_suffix), attempt.packed(), ex=self._expiry)


def load_steps(queue: TaskQueue, run_id: str) -> list[ProgressStep]:
    return [ProgressStep.model_validate_json(step) for step in queue.redis.lrange(_steps_key(run_id), 0, -1)]


def total_usage(reviews: Sequence[PlanReview]) -> Usage:
    return Usage(
        input_tokens=sum(review.usage.input_tokens for review in reviews),
        output_tokens=sum(review.usage.output_tokens for review in reviews),
        cost_usd=sum(review.usage.cost_usd for review in reviews),
    )


def truncate_logs(logs: Sequence[str], limit: int) -> tuple[str, ...]:
    """Short logs stay whole. Long ones share the rest of the limit, and each loses its middle."""
    truncated = list(logs)
    for done, index in enumerate(sorted(range(len(logs)), key=lambda index: len(logs[index]))):
        text, share = logs[index], limit // (len(logs) - done)
        if len(text) > share:
            start, end = text[: share // 4], text[len(text) - (share - share // 4) :]
            truncated[index] = f"{start}\n[{len(text) - share:,} characters left out]\n{end}"
        limit -= min(len(text), share)
    return tuple(truncated)


def _steps_key(run_id: str) -> str:
    return record_key(run_id, "steps")


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


@contextmanager
def _best_effort() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        log.warning("journal not kept", reason=type(error).__name__)
