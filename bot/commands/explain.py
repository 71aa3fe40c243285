"""`verdictbot explain`."""

import json
from typing import Any

import click

from bot.inputs import Inputs, input_options, open_request
from bot.options import format_option
from bot.terminal import show
from config.errors import UsageError
from jobs.context.explanation import explain
from jobs.context.inputs import read_inputs, resolve_revisions
from jobs.context.validation import MalformedError
from jobs.report.explanation import render
from jobs.workspace.change import ChangeTooLargeError


@click.command("explain")
@input_options
@format_option()
def command(output: str, **given: Any) -> None:
    """Show what a review would run and check, and why. Runs nothing."""
    with open_request(Inputs(**given)) as request:
        try:
            explained = explain(read_inputs(resolve_revisions(request)))
        except (MalformedError, ChangeTooLargeError) as error:
            raise UsageError(str(error)) from None
    if output == "json":
        click.echo(json.dumps(explained.model_dump(mode="json", by_alias=True), indent=2))
    else:
        show(render(explained))
