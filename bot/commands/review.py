"""`verdictbot review`."""

import json
from typing import Any

import click

from bot.inputs import Inputs, input_options, open_request
from bot.options import format_option
from bot.terminal import progress_on_stderr, show
from config.errors import UsageError
from jobs import api
from jobs.contracts.verdict import ReviewVerdict, Verdict
from jobs.sandbox.base import Sandbox

EXIT_CODES: dict[Verdict, int] = {"approve": 0, "changes_requested": 1, "reject": 3, "inconclusive": 4}


@click.command("review")
@input_options
@format_option("markdown", "sarif")
@click.option(
    "--sandbox",
    type=click.Choice(["auto", "none"], case_sensitive=False),
    default="auto",
    help="With none, commands run with your own rights. Only for code that you trust.",
)
def command(output: str, sandbox: str, **given: Any) -> int:
    """Review a local change, or the pull request at URL. Posts nothing.

    Exit codes: 0 approve, 1 changes requested, 2 wrong call or bad policy, 3 reject, 4 inconclusive.
    """
    inputs = Inputs(**given)
    if inputs.url and sandbox == "none":
        raise UsageError("--sandbox none is for a local repository only: a pull request's code is not yours to trust.")
    with progress_on_stderr() as progress, open_request(inputs) as request:
        verdict = api.review(request, sandbox=_unconfined() if sandbox == "none" else None, progress=progress).verdict
    if sandbox == "none":
        verdict = verdict.model_copy(update={"notes": (*verdict.notes, "Commands ran without a sandbox.")})
    _print(verdict, output)
    return EXIT_CODES[verdict.verdict]


def _unconfined() -> Sandbox:
    from jobs.sandbox.unconfined import Unconfined

    return Unconfined()


def _print(verdict: ReviewVerdict, output: str) -> None:
    """Each format loads only its own writer."""
    if output == "json":
        click.echo(json.dumps(verdict.model_dump(mode="json"), indent=2))
    elif output == "sarif":
        from jobs.report import sarif

        click.echo(json.dumps(sarif.render(verdict), indent=2))
    elif output == "markdown":
        from jobs.report import markdown

        click.echo(markdown.render(verdict))
    else:
        from jobs.report import terminal

        show(terminal.render(verdict))
