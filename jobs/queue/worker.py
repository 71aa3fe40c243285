"""RQ workers, started by our own entry: RQ's command line would put the working directory on the import path."""

import gc
import os
import pkgutil
import signal
from contextlib import suppress
from importlib import import_module

from pydantic import BaseModel
from rq import Queue, SimpleWorker, Worker
from rq.executions import Execution
from rq.job import Job
from rq.serializers import JSONSerializer

import jobs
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
# What libraries import on first use. They may change what they are built on, so these may be missing.
_LIBRARY_IMPORTS = ("httpcore", "markdown_it.tree", "importlib.readers")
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
    import_all(has_model=ModelSettings.load().is_configured)
    for model in (Value, PolicySection):
        _build(model)
    services().app.warm_up()
    gc.freeze()


def import_all(*, has_model: bool) -> None:
    """Also what a local review imports only on first use."""
    for module in pkgutil.walk_packages(jobs.__path__, "jobs."):
        if has_model or not module.name.startswith("jobs.model."):
            import_module(module.name)
    for name in (*_LIBRARY_IMPORTS, *(_SDK_IMPORTS if has_model else ())):
        with suppress(ModuleNotFoundError):
            import_module(name)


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
