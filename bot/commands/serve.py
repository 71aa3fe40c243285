"""`verdictbot serve`."""

import click

from bot.options import env_file_option


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one.")
@click.option(
    "--workers", type=click.IntRange(0, 64), default=2, show_default=True, help="Reviews at once. 0: web only."
)
@env_file_option
def command(host: str, port: int, workers: int) -> None:
    """Run the GitHub App: web process, workers and sweeper.

    It starts a private Redis, unless VERDICTBOT_REDIS_URL names one.
    """
    from bot.service.serve import serve

    serve(host, port, workers)
