"""What a model may look up, and what its citations are held against."""

from dataclasses import dataclass
from typing import Literal, Self

from config.globs import matches
from jobs.contracts.requirements import Document
from jobs.contracts.verdict import CommandRun
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

Origin = Literal["head", "base", "document", "output"]


@dataclass(frozen=True)
class Sources:
    head: Snapshot
    change: Change | None = None
    runs: tuple[CommandRun, ...] = ()
    documents: tuple[Document, ...] = ()  # citable; to be seen, they must be in the question too
    hidden: tuple[str, ...] = ()  # patterns of files that the model is not to read, such as the policy's `ignore`

    @classmethod
    def of(
        cls,
        change: Change,
        *,
        runs: tuple[CommandRun, ...] = (),
        documents: tuple[Document, ...] = (),
        hidden: tuple[str, ...] = (),
    ) -> Self:
        return cls(change.head, change, runs, documents, hidden)

    def shows(self, path: str) -> bool:
        return not (self.hidden and matches(path, self.hidden))

    def run(self, name: str) -> CommandRun | None:
        return next((run for run in self.runs if run_name(run) == name), None)

    def text(self, origin: Origin, name: str) -> str | None:
        if origin == "output":
            return run.tail if (run := self.run(name)) else None
        if origin == "document":
            return next((document.text for document in self.documents if document.source == name), None)
        snapshot = self.head if origin == "head" else self.change.base if self.change else None
        return snapshot.text(name) if snapshot and name in snapshot and self.shows(name) else None


def run_name(run: CommandRun) -> str:
    """What the model calls a run. The same command may run in several folders."""
    return run.command if run.cwd == "." else f"{run.command} (in {run.cwd})"


def run_summary(run: CommandRun) -> str:
    """A line for a prompt. It holds nothing that differs between two runs with the same result."""
    return f"{run_name(run)}: {'no exit code' if run.exit is None else f'exit {run.exit}'}"
