"""`verdictbot backtest`."""

import json
from pathlib import Path

import click

from bot.commands.review import Inputs, open_request
from bot.terminal import branch_options, env_file_option, format_option, policy_option, progress_on_stderr, show
from config.errors import UsageError
from jobs.backtest import backtest
from jobs.report.backtest import render


@click.command
@click.option(
    "--last", type=click.IntRange(1, 10_000), default=10, metavar="N", help="How many changes.  [default: 10]"
)
@branch_options
@policy_option
@format_option()
@env_file_option
def backtest_command(last: int, repo: Path, base: str | None, policy: Path | None, output: str) -> None:
    """Show what reviews would have said of the last changes to the default branch. Posts nothing.

    Exits 0 whatever the verdicts. With a model configured, each change can cost up to the policy's budget.
    """
    with progress_on_stderr() as progress, open_request(Inputs.of_branch(repo, base, policy)) as request:
        if not (commits := request.repository.merged_commits(request.base, last)):
            raise UsageError(
                "The branch has no change to review. If the clone is shallow, run `git fetch --unshallow`."
            )
        results = list(backtest(request, commits, progress))
    policy_file = str(policy) if policy else None
    if output == "json":
        changes = [change.model_dump(mode="json") for change, _ in results]
        click.echo(json.dumps({"schema_version": 1, "policy_file": policy_file, "changes": changes}, indent=2))
    else:
        show(render(results, policy_file))
