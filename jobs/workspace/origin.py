"""Content that a commit only points to, LFS files and submodules, and where it comes from."""

import hashlib
import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from jobs.workspace.git import Repository, run_git
from jobs.workspace.snapshot import Snapshot

_MAX_POINTER_BYTES = 1024
_POINTER = re.compile(r"version \S+/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize ([0-9]{1,18})\s*")


@dataclass(frozen=True)
class Pointer:
    oid: str
    size: int

    def path_in(self, store: Path) -> Path:
        return store / self.oid[:2] / self.oid[2:4] / self.oid

    def matches(self, file: Path) -> bool:
        if not file.is_file() or file.stat().st_size != self.size:
            return False
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == self.oid


def find_pointers(snapshot: Snapshot) -> dict[str, Pointer]:
    """By path. A pointer counts only where `.gitattributes` hands the file to LFS."""
    attributes = (path for path in snapshot.entries if posixpath.basename(path) == ".gitattributes")
    if not any("filter=lfs" in (snapshot.text(path) or "") for path in attributes):
        return {}
    small = [path for path, entry in snapshot.entries.items() if entry.size <= _MAX_POINTER_BYTES]
    tracked = (path for path, value in snapshot.attribute("filter", small).items() if value == "lfs")
    found = ((path, _POINTER.fullmatch(snapshot.text(path) or "")) for path in tracked)
    return {path: Pointer(pointer[1], int(pointer[2])) for path, pointer in found if pointer}


@dataclass(frozen=True)
class Submodule:
    path: str
    commit: str
    name: str
    url: str


def find_submodules(snapshot: Snapshot) -> list[Submodule]:
    """Name and URL are empty for one that `.gitmodules` does not list."""
    links = {path: entry.oid for path, entry in snapshot.entries.items() if entry.kind == "submodule"}
    sections = _sections(snapshot) if links else {}
    listed = {keys.get("path", "").rstrip("/"): (name, keys.get("url", "")) for name, keys in sections.items()}
    return [Submodule(path, commit, *listed.get(path, ("", ""))) for path, commit in links.items()]


def _sections(snapshot: Snapshot) -> dict[str, dict[str, str]]:
    text = (snapshot.text(".gitmodules") or "").encode()
    query = ("config", "--file", "-", "--no-includes", "--null", "--list")
    sections: dict[str, dict[str, str]] = {}
    for entry in snapshot.repository.git(*query, stdin=text, accept=(0, 128)).decode(errors="replace").split("\0"):
        key, _, value = entry.partition("\n")
        if key.startswith("submodule."):
            name, _, setting = key.removeprefix("submodule.").rpartition(".")
            sections.setdefault(name, {})[setting] = value
    return sections


class MissingContentError(Exception):
    """The message gives the cause and the fix."""


@dataclass(frozen=True)
class OpenedSubmodule:
    """A submodule at its commit, and at the commit that the default branch pins, which names those inside it."""

    snapshot: Snapshot
    trusted: Snapshot | None
    origin: "Origin"


class Origin(Protocol):
    def submodule(self, wanted: Submodule, trusted: Collection[Submodule]) -> AbstractContextManager[OpenedSubmodule]:
        """`trusted` are the default branch's submodules. Raises MissingContentError."""

    def lfs_store(self, wanted: Collection[Pointer]) -> AbstractContextManager[Path]:
        """A folder that holds them all, checked against their digests. Raises MissingContentError."""


@dataclass(frozen=True)
class Clone:
    """What a clone on this machine already has. Nothing is fetched, and only objects are read: no configuration."""

    root: Path
    known_git_dirs: tuple[Path, ...] = ()

    @cached_property
    def git_dirs(self) -> tuple[Path, ...]:
        """A linked work tree has two: its own and the common one."""
        arguments = ("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
        return self.known_git_dirs or tuple(map(Path, os.fsdecode(run_git(arguments, cwd=self.root)).splitlines()))

    @contextmanager
    def submodule(self, wanted: Submodule, trusted: Collection[Submodule]) -> Iterator[OpenedSubmodule]:
        root = self.root / wanted.path
        is_plain = bool(wanted.name) and not wanted.name.startswith("/") and ".." not in wanted.name.split("/")
        kept = (git_dir / "modules" / wanted.name for git_dir in self.git_dirs if is_plain)
        embedded = (root / ".git",) if root.resolve() == self.root.resolve() / wanted.path else ()
        git_dirs = tuple(folder for folder in (*kept, *embedded) if os.path.isdir(folder / "objects"))  # noqa: PTH112
        object_format = "sha256" if len(wanted.commit) == 64 else "sha1"
        with TemporaryDirectory(prefix="verdictbot-") as own, Repository.create(Path(own), object_format) as borrowed:
            alternates = b"".join(os.fsencode(folder / "objects") + b"\n" for folder in git_dirs)
            Path(own, "objects/info/alternates").write_bytes(alternates)
            for shallow in (folder / "shallow" for folder in git_dirs if (folder / "shallow").is_file()):
                shutil.copyfile(shallow, Path(own, "shallow"))
            if not borrowed.resolve(wanted.commit):
                raise MissingContentError(
                    f"this clone lacks commit {wanted.commit[:12]} of the submodule `{wanted.path}`. "
                    "Get it with `git submodule update --init --recursive`."
                )
            yield OpenedSubmodule(Snapshot(borrowed, wanted.commit), None, Clone(root, git_dirs))

    @contextmanager
    def lfs_store(self, wanted: Collection[Pointer]) -> Iterator[Path]:
        stores = (git_dir / "lfs/objects" for git_dir in self.git_dirs)
        complete = (store for store in stores if all(pointer.matches(pointer.path_in(store)) for pointer in wanted))
        if not (store := next(complete, None)):
            raise MissingContentError("this clone lacks some LFS files. Get them with `git lfs fetch`.")
        yield store
