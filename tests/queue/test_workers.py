import signal
from contextlib import suppress

import pytest
from rq.exceptions import StopRequested
from rq.worker import WorkerStatus

from jobs.queue.perform import ForkingWorker


def test_an_idle_worker_stops_at_its_next_heartbeat_if_the_signals_exception_was_lost(queue, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # RQ would replace this process's handlers
    worker = ForkingWorker([queue.rq_queues["reviews"]], connection=queue.redis)
    worker.set_state(WorkerStatus.IDLE)
    worker.heartbeat()
    with suppress(StopRequested):
        worker.request_stop(signal.SIGTERM, None)
    with pytest.raises(StopRequested):
        worker.heartbeat()
    worker.set_state(WorkerStatus.BUSY)
    worker.heartbeat()
