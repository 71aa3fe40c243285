"""What the runs of a reproducing test show. Decides only; runs nothing."""

import re
from typing import Literal

from jobs.contracts.verdict import CommandRun

MARK = "REPRODUCED:"

# `absent`: the test names something that the commit lacks. `broken`: it failed in another way, or did not end.
Showing = Literal["passes", "shows", "absent", "broken"]
Standing = Literal["regression", "broken-promise", "unproven", "older", "refuted"]

# A traceback repeats the test's source, where the mark follows a quote.
_SHOWN = re.compile(rf"""^[^"'`\n]*{MARK}.*""", re.M)
_ABSENT = re.compile(
    r"ImportError|ModuleNotFoundError|No module named|cannot import name|has no attribute|unexpected keyword argument"
    r"|is not a (?:function|constructor)|Cannot find (?:module|package)|does not provide an export"
    r"|Failed to (?:load|resolve)"
    r"|undefined: \w| undefined \(type |unresolved import|cannot find (?:function|type|struct)|no method named"
)
_UNLOADED = re.compile(
    r"ImportError|No module named|cannot import name|SyntaxError|IndentationError|Cannot find (?:module|package)"
)
_RAN_NOTHING = re.compile(
    r"no tests to run|no test files|running 0 tests|\b0 passed|^. pass 0$|^(?:Tests:? +)?\s*\d+ (?:skipped|xfailed)",
    re.M,
)


def showing_of(run: CommandRun) -> Showing:
    if run.exit is None:
        return "broken"
    if run.exit == 0:
        return "broken" if _RAN_NOTHING.search(run.tail) else "passes"
    if (shown := failure_line(run)) and not _UNLOADED.search(shown):
        return "shows"
    return "absent" if _ABSENT.search(run.tail) else "broken"


def failure_line(run: CommandRun) -> str | None:
    return found[0].strip() if (found := _SHOWN.search(run.tail)) else None


def standing_of(head: Showing, base: Showing | None, *, has_promise: bool) -> Standing:
    """The base vouches for what the test expects. Where it lacks the code, only the project's own words can."""
    if head != "shows":
        return "refuted" if head == "passes" else "unproven"
    if base == "absent":
        return "broken-promise" if has_promise else "unproven"
    return "regression" if base == "passes" else "older" if base == "shows" else "unproven"
