"""`verdictbot serve` and `verdictbot worker`."""

import click

from bot.terminal import env_file_option
from config.errors import UsageError


@click.command
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one.")
@click.option(
    "--workers", type=click.IntRange(0, 64), default=2, show_default=True, help="Reviews at once. 0: web only."
)
@env_file_option
def serve_command(host: str, port: int, workers: int) -> None:
    """Run the GitHub App: web process, workers and sweeper.

    It starts a private Redis, unless VERDICTBOT_REDIS_URL names one.
    """
    from bot.service.serve import run_service

    run_service(host, port, workers)


@click.command
@click.option("--workers", type=click.IntRange(1, 64), default=1, show_default=True, help="Reviews at once.")
@env_file_option
def worker_command(workers: int) -> None:
    """Join a service as a worker, from any machine that reaches its Redis."""
    import structlog

    from bot.service.startup import prepare, wait_for_app
    from jobs.queue.task_queue import require_redis

    settings, github = prepare()
    require_redis(settings)
    if github.has_no_app:
        log = structlog.get_logger()
        log.warning("waiting for /setup to register an App in this data folder", or_set=github.missing)
        wait_for_app()
    elif missing := [name for name in github.missing if not name.endswith("WEBHOOK_SECRET")]:
        raise UsageError(f"A worker acts as the App. Set {'; '.join(missing)}.")

    from bot.service.worker_pool import run_worker_pool

    run_worker_pool(workers)
