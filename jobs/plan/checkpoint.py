"""A plan review's whole state, stored by the plan's content. The last checkpoint of a run is also its result."""

import tempfile
from pathlib import Path
from typing import Literal, Protocol, Self

from pydantic import ValidationError

from config.errors import UsageError
from jobs.contracts.base import Value
from jobs.contracts.plan import PlanFinding, PlanReview, QuestionAnswer
from jobs.model.cache import digest
from jobs.plan.draft import Draft
from jobs.plan.state import ChecklistState, DesignRound

_MAX_FILES = 200


class CheckpointStore(Protocol):
    """Serves one repository. Its contents are trusted, so no pull request may be able to write to it."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None: ...


class Checkpoint(Value):
    """Field names are stored, here and in the values inside, and cannot be changed."""

    version: Literal[1] = 1
    terms: str  # a digest of what the plan is checked against: standards, checklists, focus, critic and models
    words: str  # a digest of the user's words, which may grow while a run waits
    critic: Literal["anthropic", "codex"] = "anthropic"
    focus: str | None = None
    draft: Draft
    rounds: tuple[DesignRound, ...] = ()
    loops: tuple[ChecklistState, ...] = ()
    organisation: QuestionAnswer | None = None  # the last step
    references: tuple[PlanFinding, ...] = ()
    told: tuple[str, ...] = ()  # questions that people have answered, each with its answer
    notes: tuple[str, ...] = ()
    inherited: PlanReview | None = None  # an earlier review's result, which replaces all the steps

    @property
    def is_finished(self) -> bool:
        return self.organisation is not None or self.inherited is not None

    @property
    def waiting_checklist(self) -> ChecklistState | None:
        return next((loop for loop in self.loops if loop.is_asking), None)

    def with_loop(self, loop: ChecklistState) -> Self:
        return self.replace(loops=tuple(loop if old.name == loop.name else old for old in self.loops))


def load(store: CheckpointStore, key: str) -> Checkpoint | None:
    """None also for a checkpoint that is damaged or of another version."""
    try:
        return Checkpoint.model_validate_json(store.get(key) or b"")
    except ValidationError:
        return None


def save(store: CheckpointStore, key: str, checkpoint: Checkpoint) -> None:
    store.put(key, checkpoint.model_dump_json().encode())


class FileCheckpoints:
    """One file for each plan, in the data folder. The oldest are deleted."""

    def __init__(self, data_dir: Path, scope: str) -> None:
        self._folder = data_dir / "plans" / digest(scope)[:32]

    def get(self, key: str) -> bytes | None:
        try:
            return (self._folder / f"{key}.json").read_bytes()
        except OSError:
            return None

    def put(self, key: str, data: bytes) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(data)
            Path(file.name).replace(self._folder / f"{key}.json")
            for old in sorted(self._folder.glob("*.json"), key=lambda path: path.stat().st_mtime_ns)[:-_MAX_FILES]:
                old.unlink(missing_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot write to {self._folder}: {error.strerror}. Set VERDICTBOT_DATA_DIR.") from None
