"""A model's claim counts only where its evidence is really there."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from config.text import shorten, split_lines
from jobs.model.question import Answer
from jobs.model.sources import Origin, Sources
from jobs.workspace.change import Change

# Less than this is on too many lines to show anything, unless it is all that the line has.
_SHORTEST_QUOTE = 6
_SHOWN_QUOTE = 200


class Citation(Answer, title="Citation"):
    description = "A place, and the words that stand there."

    origin: Origin
    path: str
    line: int = Field(description="Where the quote starts.")
    quote: str

    @property
    def place(self) -> str:
        if self.origin == "output":
            return f"output of `{self.path}`"
        return f"{self.path}:{self.line}" + (" (before the change)" if self.origin == "base" else "")

    def __str__(self) -> str:
        return f"{self.place} `{shorten(self.quote, _SHOWN_QUOTE)}`"


class Verification(Answer, title="Verification"):
    description = "A second reader's word on what a first one suspects."

    outcome: Literal["cannot_tell", "confirmed", "rejected"]
    citations: list[Citation] = Field(description="What you relied on. `confirmed` needs at least one.")

    def fault(self, sources: Sources) -> str | None:
        """An invented reason to drop a suspect is as bad as an invented suspect."""
        if self.outcome == "confirmed" and not self.citations:
            return "`confirmed` needs a citation"
        return citations_fault(self.citations, sources)


def citation_fault(citation: Citation, sources: Sources) -> str | None:
    """Why the citation does not hold, if it does not."""
    text = sources.text(citation.origin, citation.path)
    if text is None:
        return f"{shorten(citation.path, 200)} is not there to cite as `{citation.origin}`"
    if is_quoted(text, None if citation.origin == "output" else citation.line, citation.quote):
        return None
    return f"the quote is not at {citation.place}, or is too short to show anything"


def citations_fault(citations: Iterable[Citation], sources: Sources) -> str | None:
    """Made for a question's `check`. No citations, no fault: say yourself when an answer needs one."""
    return "; ".join(fault for each in citations if (fault := citation_fault(each, sources))) or None


def is_added(citation: Citation, change: Change) -> bool:
    file = change.by_path.get(citation.path)
    return citation.origin == "head" and file is not None and citation.line in file.added_lines


def is_removed(citation: Citation, change: Change) -> bool:
    """A renamed file is gone from where it was, with all its lines."""
    file = next((file for file in change.files if file.old_path == citation.path), None)
    gone = file is not None and (file.status == "renamed" or citation.line in file.removed_lines)
    return citation.origin == "base" and gone


def is_changed(citation: Citation, change: Change) -> bool:
    """Added, removed, or moved with its file."""
    file = change.by_path.get(citation.path)
    is_moved = citation.origin == "head" and file is not None and file.status == "renamed"
    return is_moved or is_added(citation, change) or is_removed(citation, change)


def is_quoted(text: str, line: int | None, quote: str) -> bool:
    """Whether the quote starts on that line, or with None on any line. White space may differ, and nothing else."""
    wanted, lines = _squeezed(quote), split_lines(text)
    if not any(character.isalnum() for character in wanted):
        return False
    if line is not None and not 1 <= line <= len(lines):
        return False
    if len(wanted) < _SHORTEST_QUOTE:
        return wanted in map(_squeezed, lines if line is None else [lines[line - 1]])
    if line is None:
        return wanted in _squeezed(text)
    return 0 <= _squeezed(" ".join(lines[line - 1 :])).find(wanted) < len(_squeezed(lines[line - 1]))


def _squeezed(text: str) -> str:
    return " ".join(text.split())
