"""A model's claim counts only where its evidence is really there."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict, Field

from config.text import shorten, split_lines
from jobs.model.sources import Origin, Sources

# Less than this is on too many lines to show anything, unless it is all that the line has.
_SHORTEST_QUOTE = 6
_SHOWN_QUOTE = 200


class Citation(BaseModel):
    """A place, and the words that stand there."""

    model_config = ConfigDict(frozen=True, defer_build=True)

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
