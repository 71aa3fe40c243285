"""`verdictbot explain`."""

import json
from typing import Any

import click

from bot.inputs import Inputs, input_options, open_request
from bot.options import format_option
from bot.terminal import show
from jobs import api
from jobs.report.explanation import render


@click.command("explain")
@input_options
@format_option()
def command(output: str, **given: Any) -> None:
    """Show what a review would run and check, and why. Runs nothing."""
    with open_request(Inputs(**given)) as request:
        explained = api.explain(request)
    if output == "json":
        click.echo(json.dumps(explained.model_dump(mode="json", by_alias=True), indent=2))
    else:
        show(render(explained))
