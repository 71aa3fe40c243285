"""A run: fetch, review, and store the result. It writes nothing to GitHub, so it can be killed at any moment."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import structlog

from config.errors import UsageError
from config.policy import Policy
from jobs import pipeline
from jobs.contracts.findings import Undecided
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.api.errors import RateLimitedError
from jobs.github.gather import gather
from jobs.github.placing import place
from jobs.queue.context import Work
from jobs.queue.handlers.cases import MOST_FAULTS, public_reason
from jobs.queue.notes import Changed, Started
from jobs.queue.records import Result, Run
from jobs.queue.spend import reserve
from jobs.review.policy import read_policy
from jobs.review.request import ReviewRequest
from jobs.workspace.git import GitError
from jobs.workspace.snapshot import Snapshot

log = structlog.get_logger()

# Pauses before the model is tried again, in units of `retry_seconds`. The check waits through the first two.
_PAUSES = (1, 3, 12, 60, 180)
_PATIENT_TRIES = 2

_HELD = Undecided(
    code="held-fork",
    reason="This commit comes from a fork, so its code was not run and no model read it. "
    "Someone with write permission can comment `/review` to review this commit in full.",
)


def handle_review(work: Work) -> float | None:
    run = work.store.load(Run, work.task.ref)
    if run is None or run.is_stopped:
        return None
    structlog.contextvars.bind_contextvars(run=run.id, subject=run.subject.name, deliveries=run.deliveries)
    result = work.store.load(Result, run.id)
    if result is None or (result.retry_at and result.retry_at <= datetime.now(UTC)):
        result = _with_retry(_attempt(work, run), result, work.services.settings.retry_seconds)
        work.save(result, run.id)
        log.info("run ended", verdict=result.verdict and result.verdict.verdict, failure=result.failure or None)
    work.tell(run.subject, Changed())
    return max((result.retry_at - datetime.now(UTC)).total_seconds(), 0) if result.retry_at else None


def _attempt(work: Work, run: Run) -> Result:
    if work.claim.faults > MOST_FAULTS:
        return Result(failure=f"The worker died {work.claim.faults} times during this review. It may lack memory.")
    work.tell(run.subject, Started(run=run.id))
    log.info("run started")
    try:
        return _review(work, run)
    except UsageError as error:
        return Result(failure=str(error))
    except RateLimitedError:
        raise
    except Exception as error:
        if work.claim.faults < MOST_FAULTS:
            work.tell(run.subject, Changed())  # the head may have moved, with its delivery still on the way
            raise
        log.exception("run failed")
        data_dir = str(work.services.settings.data_dir)
        from_git = isinstance(error, GitError) and f"git failed: {error}".replace(data_dir, "<data folder>")
        return Result(failure=from_git or public_reason(error))


def _review(work: Work, run: Run) -> Result:
    services, repo = work.services, work.task.repo
    with gather(run.target, work.client, services.github, services.settings.data_dir, repo.id) as gathered:
        request = replace(gathered, earlier_criteria=run.earlier_criteria)
        policy = read_policy(Snapshot(request.repository, request.policy_commit))
        held = run.outsider and policy.forks == "ask"
        if run.subject.kind == "group":
            verdict = pipeline.verify_only(request, progress=_progress)
        elif held:
            verdict = pipeline.review(replace(request, held=_HELD), progress=_progress)
        else:
            verdict = _within_daily_cap(work, request, policy)
        return Result(verdict=verdict, placing=place(verdict, request.repository), held=held)


def _within_daily_cap(work: Work, request: ReviewRequest, policy: Policy) -> ReviewVerdict:
    account = work.task.repo.account
    if (cap := work.services.settings.daily_cap(account)) is None:
        return pipeline.review(request, progress=_progress)
    allowance = reserve(work.services.agenda, account, work.claim.owner, policy.budget_usd, cap)
    verdict = pipeline.review(request, progress=_progress, budget_usd=allowance.dollars)
    allowance.settle(verdict.usage.cost_usd)
    if allowance.dollars >= policy.budget_usd:
        return verdict
    note = f"The operator's daily cap for this account left ${allowance.dollars:.2f} for this review."
    return verdict.model_copy(update={"notes": (*verdict.notes, f"{note} It starts afresh at 00:00 UTC.")})


def _with_retry(result: Result, last: Result | None, unit: float) -> Result:
    """A model that was only unavailable is tried again, unless the verdict stands without it."""
    tries = last.tries + 1 if last else 1
    verdict = result.verdict
    worth_it = verdict and verdict.verdict == "inconclusive"
    if not (verdict and worth_it and any(each.code == "model-unavailable" for each in verdict.undecided)):
        return result
    retry_at = datetime.now(UTC) + timedelta(seconds=unit * _PAUSES[tries - 1]) if tries <= len(_PAUSES) else None
    return result.model_copy(update={"tries": tries, "retry_at": retry_at, "provisional": tries <= _PATIENT_TRIES})


def _progress(step: str) -> None:
    log.debug("progress", step=step)
