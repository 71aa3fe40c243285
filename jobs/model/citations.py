"""Checks that the text which a model quotes is really where it says."""

from collections.abc import Iterable

from pydantic import Field

from config.text import shorten, split_lines
from jobs.model.question import ModelAnswer
from jobs.model.sources import Origin, Sources
from jobs.workspace.change import Change

# Less than this is on too many lines to show anything, unless it is all that the line has.
_SHORTEST_QUOTE = 6
_SHOWN_QUOTE = 200


class Citation(ModelAnswer, title="Citation"):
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


def citation_error(citation: Citation, sources: Sources) -> str | None:
    """Why the citation is false, or None."""
    text = sources.text(citation.origin, citation.path)
    if text is None:
        return f"{shorten(citation.path, 200)} is not there to cite as `{citation.origin}`"
    if is_quoted(text, None if citation.origin == "output" else citation.line, citation.quote):
        return None
    return f"the quote is not at {citation.place}, or is too short to show anything"


def citation_errors(citations: Iterable[Citation], sources: Sources) -> str | None:
    """For a question's `check`. An empty list passes, so the caller says when an answer needs a citation."""
    return join_errors(citation_error(citation, sources) for citation in citations)


def join_errors(errors: Iterable[str | None]) -> str | None:
    return "; ".join(filter(None, errors)) or None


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
    wanted, lines = _normalize_spaces(quote), split_lines(text)
    if not any(character.isalnum() for character in wanted):
        return False
    if line is not None and not 1 <= line <= len(lines):
        return False
    if len(wanted) < _SHORTEST_QUOTE:
        return wanted in map(_normalize_spaces, lines if line is None else [lines[line - 1]])
    if line is None:
        return wanted in _normalize_spaces(text)
    return 0 <= _normalize_spaces(" ".join(lines[line - 1 :])).find(wanted) < len(_normalize_spaces(lines[line - 1]))


def _normalize_spaces(text: str) -> str:
    return " ".join(text.split())
