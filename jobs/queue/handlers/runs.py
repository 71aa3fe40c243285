"""What code reviews and plan reviews have in common. A run writes nothing to GitHub, so it is safe to kill."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta

import structlog

from config.errors import UsageError
from jobs.context.request import ReviewRequest
from jobs.contracts.findings import Undecided
from jobs.github.api.errors import RateLimitedError
from jobs.github.gather import gather, tokens_within
from jobs.queue.checkpoints import BusyError
from jobs.queue.context import Work
from jobs.queue.handlers.cases import MOST_FAULTS
from jobs.queue.journal import Journal
from jobs.queue.metrics import RunKind
from jobs.queue.notes import Changed, Started
from jobs.queue.reasons import public_reason
from jobs.queue.records import Result, Run

log = structlog.get_logger()

Engine = Callable[[Work, Run, Journal], Result]

# Pauses before the model is tried again, in units of `retry_seconds`. The check waits through the first two.
_PAUSES = (1, 3, 12, 60, 180)
_PATIENT_TRIES = 2


def carry_out(work: Work, engine: Engine) -> float | None:
    run = work.store.load(Run, work.task.ref)
    if run is None or run.is_stopped:
        return None
    structlog.contextvars.bind_contextvars(run=run.id, subject=run.subject.name, deliveries=run.deliveries)
    result = work.store.load(Result, run.id)
    if result is None or (result.retry_at and result.retry_at <= datetime.now(UTC)):
        kind: RunKind = "plan" if run.plan else "review"
        journal = Journal.begin(work.services.agenda, kind, run.id, run.subject, run.target.head)
        result = _with_retry(_attempt(work, run, journal, engine), result, work.services.settings.retry_seconds)
        if result.failure:
            journal.failed(result.failure)
        work.save(result.model_copy(update={"ended_at": datetime.now(UTC)}), run.id)
        log.info("run ended", verdict=result.verdict and result.verdict.verdict, failure=result.failure or None)
    work.tell(run.subject, Changed())
    return max((result.retry_at - datetime.now(UTC)).total_seconds(), 0) if result.retry_at else None


def gathered(work: Work, run: Run) -> AbstractContextManager[ReviewRequest]:
    services, repo = work.services, work.task.repo
    token_for = tokens_within(services.app, repo.installation, repo.name)
    return gather(run.target, work.client, services.github, services.settings.data_dir, repo.id, token_for)


def _attempt(work: Work, run: Run, journal: Journal, engine: Engine) -> Result:
    if work.claim.faults > MOST_FAULTS:
        return Result(failure=f"The worker died {work.claim.faults} times during this review. It may lack memory.")
    work.tell(run.subject, Started(run=run.id))
    log.info("run started")
    data_dir = work.services.settings.data_dir
    try:
        return engine(work, run, journal)
    except UsageError as error:
        return Result(failure=public_reason(error, data_dir))
    except (RateLimitedError, BusyError):
        raise
    except Exception as error:
        if work.claim.faults < MOST_FAULTS:
            work.tell(run.subject, Changed())  # the head may have moved, with its delivery still on the way
            raise
        log.exception("run failed")
        return Result(failure=public_reason(error, data_dir))


def _with_retry(result: Result, last: Result | None, unit: float) -> Result:
    """A model that was only unavailable is tried again, unless the result stands without it."""
    tries = last.tries + 1 if last else 1
    if not any(each.code == "model-unavailable" for each in _open_gaps(result)):
        return result
    retry_at = datetime.now(UTC) + timedelta(seconds=unit * _PAUSES[tries - 1]) if tries <= len(_PAUSES) else None
    return result.model_copy(update={"tries": tries, "retry_at": retry_at, "provisional": tries <= _PATIENT_TRIES})


def _open_gaps(result: Result) -> list[Undecided]:
    if result.verdict:
        return list(result.verdict.undecided) if result.verdict.verdict == "inconclusive" else []
    reviews = (each.review for each in result.plans if each.review and each.result == "inconclusive")
    return [gap for review in reviews if not review.question for gap in review.undecided]
