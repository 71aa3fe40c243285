"""What a task runner would do, in plain commands."""

from collections.abc import Mapping
from typing import NamedTuple

from jobs.formats.shell import Call


class TaskCall(NamedTuple):
    """A call of what may be a task runner."""

    call: Call
    folder: str
    env: Mapping[str, str]
    versions: Mapping[str, str]  # of the runtimes that it is called with, by name
    text: str = ""  # as written, unless it was found inside a script


class RunnerTask(NamedTuple):
    """One environment, session or script of a task runner."""

    label: str  # the command that runs it alone
    source: str = ""  # where it is defined
    purpose: str = ""  # a name that says what the unknown programs in it are for
    folder: str = "."
    commands: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    installs: tuple[str, ...] = ()
    problem: str = ""  # why it has no commands


class UnreadableTaskError(ValueError):
    """Only running the task runner would tell what a task does. The message is the reason that a report gives."""
