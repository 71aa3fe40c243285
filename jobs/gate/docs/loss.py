"""Something that a change took away."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from jobs.contracts.duties import Document
from jobs.gate.docs.passages import Passage


@dataclass(frozen=True)
class Loss:
    kind: Literal["file", "folder", "module", "symbol", "flag", "script", "variable"]
    name: str
    home: str  # the file of the base that had it
    word: str  # a page without this cannot name it
    is_named_in: Callable[[Passage, Document], bool]
    # The same change may have moved it, or kept it in another form. Finding out is dear, so this is asked last.
    survives: Callable[[Passage], bool]
    successor: str | None = None
