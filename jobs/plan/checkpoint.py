"""A run's whole state, and where it is kept. The key is the plan's content, so a finished run is also its result."""

import tempfile
from pathlib import Path
from typing import Literal, Protocol, Self

from pydantic import ValidationError

from config.errors import UsageError
from jobs.contracts.base import Value
from jobs.contracts.plan import PlanFinding, PlanReview, QuestionAnswer
from jobs.model.cache import digest
from jobs.plan.checklist.loop import Loop
from jobs.plan.design.loop import Round
from jobs.plan.draft import Draft

_MOST_FILES = 200


class Store(Protocol):
    """Serves one repository. Whatever it holds is believed, so no pull request may be able to write to it."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None: ...


class Checkpoint(Value):
    version: Literal[1] = 1
    terms: str  # a digest of what the plan is held to: standards, checklists, focus, critic and models
    words: str  # and one of the user's words, which may grow while a run waits
    critic: Literal["anthropic", "codex"] = "anthropic"
    focus: str | None = None
    draft: Draft
    rounds: tuple[Round, ...] = ()
    loops: tuple[Loop, ...] = ()
    organisation: QuestionAnswer | None = None  # the last step
    references: tuple[PlanFinding, ...] = ()
    told: tuple[str, ...] = ()  # questions that people have answered, each with its answer
    notes: tuple[str, ...] = ()
    inherited: PlanReview | None = None  # stands for all the steps

    @property
    def is_finished(self) -> bool:
        return self.organisation is not None or self.inherited is not None

    @property
    def asking(self) -> Loop | None:
        return next((each for each in self.loops if each.is_asking), None)

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    def with_loop(self, loop: Loop) -> Self:
        return self.changed(loops=tuple(loop if each.name == loop.name else each for each in self.loops))


def load(store: Store, key: str) -> Checkpoint | None:
    """One that is damaged, or of another version, is as good as none."""
    try:
        return Checkpoint.model_validate_json(store.get(key) or b"")
    except ValidationError:
        return None


def save(store: Store, key: str, checkpoint: Checkpoint) -> None:
    store.put(key, checkpoint.model_dump_json().encode())


class FileStore:
    """One file a plan, in the data folder. The oldest go."""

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
            for old in sorted(self._folder.glob("*.json"), key=lambda path: path.stat().st_mtime_ns)[:-_MOST_FILES]:
                old.unlink(missing_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot write to {self._folder}: {error.strerror}. Set VERDICTBOT_DATA_DIR.") from None
