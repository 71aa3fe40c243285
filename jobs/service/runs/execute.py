"""Executes a run, stores its result, and schedules retries. A run writes nothing to GitHub, so it is safe to kill."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import structlog

from config.errors import UsageError
from jobs.context.request import ReviewRequest
from jobs.contracts.findings import Undecided
from jobs.github.api.errors import RateLimitedError
from jobs.github.fetch import fetch_review_request, same_account_tokens
from jobs.service.context import MAX_FAILURES, TaskContext
from jobs.service.messages import Refresh, RunProgress
from jobs.service.plans.checkpoints import PlanLockedError
from jobs.service.records import RunRecord, RunResult
from jobs.service.redaction import public_error_message
from jobs.service.runs.log import RunLog

log = structlog.get_logger()

ReviewFunction = Callable[[TaskContext, RunRecord, ReviewRequest, RunLog], RunResult]

# Pauses before the model is tried again, in units of `retry_seconds`.
_RETRY_PAUSES = (1, 3, 12, 60, 180)
_PROVISIONAL_TRIES = 2  # the check stays in progress after this many


def execute_run(context: TaskContext, review: ReviewFunction) -> float | None:
    """Returns the seconds until the next try, if there is to be one."""
    run = context.store.load(RunRecord, context.task.ref)
    if run is None or run.is_stopped:
        return None
    structlog.contextvars.bind_contextvars(run=run.id, subject=run.subject.name, deliveries=run.deliveries)
    result = context.store.load(RunResult, run.id)
    if result is None or (result.retry_at and result.retry_at <= datetime.now(UTC)):
        run_log = RunLog(context.lease.queue, run)
        result = _with_retry(_attempt(context, run, run_log, review), result, context.settings.retry_seconds)
        if result.failure:
            run_log.end_with_failure(result.failure)
        context.save(result.updated(ended_at=datetime.now(UTC)), run.id)
        log.info("run ended", verdict=result.verdict and result.verdict.verdict, failure=result.failure or None)
    context.send(run.subject, Refresh())
    return max((result.retry_at - datetime.now(UTC)).total_seconds(), 0) if result.retry_at else None


def _attempt(context: TaskContext, run: RunRecord, run_log: RunLog, review: ReviewFunction) -> RunResult:
    failures, repo, data_dir = context.lease.failures, context.task.repo, context.settings.data_dir
    if failures > MAX_FAILURES:
        return RunResult(failure=f"The worker died {failures} times during this review. It may lack memory.")
    context.send(run.subject, RunProgress(run=run.id))
    log.info("run started")
    try:
        tokens = same_account_tokens(context.github.app, repo.installation, repo.name)
        github = context.github.settings
        with fetch_review_request(run.target, context.client, github, data_dir, repo.id, tokens) as request:
            return review(context, run, request, run_log)
    except UsageError as error:
        return RunResult(failure=public_error_message(error, data_dir))
    except (RateLimitedError, PlanLockedError):
        raise
    except Exception as error:
        if failures < MAX_FAILURES:
            context.send(run.subject, Refresh())  # the head may have moved, with its delivery still on the way
            raise
        log.exception("run failed")
        return RunResult(failure=public_error_message(error, data_dir))


def _with_retry(result: RunResult, previous: RunResult | None, unit: float) -> RunResult:
    """An unavailable model is tried again, unless the result is conclusive without it."""
    tries = previous.tries + 1 if previous else 1
    if not any(undecided.code == "model-unavailable" for undecided in _why_inconclusive(result)):
        return result
    pause = timedelta(seconds=unit * _RETRY_PAUSES[tries - 1]) if tries <= len(_RETRY_PAUSES) else None
    retry_at = None if pause is None else datetime.now(UTC) + pause
    return result.updated(tries=tries, retry_at=retry_at, provisional=tries <= _PROVISIONAL_TRIES)


def _why_inconclusive(result: RunResult) -> list[Undecided]:
    if result.verdict:
        return list(result.verdict.undecided) if result.verdict.verdict == "inconclusive" else []
    reviews = (plan.review for plan in result.plans if plan.review and plan.result == "inconclusive")
    return [undecided for review in reviews if not review.question for undecided in review.undecided]
