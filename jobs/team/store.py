"""A team's files on disk, which git often ignores. Other programs write them too."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from config.errors import UsageError
from config.text import decode
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.contracts.team import TeamState
from jobs.team.names import STATE_SUFFIX, log_name, state_names
from jobs.team.state_files import MAX_BYTES, BrokenStateError, TeamStateFiles, parse_state_files, spec_names

_TORN_SECONDS = 0.5
_NO_SPEC = "The team state names {}, which is no Markdown or JSON file in the repository. Correct the path."


@dataclass(frozen=True)
class TeamStateStore:
    root: Path  # of the repository
    state: Path

    @property
    def log(self) -> Path:
        return self.state.with_name(log_name(self.state.name))

    @property
    def in_repository(self) -> list[str]:
        return [str(path.relative_to(self.root)) for path in (self.state, self.log) if path.is_relative_to(self.root)]

    def read(self) -> TeamStateFiles:
        """A file that looks broken gets a second look, as a program that takes no lock may be halfway through it."""
        with suppress(BrokenStateError):
            return self._read()
        time.sleep(_TORN_SECONDS)
        return self._read()

    def update(
        self, change: Callable[[TeamStateFiles], TeamStateFiles], *, only_if: Callable[[TeamState], bool]
    ) -> TeamStateFiles | None:
        """Read, change and write under the lock. Gives the files as they were read, or None if they fail `only_if`.

        The progress file goes first. After a crash between the two, the review is done again and nothing is missing.
        """
        with self._locked():
            before = self.read()
            if not only_if(before.state):
                return None
            after = change(before)
            try:
                if appended := after.log[len(before.log) :]:
                    _write(self.log, appended, os.O_APPEND | os.O_NOFOLLOW)
                if after.text != before.text:
                    self._replace(after.text)
            except OSError as error:
                raise UsageError(f"Cannot write in {self.state.parent}: {error.strerror}.") from None
        return before

    def specs(self, state: TeamState) -> tuple[list[Document], tuple[Undecided, ...]]:
        """Those that were read, and an error for each that the state file names in vain."""
        named, implied = spec_names(str(self.state), state)
        paths = {(self.root / name).resolve(): name for name in (*implied, *named) if "\0" not in name}
        texts = {path: text for path in paths if (text := self._spec_text(path)) is not None}
        specs = [Document(os.path.relpath(path, self.root), text) for path, text in texts.items()]
        missing = (name for name in named if name not in {paths[path] for path in texts})
        return specs, tuple(Undecided(code="unreadable-spec", reason=_NO_SPEC.format(name)) for name in missing)

    def _spec_text(self, path: Path) -> str | None:
        """Its text goes to the model, so a state file cannot point just anywhere."""
        is_near = path.is_relative_to(self.root) or path.is_relative_to(self.state.parent)
        if is_near and path.suffix.lower() in (".md", ".markdown", ".json"):
            with suppress(BrokenStateError):
                return decode(_bytes_of(path))
        return None

    def _read(self) -> TeamStateFiles:
        log = _bytes_of(self.log, tail=True) if os.path.lexists(self.log) else b""
        return parse_state_files(self.state, _bytes_of(self.state), log.decode(errors="replace"))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The folder is locked, since the file is replaced. The system lets go when the process ends."""
        folder = os.open(self.state.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)

    def _replace(self, text: str) -> None:
        draft = self.state.with_name(f".{self.state.name}.tmp")
        draft.unlink(missing_ok=True)
        try:
            _write(draft, text, os.O_EXCL)
            facts = self.state.stat()
            draft.chmod(facts.st_mode)
            with suppress(PermissionError):  # only root can give a file away, and only root needs to
                os.chown(draft, facts.st_uid, facts.st_gid)
            draft.replace(self.state)
        finally:
            draft.unlink(missing_ok=True)


def find_store(root: Path, branch: str, given: Path | None) -> TeamStateStore:
    """The given file, else the branch's own. On no branch, the only one that there is."""
    if given:
        return TeamStateStore(root, given.resolve())
    others = sorted(root.glob(f"plans/**/*-{STATE_SUFFIX}"))
    own = [root / name for name in state_names(branch) if root / name in others]
    found = own[:1] or [path for path in others if not branch or _branch_in(root, path) in (branch, None)]
    if len(found) != 1:
        raise UsageError(
            f"Cannot tell which team state is meant: there is no {state_names(branch or '<branch>')[0]} "
            f"in {root}. Name the file with --state."
        )
    if not found[0].resolve().is_relative_to(root):
        raise UsageError(f"{found[0]} leads out of the repository. If that is meant, name it with --state.")
    return TeamStateStore(root, found[0].resolve())


def _branch_in(root: Path, state: Path) -> str | None:
    with suppress(BrokenStateError):
        return TeamStateStore(root, state).read().state.metadata.branch
    return None


def _bytes_of(path: Path, *, tail: bool = False) -> bytes:
    """At most one byte past the limit, from the start or else from the `tail`."""
    if path.is_symlink() or not path.is_file():
        raise BrokenStateError(path, "it is not a plain file" if os.path.lexists(path) else "there is no such file")
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - MAX_BYTES) if tail else 0)
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BrokenStateError(path, f"it cannot be read ({error.strerror})") from None


def _write(path: Path, text: str, flags: int) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o666), "wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
