"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from config.errors import UsageError
from config.text import decode, is_binary

MAX_INPUT_BYTES = 1024 * 1024

Function = TypeVar("Function", bound=Callable[..., object])


def _load_env_file(_context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    if path:
        from config.settings.base import load_env_file

        load_env_file(path)


env_file_option = click.option(
    "--env-file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    expose_value=False,
    callback=_load_env_file,
    help="Read settings from this file; the environment wins.",
)


def repository_options(function: Function) -> Function:
    """Gives the command `repo`, `base` and `head`, as `open_local` takes them."""
    for option in (
        click.option("--head", metavar="REF", help="What to review.  [default: the working tree, as it is]"),
        click.option("--base", metavar="REF", help="The trusted target.  [default: the default branch]"),
        click.option(
            "--repo", type=click.Path(path_type=Path), default=".", metavar="DIR", help="The repository.  [default: .]"
        ),
    ):
        function = option(function)
    return function


def format_option(*more: str) -> Callable[[Function], Function]:
    choices = click.Choice(["text", "json", *more], case_sensitive=False)
    return click.option("--format", "output", type=choices, default="text", help="[default: text]")


def read_input(path: Path, option: str) -> str:
    """The text of a file that an option names; `-` is standard input."""
    try:
        with click.open_file(str(path), "rb") as file:
            data: bytes = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{option}: cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_INPUT_BYTES:
        raise UsageError(f"{option}: {path} is over the limit of {MAX_INPUT_BYTES >> 20} MiB.")
    if is_binary(data):
        raise UsageError(f"{option}: {path} is not a text file.")
    return decode(data)
