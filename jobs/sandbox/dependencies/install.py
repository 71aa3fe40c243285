"""An install command, cut in two at the point where it first needs the project's own code."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from config.text import decode
from jobs.workspace.snapshot import Snapshot

_MAX_BYTES = 32 * 1024 * 1024


class UncacheableError(Exception):
    """What the command installs may depend on more than we can name."""


@dataclass(frozen=True)
class Install:
    ahead: str  # runs in a tree that holds `files` and nothing else; its result is what is kept
    after: str = ""  # runs in the real tree, in every review
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Folder:
    """Where in a commit a command runs."""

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
