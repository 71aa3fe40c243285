"""What the readers of Python's task runners share."""

import re
import shlex
from collections.abc import Callable, Iterable

from jobs.ecosystems.task import RunnerTask, UnreadableTaskError
from jobs.formats.shell import Call

MAX_CHARACTERS = 50_000  # of one setting, with everything that it refers to
MAX_TASKS = 1_000

_INNERMOST = re.compile(r"(?<![\\$])\{([^{}]*)\}")
_HIDE_BRACES, _SHOW_BRACES = str.maketrans("{}", "\x01\x02"), str.maketrans("\x01\x02", "{}")


def split_arguments(call: Call) -> tuple[Call, tuple[str, ...]]:
    """The call up to `--`, and the arguments that it passes on."""
    end = call.arguments.index("--") if "--" in call.arguments else len(call.arguments)
    return Call(call.program, call.arguments[:end]), call.arguments[end + 1 :]


def substitute(text: str, value_of: Callable[[str], str | None]) -> str:
    """Fills in each `{field}`, the innermost first. One that has no value stays."""

    def fill(found: re.Match[str]) -> str:
        value = value_of(found[1])
        return (found[0] if value is None else value).translate(_HIDE_BRACES)

    count = 1
    while count:
        text, count = _INNERMOST.subn(fill, text)
        if len(text) > MAX_CHARACTERS:
            raise UnreadableTaskError(f"one of its settings has over {MAX_CHARACTERS:,} characters")
    return text.translate(_SHOW_BRACES)


def pip_install(arguments: Iterable[str], extras: Iterable[str] = (), groups: Iterable[str] = ()) -> tuple[str, ...]:
    listed = ",".join(extras)
    words = [*([f".[{listed}]"] if listed else []), *(f"--group={group}" for group in groups), *arguments]
    return (shlex.join(("pip", "install", *words)),) if words else ()


def read_or_explain(task: RunnerTask, read: Callable[[RunnerTask], RunnerTask]) -> RunnerTask:
    """One task that cannot be read does not hide the others."""
    try:
        return read(task)
    except UnreadableTaskError as error:
        return task._replace(problem=str(error))
