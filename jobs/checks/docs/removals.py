"""Something that a change removed, and the search for what is left of it."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from jobs.checks.docs.passages import Passage
from jobs.contracts.requirements import Document
from jobs.languages.roles import role_of
from jobs.workspace.snapshot import SearchMatch, Snapshot

WORD = re.compile(r"\w+")

_COMMENT = re.compile(r'\s*(?:#(?![\[!]|define)|//|/\*|\* |"""|<!--)')


class Removal(NamedTuple):
    kind: Literal["file", "folder", "module", "symbol", "flag", "script", "variable"]
    name: str
    old_path: str  # the file of the base that had it
    is_named_in: Callable[[Passage, Document], bool]
    # Whether the mention is right after all, as the thing exists in another form. Slow, and so asked last.
    still_exists: Callable[[Passage], bool] = lambda _: False
    new_path: str | None = None

    @property
    def keyword(self) -> str:
        """A page without this cannot name it."""
        return self.name.rpartition("/")[2] if self.kind in ("file", "folder") else self.name


class CodeSearch:
    """Searches the code and configuration of a commit. Prose and comments go stale too, and do not count."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._found: dict[str, list[SearchMatch]] = {}

    def find(self, name: str) -> list[SearchMatch]:
        """The lines that have the name as a whole word."""
        if name not in self._found:
            whole = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])" if "-" in name else re.escape(name))
            self._found[name] = [
                match
                for match in self.snapshot.search([name], words=True)
                if role_of(match.path) != "docs" and not _COMMENT.match(match.text) and whole.search(match.text)
            ]
        return self._found[name]


def code_words(lines: Iterable[str]) -> set[str]:
    return set(WORD.findall("\n".join(line for line in lines if not _COMMENT.match(line))))
