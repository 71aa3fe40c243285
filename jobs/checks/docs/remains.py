"""Where the head's code and configuration still hold a name."""

import re
from collections.abc import Iterable

from jobs.languages.roles import role_of
from jobs.workspace.snapshot import SearchMatch, Snapshot

WORD = re.compile(r"\w+")

_COMMENT = re.compile(r'\s*(?:#(?![\[!]|define)|//|/\*|\* |"""|<!--)')


def code_words(lines: Iterable[str]) -> set[str]:
    return set(WORD.findall("\n".join(line for line in lines if not _COMMENT.match(line))))


class Remains:
    def __init__(self, head: Snapshot) -> None:
        self._head = head
        self._found: dict[str, list[SearchMatch]] = {}

    def of(self, name: str) -> list[SearchMatch]:
        """The lines that hold the name as a whole word. Prose and comments go stale too, and do not count."""
        if name not in self._found:
            whole = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])" if "-" in name else re.escape(name))
            self._found[name] = [
                match
                for match in self._head.search([name], words=True)
                if role_of(match.path) != "docs" and not _COMMENT.match(match.text) and whole.search(match.text)
            ]
        return self._found[name]
