"""The folders of a session on the worker's disk. Whatever is in them may have been made by hostile code."""

import fcntl
import os
import stat
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from jobs.sandbox.base import Fill, SandboxError
from jobs.workspace.checkout import check_out
from jobs.workspace.snapshot import Snapshot

MAX_EXCHANGE_BYTES = 32 * 1024 * 1024
_PREFIX = "verdictbot-sandbox-"


@dataclass(frozen=True)
class SessionPaths:
    """The paths of a session's folders, either as the worker sees them or as its commands do."""

    root: Path

    @property
    def tree(self) -> Path:
        return self.root / "tree"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def exchange(self) -> Path:
        return self.root / "exchange"

    @property
    def run(self) -> Path:
        """Deleted after each run."""
        return self.root / "run"

    @property
    def scripts(self) -> Path:
        return self.run / "scripts"

    @property
    def status(self) -> Path:
        return self.run / "status"

    @property
    def tmp(self) -> Path:
        return self.run / "tmp"


@dataclass(frozen=True)
class SessionFolders(SessionPaths):
    owner: int | None = None  # the user that commands run as, if not the worker's

    def make(self, *paths: Path) -> None:
        """Make folders that commands can write in."""
        for folder in paths:
            folder.mkdir()
            if self.owner is not None:
                os.chown(folder, self.owner, self.owner)

    @contextmanager
    def one_run(self) -> Iterator[None]:
        try:
            self.run.mkdir()
            self.make(self.status, self.tmp)
            yield
        finally:
            remove(self.run)

    def fill_tree(self, snapshot: Snapshot | None, extra_commits: Sequence[str] = (), fill: Fill | None = None) -> None:
        if snapshot:
            check_out(snapshot, self.tree, extra_commits)
            if fill:
                fill(snapshot, self.tree)
        if self.owner is not None:
            chown = ["chown", "-RhP", f"{self.owner}:{self.owner}", str(self.tree)]
            if (done := subprocess.run(chown, capture_output=True, text=True, check=False)).returncode:
                raise SandboxError(f"Cannot hand the tree to user {self.owner}: {done.stderr[:200]}")


class BaseSession:
    """The part of a session that moves files in and out."""

    def __init__(self, folders: SessionFolders) -> None:
        self.folders = folders

    def put(self, name: str, data: bytes) -> None:
        with self.writing(name) as file:
            file.write(data)

    def take(self, name: str) -> bytes | None:
        path = self._exchange_path(name)
        data = read_end(path, MAX_EXCHANGE_BYTES + 1)
        with suppress(OSError):
            path.unlink()
        return None if data is None or len(data) > MAX_EXCHANGE_BYTES else data

    def writing(self, name: str) -> BinaryIO:
        path = self._exchange_path(name)
        if os.path.lexists(path):
            remove(path)
        file = path.open("xb")
        if (owner := self.folders.owner) is not None:
            os.fchown(file.fileno(), owner, owner)
        return file

    def reading(self, name: str) -> BinaryIO | None:
        return _open_plain(self._exchange_path(name))

    def _exchange_path(self, name: str) -> Path:
        if "/" in name or name in ("", ".", ".."):
            raise ValueError(f"{name!r} is not a plain file name")
        self.folders.exchange.chmod(0o755)
        return self.folders.exchange / name


def read_end(path: Path, limit: int) -> bytes | None:
    """The last `limit` bytes of a plain file."""
    if not (file := _open_plain(path)):
        return None
    with file:
        return os.pread(file.fileno(), limit, max(0, os.fstat(file.fileno()).st_size - limit))


def _open_plain(path: Path) -> BinaryIO | None:
    """None for anything but a plain file: a link is not followed, a FIFO not awaited."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    return None


def write_public(path: Path, text: str) -> None:
    """Write a file that any user can read and run, whatever the worker's umask."""
    path.parent.mkdir(exist_ok=True)
    path.parent.chmod(0o755)
    path.write_bytes(text.encode(errors="replace"))
    path.chmod(0o755)


def remove(path: Path) -> None:
    """The system's tools manage any depth, which `shutil.rmtree` does not."""
    if not _succeeds("rm", "-rf", path):
        _succeeds("chmod", "-R", "u+rwx", path)
        _succeeds("rm", "-rf", path)


def _succeeds(*command: str | Path) -> bool:
    quiet = subprocess.DEVNULL
    return subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, check=False).returncode == 0


@contextmanager
def session_folders(owner: int | None = None) -> Iterator[SessionFolders]:
    """New folders for a session, locked while this process uses them."""
    parent = Path(tempfile.gettempdir()).resolve()
    _remove_abandoned(parent)
    try:
        root = Path(tempfile.mkdtemp(prefix=f".{_PREFIX}", dir=parent))
    except OSError as error:
        raise SandboxError(f"Cannot make a folder in {parent}: {error.strerror}. Set TMPDIR to another.") from None
    lock = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Only now does it get a name that `_remove_abandoned` looks for.
        root = root.rename(parent / root.name.removeprefix("."))
        folders = SessionFolders(root, owner)
        folders.make(folders.home, folders.exchange)
        folders.tree.mkdir()
        yield folders
    finally:
        remove(root)
        os.close(lock)


def _remove_abandoned(parent: Path) -> None:
    """Remove this user's session folders that no process has locked."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(lock).st_uid == os.geteuid():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove(folder)
            finally:
                os.close(lock)
