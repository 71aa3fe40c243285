"""`verdictbot serve`: Redis, the web process and the worker pool, under one supervisor."""

import os
import secrets
import socket
from contextlib import ExitStack

import structlog

from bot.service.startup import listen, lock_data_dir, prepare, socket_url, start_redis, wait_for_app
from bot.service.supervisor import Child, Supervisor
from config.settings.base import PREFIX
from config.settings.github import GitHubSettings, registration_path
from jobs.queue.task_queue import require_redis

log = structlog.get_logger()

_POOL_GRACE_SECONDS = 15  # on top of the time that reviews are given


def run_service(host: str, port: int, workers: int) -> None:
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
        # A file that is there but not in use holds another App's only key, which setup must not replace.
        needs_setup = github.has_no_app and not registration_path(settings.data_dir).exists()
        token = secrets.token_hex(24) if needs_setup else None
        supervisor.start(Child("web", lambda: _run_web(listener, token)))
        if workers and (token or not github.missing):
            grace = settings.drain_seconds + _POOL_GRACE_SECONDS
            supervisor.start(Child("crew", lambda: _run_worker_pool(workers), grace))
        _announce(github, host, listener.getsockname()[1], token)
        supervisor.watch()


def _announce(github: GitHubSettings, host: str, port: int, setup_token: str | None) -> None:
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    if github.missing:
        log.warning("webhooks are refused until these are set", variables=github.missing)
    elif not github.public_url:
        log.info(f"checks will not link to their runs' pages until {PREFIX}PUBLIC_URL is set")
    log.info("listening", url=url)
    if setup_token:
        own = f"http://localhost:{port}" if host in ("0.0.0.0", "::") else url
        link = f"{github.public_url or own}/setup?token={setup_token}"
        log.warning("no App yet; to register one, open this link", url=link)


def _run_web(listener: socket.socket, setup_token: str | None) -> None:
    from bot.web.app import run_web  # each child imports its own, so the web process has no SDK and no engine

    run_web(listener, setup_token)


def _run_worker_pool(workers: int) -> None:
    wait_for_app()
    from bot.service.worker_pool import run_worker_pool

    run_worker_pool(workers)
