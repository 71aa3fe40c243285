"""RQ's workers, and their one job: lease a lane's next task, and hand it to this process's task runner.

We start the workers ourselves, as RQ's command line would put the working directory on the import path.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from math import inf

import structlog
from redis import RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker, Worker, worker_registration
from rq.exceptions import StopRequested
from rq.executions import Execution
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.worker import BaseWorker, WorkerStatus

from config.settings.service import ServiceSettings
from jobs.limits.child import exit_with_parent
from jobs.queue.task_queue import FAST_TIMEOUT_SECONDS, WORKER_RETRY_SECONDS, Lease, LeaseLostError, TaskQueue
from jobs.queue.tasks import FAST_LANE, Lane
from jobs.queue.threads import TaskThreads

log = structlog.get_logger()

_TTL_SECONDS = 30  # of a worker's heartbeat


# RQ calls `perform` by its name, and can pass it nothing but JSON.
_queue: TaskQueue
_run: Callable[[Lease], None]
_threads = TaskThreads()

# A review that is forked during a renewal would inherit the Redis client's locks, held for ever.
_renewal = threading.Lock()
os.register_at_fork(before=_renewal.acquire, after_in_parent=_renewal.release, after_in_child=_renewal.release)


def set_runner(queue: TaskQueue, run: Callable[[Lease], None]) -> None:
    """`run` does a task, and then finishes or postpones it."""
    global _queue, _run
    _queue, _run = queue, run


def perform(lane: Lane) -> None:
    if lane == FAST_LANE:
        _threads.start(partial(_queue.lease, lane), _finish)
    elif lease := _queue.lease(lane):
        _finish(lease)
        lease.queue.wake_missing_workers(lane)


def finish_fast_tasks(seconds: float) -> None:
    """Do all that are due, and those that they cause, for at most so long."""
    deadline = time.monotonic() + seconds
    with suppress(RedisError):
        while (_threads.count or _queue.count_due(FAST_LANE)) and time.monotonic() < deadline:
            perform(FAST_LANE)
            time.sleep(0.01)


def _finish(lease: Lease) -> None:
    with suppress(LeaseLostError):
        _run(lease)


@contextmanager
def renewing(lease: Lease) -> Iterator[None]:
    """Renew the lease in the background. A slow task is killed as soon as its lease is lost."""
    done, is_fast = threading.Event(), lease.task.lane == FAST_LANE
    # A thread cannot be killed. Once its lease has ended it can write nothing, and the task goes to another.
    deadline = time.monotonic() + (FAST_TIMEOUT_SECONDS if is_fast else inf)

    def renew() -> None:
        while not done.wait(min(lease.queue.settings.lease_seconds / 5, 1)) and time.monotonic() < deadline:
            try:
                with nullcontext() if is_fast else _renewal:
                    lease.renew()
            except RedisError:
                continue
            except LeaseLostError:
                if not is_fast:  # an RQ work horse, which has its own process group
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


class _RegisteredWorker(BaseWorker):
    """RQ registers a worker once, so after a loss of Redis's data it would work on without being counted."""

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        super().heartbeat(timeout, pipeline)
        worker_registration.register(self, pipeline)
        # RQ stops an idle worker by raising from its signal handler. That is lost where it lands in a finaliser.
        if self._shutdown_requested_date and pipeline is None and self.get_state() == WorkerStatus.IDLE:
            raise StopRequested


class FastWorker(_RegisteredWorker, SimpleWorker):
    """Fast tasks run no untrusted code and are never killed, so they share one process and its cached tokens."""

    def teardown(self) -> None:
        _threads.join()
        super().teardown()  # type: ignore[no-untyped-call]


class ForkingWorker(_RegisteredWorker, Worker):
    """Runs each task in a child process (RQ's "work horse"), which can be killed and never outlives its worker."""

    def main_work_horse(self, job: Job, queue: Queue) -> None:
        exit_with_parent(self.pid or 0, "verdict-horse")
        super().main_work_horse(job, queue)

    def monitor_work_horse(self, job: Job, queue: Queue, execution: Execution) -> None:
        horse = self.horse_pid
        try:
            super().monitor_work_horse(job, queue, execution)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(horse, signal.SIGKILL)  # whatever a killed horse left running, such as git


def run_worker(lane: Lane) -> None:
    queue = TaskQueue.connect(ServiceSettings.load(), retry_for=WORKER_RETRY_SECONDS, timeout=2 * _TTL_SECONDS)
    kind = FastWorker if lane == FAST_LANE else ForkingWorker
    worker = kind([queue.rq_queues[lane]], connection=queue.redis, serializer=JSONSerializer, worker_ttl=_TTL_SECONDS)
    worker.work()
