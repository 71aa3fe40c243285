"""Brings installed dependencies into a session, and makes the entry first if the default branch has the same inputs.

An entry is made in a session of its own, whose tree holds only the files in the entry's key. So it has none of the
project's code, from any branch. Archives are packed and unpacked inside the sandbox, where their links lead nowhere.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from config.settings.sandbox import SandboxSettings
from jobs.contracts.requirements import Command
from jobs.ecosystems.registry import toolchains
from jobs.sandbox.base import Sandbox, SandboxError, SandboxRun, Session
from jobs.sandbox.dependencies.plan import CacheInputs, plan_setup
from jobs.sandbox.dependencies.store import CacheStore
from jobs.sandbox.supervisor import MIB
from jobs.workspace.git import GitError
from jobs.workspace.repository import Repository
from jobs.workspace.snapshot import Snapshot

_ARCHIVE = "dependencies.tar"
_SECONDS = 600
_DOWNLOADS = " ".join(folder for toolchain in toolchains() for folder in toolchain.download_folders)
_PACK = (
    f"git ls-files -z | xargs -0 rm -f -- && rm -rf .git {_DOWNLOADS} && "
    f'tar -b 512 -cf "$VERDICTBOT_EXCHANGE/{_ARCHIVE}" -C .. home tree'
)
_UNPACK = f'cd "$VERDICTBOT_EXCHANGE" && tar -b 512 -xf {_ARCHIVE} -C .. && rm {_ARCHIVE}'


Installer = Callable[[Session, Command], bool]


@dataclass(frozen=True)
class CacheEntry:
    store: CacheStore
    key: str
    after: tuple[str, ...]  # what is left of the first setup commands

    def unpack(self, session: Session) -> bool:
        """After False, the session may hold part of the entry."""
        try:
            with session.writing(_ARCHIVE) as archive:
                is_intact = self.store.copy_out(self.key, archive)
            return is_intact and session.run(SandboxRun(_UNPACK, _SECONDS)).exit == 0
        except (OSError, SandboxError):
            return False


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
                return CacheEntry(self.store, key, plan.after)
            is_trusted = plan.ahead == plan_setup(setup, self.trusted).ahead
            is_made = is_trusted and not self.store.has_failed(key) and self._make(key, plan.ahead, install)
        except (OSError, GitError, SandboxError):
            return None
        return CacheEntry(self.store, key, plan.after) if is_made else None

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
