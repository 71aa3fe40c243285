"""The one RQ job: lease a lane's next task, and hand it to this process's task runner."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import structlog
from redis import RedisError

from jobs.queue.task_queue import Lease, LeaseLostError, TaskQueue
from jobs.queue.tasks import FAST_LANE, Lane

log = structlog.get_logger()


class TaskRunner(Protocol):
    queue: TaskQueue

    def run(self, lease: Lease) -> None:
        """Do the task, and then finish or postpone it."""


_runner: TaskRunner  # RQ calls `perform` by its name, and can pass it nothing but JSON


def set_runner(runner: TaskRunner) -> None:
    global _runner
    _runner = runner


def perform(lane: Lane) -> None:
    if lease := _runner.queue.lease(lane):
        with suppress(LeaseLostError):
            _runner.run(lease)
        lease.queue.wake_missing_workers(lane)


@contextmanager
def renewing(lease: Lease) -> Iterator[None]:
    """Renew the lease in the background. A slow task is killed as soon as its lease is lost."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(min(lease.queue.settings.lease_seconds / 5, 1)):
            try:
                lease.renew()
            except RedisError:
                continue
            except LeaseLostError:
                if lease.task.lane != FAST_LANE:  # an RQ work horse, which has its own process group
                    log.info("run stopped", run=lease.task.ref)
                    os.killpg(os.getpid(), signal.SIGKILL)
                return

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
