"""`verdictbot serve`: Redis, the web process and the crew, under one supervisor."""

import os
import socket
from contextlib import ExitStack

import structlog

from bot.service.private_redis import socket_url, start_redis
from bot.service.startup import listen, lock_data_dir, prepare
from bot.service.supervisor import Child, Supervisor
from config.settings.base import PREFIX
from jobs.queue.connection import require_redis

log = structlog.get_logger()

_CREW_GRACE_SECONDS = 15  # on top of the time that reviews are given


def serve(host: str, port: int, workers: int) -> None:
    settings, github = prepare()
    with ExitStack() as stack:
        if settings.redis_url:
            require_redis(settings)
        else:
            lock_data_dir(settings.data_dir)
            url = os.environ[f"{PREFIX}REDIS_URL"] = stack.enter_context(socket_url(settings.data_dir / "redis"))
        listener = stack.enter_context(listen(host, port))
        supervisor = stack.enter_context(Supervisor())
        if not settings.redis_url:
            start_redis(supervisor, settings.data_dir / "redis", url)
            log.info("private Redis ready", url=url)
        supervisor.start(Child("web", lambda: _web(listener)))
        if github.missing:
            log.warning("webhooks are refused until these are set", variables=github.missing)
        elif workers:
            supervisor.start(Child("crew", lambda: _crew(workers), settings.drain_seconds + _CREW_GRACE_SECONDS))
        name = f"[{host}]" if ":" in host else host
        log.info("listening", url=f"http://{name}:{listener.getsockname()[1]}")
        supervisor.watch()


# Each child imports what it needs once it is forked, which keeps the SDKs and the engine out of the web process.


def _web(listener: socket.socket) -> None:
    from bot.web.app import run_web

    run_web(listener)


def _crew(workers: int) -> None:
    from bot.service.crew import run_crew

    run_crew(workers)
