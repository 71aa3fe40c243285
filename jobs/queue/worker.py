"""RQ workers. We start them ourselves, as RQ's command line would put the working directory on the import path."""

import os
import signal
from contextlib import suppress

from rq import Queue, SimpleWorker, Worker
from rq.executions import Execution
from rq.job import Job
from rq.serializers import JSONSerializer

from config.settings.service import ServiceSettings
from jobs.queue.connection import WORKER_RETRY_SECONDS
from jobs.queue.orphans import exit_with_parent
from jobs.queue.task_queue import TaskQueue
from jobs.queue.tasks import FAST_LANE, Lane

_HEARTBEAT_SECONDS = 30


class ForkingWorker(Worker):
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
    """Fast tasks run no untrusted code and are never killed, so they share one process and its cached tokens."""
    queue = TaskQueue.connect(ServiceSettings.load(), retry_for=WORKER_RETRY_SECONDS, timeout=2 * _HEARTBEAT_SECONDS)
    kind = SimpleWorker if lane == FAST_LANE else ForkingWorker
    kind(
        [queue.rq_queue(lane)], connection=queue.redis, serializer=JSONSerializer, worker_ttl=_HEARTBEAT_SECONDS
    ).work()
