"""Turns what `review` and `explain` were given into a request."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import click

from bot.options import Function, env_file_option, read_input, repository_options
from config.errors import UsageError
from jobs.context.request import ReviewRequest
from jobs.contracts.requirements import Document
from jobs.workspace.local import open_local
from jobs.workspace.origin import Clone


@dataclass(frozen=True)
class Inputs:
    url: str | None
    repo: Path
    base: str | None
    head: str | None
    spec: Path | None
    report: Path | None
    description: Path | None


def input_options(function: Function) -> Function:
    """Gives the command the fields of `Inputs`."""
    function = env_file_option(function)
    for name, meaning in (
        ("--description", "Stands for the pull request's description."),
        ("--report", "The WorkerReport, as JSON or YAML."),
        ("--spec", "The TaskSpec, as JSON or YAML."),
    ):
        function = click.option(name, type=click.Path(path_type=Path), metavar="FILE", help=meaning)(function)
    return click.argument("url", required=False)(repository_options(function))


@contextmanager
def open_request(inputs: Inputs) -> Iterator[ReviewRequest]:
    spec, report = _document(inputs.spec, "--spec"), _document(inputs.report, "--report")
    description = _document(inputs.description, "--description")
    with _pull_request(inputs) if inputs.url else _local_change(inputs) as request:
        text = description.text if description else request.description
        yield replace(request, spec=spec, report=report, description=text)


def _document(path: Path | None, option: str) -> Document | None:
    return Document(path.name, read_input(path, option)) if path else None


@contextmanager
def _local_change(inputs: Inputs) -> Iterator[ReviewRequest]:
    with open_local(inputs.repo, inputs.base, inputs.head) as local:
        yield ReviewRequest(
            repository=local.repository,
            scope=str(local.root),
            base=local.base,
            head=local.head,
            policy_commit=local.base,
            branch=local.branch,
            origin=Clone(local.root),
        )


@contextmanager
def _pull_request(inputs: Inputs) -> Iterator[ReviewRequest]:
    assert inputs.url
    if inputs.base or inputs.head or inputs.repo != Path():
        raise UsageError("A pull request's URL names the change, so --repo, --base and --head cannot go with it.")
    if "://" not in inputs.url:
        raise UsageError(f"{inputs.url!r} is not a pull request's URL. For a local change, use --repo or --head.")
    from jobs.github.dry_run import pull_request_at  # githubkit is slow to import

    with pull_request_at(inputs.url) as request:
        yield request
