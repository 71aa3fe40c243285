"""RQ workers, started by our own entry: RQ's command line would put the working directory on the import path."""

import gc
import os
import signal
from contextlib import suppress
from importlib import import_module

from pydantic import BaseModel
from rq import Queue, SimpleWorker, Worker
from rq.executions import Execution
from rq.job import Job
from rq.serializers import JSONSerializer

from config.policy import PolicySection
from config.settings.model import ModelSettings
from config.settings.service import ServiceSettings
from jobs.contracts.base import Value
from jobs.queue.agenda import Agenda
from jobs.queue.connection import connect_to
from jobs.queue.lifetime import follow_parent
from jobs.queue.perform import PATIENCE_SECONDS, services
from jobs.queue.tasks import Lane

_HEARTBEAT_SECONDS = 30
# What each run would otherwise import on first use.
LATE_IMPORTS = (
    "markdown_it.tree",
    "jobs.sandbox.bubblewrap",
    "jobs.sandbox.containers.runner",
    "jobs.sandbox.dependencies.cache",
    "jobs.sandbox.gateway",
    "jobs.sandbox.proxy",
)
MODEL_IMPORTS = ("jobs.model.api", "jobs.plan.design.codex", "jobs.checks.bugs.check")
# And what the libraries would. They may change what they are built on, so these may be missing.
_LIBRARY_IMPORTS = ("httpcore", "importlib.readers")
_SDK_IMPORTS = ("httpcore2", "truststore", "opentelemetry.propagate")


class ForkingWorker(Worker):
    """Each review has a process of its own, which can be killed and which never outlives its worker."""

    def main_work_horse(self, job: Job, queue: Queue) -> None:
        follow_parent(self.pid or 0, "verdict-horse")
        super().main_work_horse(job, queue)

    def monitor_work_horse(self, job: Job, queue: Queue, execution: Execution) -> None:
        horse = self.horse_pid
        try:
            super().monitor_work_horse(job, queue, execution)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(horse, signal.SIGKILL)  # whatever a killed horse left running, such as git


def preload() -> None:
    """Do once, before forking, what every job would otherwise do again: imports, models, and reading the App's key."""
    has_model = ModelSettings.load().is_configured
    for name in (*LATE_IMPORTS, *(MODEL_IMPORTS if has_model else ())):
        import_module(name)
    for name in (*_LIBRARY_IMPORTS, *(_SDK_IMPORTS if has_model else ())):
        with suppress(ModuleNotFoundError):
            import_module(name)
    for model in (Value, PolicySection):
        _build(model)
    services().app.warm_up()
    gc.freeze()


def work(lane: Lane) -> None:
    """The desk runs no foreign code and is never stopped, so it stays in one process and keeps its tokens."""
    settings = ServiceSettings.load()
    redis = connect_to(settings, patience=PATIENCE_SECONDS, timeout=2 * _HEARTBEAT_SECONDS)
    kind = SimpleWorker if lane == "desk" else ForkingWorker
    queue = Agenda(redis, settings).queue(lane)
    kind([queue], connection=redis, serializer=JSONSerializer, worker_ttl=_HEARTBEAT_SECONDS).work()


def _build(model: type[BaseModel]) -> None:
    model.model_rebuild()
    for subclass in model.__subclasses__():
        _build(subclass)
