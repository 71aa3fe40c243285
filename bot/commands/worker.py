"""`verdictbot worker`."""

import click

from bot.options import env_file_option
from config.errors import UsageError


@click.command("worker")
@click.option("--workers", type=click.IntRange(1, 64), default=1, show_default=True, help="Reviews at once.")
@env_file_option
def command(workers: int) -> None:
    """Join a service as a worker, from any machine that reaches its Redis."""
    import structlog

    from bot.service.startup import prepare, wait_for_app
    from jobs.queue.connection import require_redis

    settings, github = prepare()
    require_redis(settings)
    if github.has_no_app:
        structlog.get_logger().warning(
            "waiting for /setup to register an App in this data folder", or_set=github.missing
        )
        wait_for_app()
    elif missing := [name for name in github.missing if not name.endswith("WEBHOOK_SECRET")]:
        raise UsageError(f"A worker acts as the App. Set {'; '.join(missing)}.")

    from bot.service.worker_pool import run_worker_pool

    run_worker_pool(workers)
