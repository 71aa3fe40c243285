"""Something that a change took away."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from jobs.checks.docs.passages import Passage
from jobs.contracts.requirements import Document


@dataclass(frozen=True)
class Loss:
    kind: Literal["file", "folder", "module", "symbol", "flag", "script", "variable"]
    name: str
    home: str  # the file of the base that had it
    word: str  # a page without this cannot name it
    is_named_in: Callable[[Passage, Document], bool]
    # Whether the mention is right after all, as the thing lives on in another form. Dear, and so asked last.
    survives: Callable[[Passage], bool] = lambda _: False
    successor: str | None = None
