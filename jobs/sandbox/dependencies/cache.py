"""Keeps installed dependencies between reviews. An entry is made only if the default branch has the same inputs.

An entry is made in a session of its own, whose tree holds only the files in the entry's key. So it has none of the
project's code, from any branch. Archives are packed and unpacked inside the sandbox, where their links lead nowhere.
"""

import hashlib
import os
import struct
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from config.settings.sandbox import SandboxSettings
from jobs.contracts.requirements import Command
from jobs.ecosystems.registry import all_toolchains
from jobs.sandbox.base import Sandbox, SandboxError, SandboxRun, Session
from jobs.sandbox.dependencies.plan import CacheInputs, plan_setup
from jobs.sandbox.supervisor import MIB
from jobs.workspace.git import GitError, Repository
from jobs.workspace.snapshot import Snapshot

_HEAD = struct.Struct(">QI")  # the archive's size and checksum
_CHUNK_BYTES = 1024 * 1024
_DAY_SECONDS = 24 * 3600

_ARCHIVE = "dependencies.tar"
_SECONDS = 600
_DOWNLOADS = " ".join(all_toolchains().download_folders)
_PACK = (
    f"git ls-files -z | xargs -0 rm -f -- && rm -rf .git {_DOWNLOADS} && "
    f'tar -b 512 -cf "$VERDICTBOT_EXCHANGE/{_ARCHIVE}" -C .. home tree'
)
_UNPACK = f'cd "$VERDICTBOT_EXCHANGE" && tar -b 512 -xf {_ARCHIVE} -C .. && rm {_ARCHIVE}'


Installer = Callable[[Session, Command], bool]


@dataclass(frozen=True)
class CacheStore:
    """The files in the data folder. The worker copies an entry's archive and never opens it.

    Needs no lock: an entry appears whole, by a rename, and whoever has it open keeps it through its removal.
    """

    data_dir: Path
    max_bytes: int
    days: int

    @property
    def _folder(self) -> Path:
        return self.data_dir / "dependencies-v1"

    def has(self, key: str) -> bool:
        return self._is_fresh(self._folder / f"{key}.entry")

    def copy_out(self, key: str, target: BinaryIO) -> bool:
        """False if the entry is damaged, and then it is removed."""
        path = self._folder / f"{key}.entry"
        with path.open("rb") as entry:
            if entry.read(_HEAD.size) != _copy(entry, target):
                path.unlink(missing_ok=True)
                return False
            os.utime(entry.fileno(), (time.time(), os.fstat(entry.fileno()).st_mtime))
        return True

    def add(self, key: str, archive: BinaryIO) -> bool:
        if os.fstat(archive.fileno()).st_size + _HEAD.size > self.max_bytes:
            return False
        descriptor, partial = tempfile.mkstemp(suffix=".partial", dir=self._ensure_folder())
        try:
            with os.fdopen(descriptor, "wb") as entry:
                entry.seek(_HEAD.size)
                head = _copy(archive, entry)
                entry.seek(0)
                entry.write(head)
            Path(partial).replace(self._folder / f"{key}.entry")
        finally:
            Path(partial).unlink(missing_ok=True)
        self.clean()
        return True

    def has_failed(self, key: str) -> bool:
        return self._is_fresh(self._folder / f"{key}.failed")

    def mark_failed(self, key: str) -> None:
        """For a day, so that not every review pays for a try that fails."""
        (self._ensure_folder() / f"{key}.failed").touch()

    def clean(self) -> None:
        """Keep the most recently used entries that fit."""
        entries = []
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):  # another worker may be cleaning too
                if not self._is_fresh(path):
                    path.unlink()
                elif path.suffix == ".entry":
                    entries.append((path.stat().st_atime, path.stat().st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            if (total := total + size) > self.max_bytes:
                path.unlink(missing_ok=True)

    def _is_fresh(self, path: Path) -> bool:
        """Age counts from the making and not from the last use, so that versions that nothing pins move on."""
        try:
            return time.time() - path.stat().st_mtime < (self.days if path.suffix == ".entry" else 1) * _DAY_SECONDS
        except OSError:
            return False

    def _ensure_folder(self) -> Path:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return self._folder


def _copy(source: BinaryIO, target: BinaryIO) -> bytes:
    size = checksum = 0
    while chunk := source.read(_CHUNK_BYTES):
        target.write(chunk)
        size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return _HEAD.pack(size, checksum)


class CacheEntry(NamedTuple):
    key: str
    after: tuple[str, ...]  # what is left of the first setup commands


def open_store() -> CacheStore:
    settings = SandboxSettings.load()
    return CacheStore(settings.data_dir, settings.sandbox_cache_mib * MIB, settings.sandbox_cache_days)


@dataclass(frozen=True)
class DependencyCache:
    """No error of the cache is raised: there is no entry, and the caller sets up without it."""

    scope: str
    trusted: Snapshot
    sandbox: Sandbox
    env: Mapping[str, str]
    store: CacheStore = field(default_factory=open_store)

    def entry_for(self, setup: Sequence[Command], snapshot: Snapshot, install: Installer) -> CacheEntry | None:
        try:
            if not self.store.max_bytes or not (toolchain := self.sandbox.toolchain()):
                return None
            if not (plan := plan_setup(setup, snapshot)).ahead.commands:
                return None
            key = self._key(toolchain, plan.ahead)
            if self.store.has(key):
                return CacheEntry(key, plan.after)
            is_trusted = plan.ahead == plan_setup(setup, self.trusted).ahead
            is_made = is_trusted and not self.store.has_failed(key) and self._make(key, plan.ahead, install)
        except (OSError, GitError, SandboxError):
            return None
        return CacheEntry(key, plan.after) if is_made else None

    def unpack(self, entry: CacheEntry, session: Session) -> bool:
        """After False, the session may hold part of the entry."""
        try:
            with session.writing(_ARCHIVE) as archive:
                is_intact = self.store.copy_out(entry.key, archive)
            return is_intact and session.run(SandboxRun(_UNPACK, _SECONDS)).exit == 0
        except (OSError, SandboxError):
            return False

    def _key(self, toolchain: str, inputs: CacheInputs) -> str:
        commands = [(command.step.cwd, command.step.run) for command in inputs.commands]
        files = [(path, entry.mode, entry.oid) for path, entry in inputs.files.items()]
        parts = (self.scope, toolchain, sorted(self.env.items()), commands, files)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def _make(self, key: str, inputs: CacheInputs, install: Installer) -> bool:
        with _inputs_commit(inputs, self.trusted) as commit, self.sandbox.session(commit) as session:
            is_made = all(install(session, command) for command in inputs.commands) and self._pack(key, session)
        if not is_made:
            self.store.mark_failed(key)
        return is_made

    def _pack(self, key: str, session: Session) -> bool:
        if session.run(SandboxRun(_PACK, _SECONDS)).exit != 0 or not (archive := session.reading(_ARCHIVE)):
            return False
        with archive:
            return self.store.add(key, archive)


@contextmanager
def _inputs_commit(inputs: CacheInputs, trusted: Snapshot) -> Iterator[Snapshot]:
    """A commit of the inputs' files alone. A placeholder stands for each folder that a command runs in."""
    files = {f"{command.step.cwd}/.verdictbot".removeprefix("./"): ("100644", b"") for command in inputs.commands}
    files |= {path: (entry.mode, trusted.repository.blob(entry.oid)) for path, entry in inputs.files.items()}
    stream = [b"commit refs/heads/inputs\ncommitter verdictbot <verdictbot@localhost> 0 +0000\ndata 0\n"]
    for path, (mode, data) in files.items():
        quoted = "".join(f"\\{byte:03o}" for byte in path.encode())
        stream += [f'M {mode} inline "{quoted}"\ndata {len(data)}\n'.encode(), data, b"\n"]
    with TemporaryDirectory(prefix="verdictbot-") as folder, Repository.create(Path(folder)) as repository:
        repository.git("fast-import", "--quiet", stdin=b"".join(stream))
        yield Snapshot(repository, repository.git("rev-parse", "inputs").decode().strip())
