"""Keeps installed dependencies between reviews. An entry is made only if the default branch has the same inputs.

An entry is made in a session of its own, whose tree holds only the files in the entry's key. So it has none of the
project's code, from any branch. Archives are packed and unpacked inside the sandbox, where their links lead nowhere.
"""

import hashlib
import os
import re
import struct
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory, mkstemp
from typing import BinaryIO, NamedTuple

from config.settings.sandbox import SandboxSettings
from jobs.contracts.requirements import Command
from jobs.ecosystems.install import CachedInstall, DiscoveredSetup, Install, InstallCommand, InstallFolder
from jobs.ecosystems.registry import all_toolchains, ecosystems
from jobs.formats.shell import split_at_and, words_of
from jobs.sandbox.base import Sandbox, SandboxError, SandboxRun, Session
from jobs.sandbox.process import MIB
from jobs.workspace.git import GitError, Repository
from jobs.workspace.snapshot import Snapshot, TreeEntry

# One program and its words, with nothing for a shell to decide.
_PLAIN = re.compile(r"""(?:[\w@+=:,./~\[\] -]|'[^'\n]*'|"[^"$`\\\n]*")++""")
_UNLESS_FOUND = re.compile(r"command -v ([\w.-]+) \|\| (?:\((.*)\)|([^&]*))")

_HEAD = struct.Struct(">QI")  # the archive's size and checksum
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


class CacheInputs(NamedTuple):
    """What makes one entry of the cache: these commands, in a tree of these files."""

    commands: tuple[Command, ...]
    files: Mapping[str, TreeEntry]


class SetupPlan(NamedTuple):
    ahead: CacheInputs
    after: tuple[str, ...]  # what is left of the first setup commands, if anything; the others run as they are


def plan_setup(setup: Sequence[Command], snapshot: Snapshot) -> SetupPlan:
    """What can be done ahead from manifests alone. Stops at an unknown command, which may change the later ones."""
    ahead, after, files = [], [], dict[str, TreeEntry]()
    has_repeated = False
    for command in setup:
        install = command.install if isinstance(command, DiscoveredSetup) else _parse(command)
        known, rest = _divide(install, command.step.run, InstallFolder(snapshot, command.step.cwd))
        if not known:
            break
        left = []
        for text, cached in known:
            left.append(text if has_repeated and cached.overrides_earlier else cached.after)
            has_repeated = has_repeated or cached.after == text
            files |= {path: snapshot.entries[path] for path in cached.files}
        if script := _chain([cached.ahead for _, cached in known]):
            ahead.append(Command(command.step.model_copy(update={"run": script}), command.source))
        after.append(_chain([*left, *rest]))
        if rest:
            break
    return SetupPlan(CacheInputs(tuple(ahead), dict(sorted(files.items()))), tuple(after))


def _chain(scripts: Sequence[str]) -> str:
    return " && ".join(filter(None, scripts))


def _parse(command: Command) -> Install:
    """A line of the policy's `setup`. A part of it that is not plain gets no words, and so is never recognised."""
    script = command.step.run.strip()
    guarded = _UNLESS_FOUND.fullmatch(script)
    parts = split_at_and((guarded[2] or guarded[3] or "") if guarded else script)
    commands = tuple(InstallCommand(part, tuple(words_of(part)) if _PLAIN.fullmatch(part) else ()) for part in parts)
    return Install(commands, command.step.cwd, command.source, guarded[1] if guarded else None)


def _divide(install: Install, script: str, folder: InstallFolder) -> tuple[list[tuple[str, CachedInstall]], list[str]]:
    """The leading commands that can be cached, each after its text, and the texts of the others."""
    known = []
    for command in install.commands:
        if not (cached := _cached_install(command, folder)):
            break
        known.append((command.text, cached))
    rest = [command.text for command in install.commands[len(known) :]]
    if not install.unless_found:
        return known, rest
    is_tool = not rest and not any(cached.after or cached.files for _, cached in known)
    return ([(script, CachedInstall(script))], []) if is_tool else ([], [script])


def _cached_install(command: InstallCommand, folder: InstallFolder) -> CachedInstall | None:
    names = filter(None, (ecosystem.cache_function for ecosystem in ecosystems()))
    answers: Iterator[CachedInstall | None] = (resolve_name(name)(command, folder) for name in names)
    try:
        cached = next(filter(None, answers), None) if command.words else None
    except (ValueError, RecursionError):  # uncacheable, or the command itself will say what is wrong with a file
        return None
    entries = [folder.snapshot.entries.get(path) for path in cached.files] if cached else []
    return cached if all(entry and entry.kind == "file" for entry in entries) else None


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
        descriptor, partial = mkstemp(suffix=".partial", dir=self._ensure_folder())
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
    while chunk := source.read(MIB):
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

    def _make(self, key: str, inputs: CacheInputs, install: Installer) -> bool:
        with _inputs_commit(inputs, self.trusted) as commit, self.sandbox.session(commit) as session:
            is_installed = all(install(session, command) for command in inputs.commands)
            is_packed = is_installed and session.run(SandboxRun(_PACK, _SECONDS)).exit == 0
            if is_packed and (archive := session.reading(_ARCHIVE)):
                with archive:
                    if self.store.add(key, archive):
                        return True
        self.store.mark_failed(key)
        return False

    def _key(self, toolchain: str, inputs: CacheInputs) -> str:
        commands = [
            (command.step.cwd, command.step.run, *sorted(command.step.env.items())) for command in inputs.commands
        ]
        files = [(path, entry.mode, entry.oid) for path, entry in inputs.files.items()]
        parts = (self.scope, toolchain, sorted(self.env.items()), commands, files)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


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
