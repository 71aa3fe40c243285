"""What a model may look up, and what its citations are checked against."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from config.globs import matches
from config.policy import Policy
from jobs.contracts.requirements import Document
from jobs.contracts.verdict import CommandRun
from jobs.languages.roles import role_of
from jobs.workspace.change import Change, FileChange
from jobs.workspace.snapshot import Snapshot

Origin = Literal["head", "base", "document", "output"]

# The worker's report is here. It argues for the change as a description does, so no verifier may read it.
CONTRACTS_FOLDER = ".verdictbot/"


@dataclass(frozen=True)
class Sources:
    head: Snapshot
    change: Change | None = None
    runs: tuple[CommandRun, ...] = ()
    documents: tuple[Document, ...] = ()  # citable; to be seen, they must be in the question too
    hidden: tuple[str, ...] = ()  # patterns of files that the model is not to read, such as the policy's `ignore`

    @classmethod
    def of(
        cls, change: Change, policy: Policy, *, runs: Iterable[CommandRun] = (), documents: Iterable[Document] = ()
    ) -> Self:
        return cls(change.head, change, tuple(runs), tuple(documents), (*policy.ignore, CONTRACTS_FOLDER))

    @property
    def changed_files(self) -> list[FileChange]:
        """Those that the model may read."""
        return [file for file in self.change.files if self.shows(file.path)] if self.change else []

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


def is_product_file(file: FileChange) -> bool:
    """Whether a change to it can make a document untrue: code and configuration, but not tests or prose."""
    return role_of(file.path) in ("source", "script", "other")


def run_name(run: CommandRun) -> str:
    """What the model calls a run. The same command may run in several folders."""
    return run.command if run.cwd == "." else f"{run.command} (in {run.cwd})"


def run_summary(run: CommandRun) -> str:
    """A line for a prompt. It holds nothing that differs between two runs with the same result."""
    return f"{run_name(run)}: {'no exit code' if run.exit is None else f'exit {run.exit}'}"
