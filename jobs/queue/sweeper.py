"""Runs beside the workers, outside any job. Any number of sweepers may run at once."""

import threading
import time
from typing import NoReturn, get_args

import structlog
from redis import RedisError

from config.settings.service import ServiceSettings
from jobs.queue.agenda import Agenda
from jobs.queue.connection import connect_to
from jobs.queue.store import DAY_SECONDS
from jobs.queue.tasks import RECOVERY, Lane
from jobs.sandbox.dependencies.cache import open_store
from jobs.workspace.mirror import clean_mirrors

log = structlog.get_logger()

_CLEANING_SECONDS = 600


def sweep_forever() -> NoReturn:
    settings = ServiceSettings.load()
    agenda = Agenda(connect_to(settings), settings)
    threading.Thread(target=_clean_forever, args=(settings,), daemon=True).start()
    while True:
        try:
            sweep(agenda)
        except RedisError as error:
            log.warning("Redis is unavailable", error=type(error).__name__)
            time.sleep(1)
        time.sleep(min(settings.retry_seconds / 10, 1))


def sweep(agenda: Agenda) -> None:
    agenda.put(RECOVERY)
    for lane in get_args(Lane):
        agenda.call_missing_workers(lane)


def _clean_forever(settings: ServiceSettings) -> NoReturn:
    while True:
        try:
            idle_seconds = settings.retention_days * DAY_SECONDS
            clean_mirrors(settings.data_dir, max_bytes=settings.git_cache_mb << 20, idle_seconds=idle_seconds)
            open_store().clean()
        except Exception:
            log.exception("could not clean the caches")
        time.sleep(_CLEANING_SECONDS)
