"""The one RQ job: claim a lane's next task, hold its lease while the handler runs, and finish or postpone it."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

import structlog
from redis import RedisError

from config.settings.github import GitHubSettings
from config.settings.service import ServiceSettings
from jobs.github.api.errors import GitHubError, NotFoundError, RateLimitedError, UnprocessableError
from jobs.queue.agenda import Agenda, Claim, ClaimLostError
from jobs.queue.connection import connect_to
from jobs.queue.context import Services, Work
from jobs.queue.handlers.awaiting import handle_check
from jobs.queue.handlers.commit import handle_commit
from jobs.queue.handlers.group import handle_group
from jobs.queue.handlers.plan import handle_plan
from jobs.queue.handlers.pull import handle_pull
from jobs.queue.handlers.review import handle_review
from jobs.queue.handlers.upkeep import handle_forget, handle_issue, handle_recover
from jobs.queue.tasks import Kind, Lane
from jobs.workspace.git import GitError

log = structlog.get_logger()

# A handler gives the seconds after which it wants to run again, or None.
HANDLERS: dict[Kind, Callable[[Work], float | None]] = {
    "pull": handle_pull,
    "group": handle_group,
    "commit": handle_commit,
    "check": handle_check,
    "issue": handle_issue,
    "forget": handle_forget,
    "recover": handle_recover,
    "review": handle_review,
    "plan": handle_plan,
}

PATIENCE_SECONDS = 120  # a finished review is worth keeping through a restart of Redis
_MOST_FAULTS = 4000  # about three days
_MOST_REFUSALS = 6  # of something that is gone, or that GitHub will never take


@cache
def services() -> Services:
    settings = ServiceSettings.load()
    return Services(Agenda(connect_to(settings, patience=PATIENCE_SECONDS), settings), GitHubSettings.load())


def perform(lane: Lane) -> None:
    if (claim := services().agenda.claim(lane)) is None:
        return
    deliveries = [note.delivery for note in claim.notes if note.delivery][-10:]
    structlog.contextvars.clear_contextvars()
    structlog.contextvars.bind_contextvars(repository=claim.task.repo.name, task=claim.task.name, deliveries=deliveries)
    with suppress(ClaimLostError):
        _see_through(Work(services(), claim))
    claim.agenda.call_missing_workers(lane)


def _retry_pause(faults: int, unit: float) -> float:
    return float(unit * min(0.1 * 2 ** min(faults, 10), 6))


def _see_through(work: Work) -> None:
    claim, agenda, repo = work.claim, work.services.agenda, work.task.repo
    if paused := agenda.paused_for(repo.installation):
        claim.postpone(paused, fault=False)
        return
    try:
        with _holding(claim):
            again_in = HANDLERS[work.task.kind](work)
    except ClaimLostError:
        raise
    except RateLimitedError as limit:
        log.warning("rate limited", seconds=limit.retry_after)
        agenda.pause(repo.installation, limit.retry_after)
        claim.postpone(limit.retry_after, fault=False)
    except Exception as error:  # noqa: BLE001
        _try_later(claim, error)
    else:
        claim.finish(again_in)


def _try_later(claim: Claim, error: Exception) -> None:
    is_refusal = isinstance(error, NotFoundError | UnprocessableError)
    trace = None if isinstance(error, GitHubError | GitError) else error
    if claim.faults >= _MOST_FAULTS or (is_refusal and claim.refusals >= _MOST_REFUSALS):
        log.error("task given up", error=str(error), exc_info=trace)
        claim.finish()
        return
    pause = _retry_pause(claim.faults, claim.agenda.settings.retry_seconds)
    log.warning("task failed; trying again", error=str(error), seconds=pause, exc_info=trace)
    claim.postpone(pause, fault=True, refused=is_refusal)


@contextmanager
def _holding(claim: Claim) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(min(claim.agenda.settings.lease_seconds / 5, 1)):
            try:
                claim.renew()
            except RedisError:
                continue
            except ClaimLostError:
                if claim.task.lane != "desk":  # a work horse, with a process group of its own
                    log.info("run stopped", run=claim.task.ref)
                    os.killpg(os.getpid(), signal.SIGKILL)
                return

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
