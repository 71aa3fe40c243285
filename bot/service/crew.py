"""One machine's workers and sweeper. They are forked from one warm process, so they share its memory."""

import time
from contextlib import suppress
from functools import partial

import structlog
from redis import RedisError

from bot.service.supervisor import Child, Supervisor
from config.settings.service import ServiceSettings
from jobs.queue.agenda import Agenda
from jobs.queue.connection import connect_to
from jobs.queue.perform import perform
from jobs.queue.sweeper import sweep_forever
from jobs.queue.worker import preload, work
from jobs.sandbox.base import SandboxError
from jobs.sandbox.choose import default_sandbox

log = structlog.get_logger()

_REVIEWERS_FOR_A_DESK = 4  # and for a planner
_LAST_WORDS_SECONDS = 5


def run_crew(reviewers: int) -> None:
    settings = ServiceSettings.load()
    _test_sandbox()
    preload()
    few = range(1 + reviewers // _REVIEWERS_FOR_A_DESK)
    desks = [Child("desk", partial(work, "desk"), grace=5) for _ in few]
    with Supervisor() as supervisor:
        supervisor.start(*desks, Child("sweeper", sweep_forever))
        supervisor.start(*(Child("worker", partial(work, "reviews"), settings.drain_seconds) for _ in range(reviewers)))
        supervisor.start(*(Child("planner", partial(work, "plans"), settings.drain_seconds) for _ in few))
        supervisor.watch()
    _publish_last_results(Agenda(connect_to(settings), settings))


def _test_sandbox() -> None:
    """Only a warning: each review tests it again, and puts the cause in its check."""
    try:
        default_sandbox().check()
    except SandboxError as error:
        log.error("the sandbox does not work, so no command will run and no review will pass", why=str(error))


def _publish_last_results(agenda: Agenda) -> None:
    deadline = time.monotonic() + _LAST_WORDS_SECONDS
    with suppress(RedisError):
        while agenda.waiting("desk") and time.monotonic() < deadline:
            perform("desk")
