"""Install commands, and how the dependency cache divides them."""

import posixpath
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from config.text import decode
from jobs.contracts.requirements import Command
from jobs.ecosystems.tool import ToolCall
from jobs.formats.shell import Call
from jobs.workspace.snapshot import Snapshot

UNKNOWN_SOURCE = "the commands"

_MAX_BYTES = 32 * 1024 * 1024


class InstallCommand(NamedTuple):
    """One program and its arguments, with nothing for a shell to decide."""

    text: str
    words: tuple[str, ...]

    @classmethod
    def of(cls, start: str, *arguments: str) -> Self:
        """`start` is left unquoted, so that it can use `~`."""
        return cls(" ".join((start, *map(shlex.quote, arguments))), (*start.split(), *arguments))


class Install(NamedTuple):
    """One setup step: commands that run in turn."""

    commands: tuple[InstallCommand, ...]
    folder: str
    source: str
    unless_found: str | None = None  # a program that makes the step unnecessary
    env: tuple[tuple[str, str], ...] = ()

    @property
    def script(self) -> str:
        chain = " && ".join(command.text for command in self.commands)
        if not self.unless_found:
            return chain
        return f"command -v {self.unless_found} || " + (f"({chain})" if len(self.commands) > 1 else chain)


@dataclass(frozen=True)
class DiscoveredSetup(Command):
    """A setup command that keeps what it was made from, so that the cache need not parse it."""

    install: Install
    needed_by: frozenset[tuple[str, str]]  # the folder and text of each command that cannot run without it


class CachedInstall(NamedTuple):
    """An install command, divided at the point where it first needs the project's own code."""

    ahead: str  # runs in a tree that holds `files` and nothing else; its result is cached
    after: str = ""  # runs in the real tree, in every review
    files: tuple[str, ...] = ()
    overrides_earlier: bool = False  # it can change what an earlier command installed, so it must stay after it


class UncacheableError(ValueError):
    """What the command installs may depend on more files than can be listed."""


class InstallFolder(NamedTuple):
    """Where in a commit an install command runs. Raises UncacheableError for what lies outside the commit."""

    snapshot: Snapshot
    path: str

    def at(self, name: str) -> str:
        path = posixpath.normpath(posixpath.join(self.path, name))
        if name.startswith("~") or path.startswith(("/", "..")):
            raise UncacheableError
        return path

    def has(self, name: str) -> bool:
        return self.at(name) in self.snapshot

    def read(self, name: str) -> str:
        entry = self.snapshot.entries.get(self.at(name))
        if entry is None or entry.kind != "file" or entry.size > _MAX_BYTES:
            raise UncacheableError
        return decode(self.snapshot.repository.blob(entry.oid))

    def here_and_above(self, *names: str) -> Iterator[str]:
        parts = self.at(".").split("/")
        paths = ("/".join([*parts[:depth], name]) for depth in range(len(parts) + 1) for name in names)
        return (path for path in paths if path in self.snapshot)

    def here_and_below(self, name: str) -> Iterator[str]:
        prefix = f"{self.at('.')}/".removeprefix("./")
        return (path for path in self.snapshot.entries if path.startswith(prefix) and f"/{path}".endswith(f"/{name}"))


class ProjectUsage(NamedTuple):
    """How the commands of a review use a project, which decides what is installed."""

    runs: Sequence[ToolCall]
    programs: Collection[str]  # every program and launcher on the way to those runs
    documented_installs: str  # the install commands that the instructions give
    installs: Sequence[tuple[str, Call]] = ()  # those that a workflow or a task runs first, each after its folder
    env: Mapping[str, str] = {}  # the variables that all of the commands have
    after: "ProjectUsage | None" = None  # for a linter, the tests' usage: what that installs is already there
    source: str = UNKNOWN_SOURCE  # where the first of the commands, or what it installs, is written down
