"""Standard output carries the result, and standard error the progress."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from jobs.contracts.base import Progress
from jobs.report.escape import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

_PIPED_WIDTH = 120


def show(report: "RenderableType") -> None:
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    with console.capture() as captured:
        console.print(report)
    sys.stdout.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


@contextmanager
def progress_on_stderr() -> Iterator[Progress]:
    """In a terminal, one line that spins and counts the seconds of each step. In a log, a line for each step."""
    if not sys.stderr.isatty():
        yield _log
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner, step, since = Spinner("dots"), "Reading", time.monotonic()

    def tell(next_step: str) -> None:
        nonlocal step, since
        step, since = printable(next_step), time.monotonic()

    def line() -> Spinner:
        spinner.update(text=Text.assemble(step, (f"  {time.monotonic() - since:.0f} s", "dim")))
        return spinner

    with Live(get_renderable=line, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield tell


def _log(step: str) -> None:
    sys.stderr.write(f"{printable(step)}\n")
    sys.stderr.flush()
