"""The files of a commit that are only pointers into Git LFS."""

import hashlib
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.workspace.git import path_text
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
    small = (path for path in _tracked(snapshot) if snapshot.entries[path].size <= _MAX_POINTER_BYTES)
    found = ((path, _POINTER.fullmatch(snapshot.text(path) or "")) for path in small)
    return {path: Pointer(pointer[1], int(pointer[2])) for path, pointer in found if pointer}


def _tracked(snapshot: Snapshot) -> list[str]:
    git = snapshot.repository.git
    with TemporaryDirectory(prefix="verdictbot-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        git("read-tree", snapshot.commit, env=env)
        paths = git("ls-files", "-z", env=env)
        fields = git("check-attr", "--cached", "-z", "--stdin", "filter", stdin=paths, env=env).split(b"\0")
    return [path_text(path) for path, value in zip(fields[::3], fields[2::3], strict=False) if value == b"lfs"]
