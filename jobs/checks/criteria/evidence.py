"""Evidence that something is not there."""

from collections.abc import Callable

from pydantic import Field

from config.text import shorten
from jobs.model.material import CONTRACTS_FOLDER
from jobs.model.question import Answer
from jobs.workspace.snapshot import Snapshot

_SHORTEST_TEXT = 3


class Absence(Answer, title="Absence"):
    description = "Something that is not in the repository as the change leaves it. A program repeats the search."

    text: str = Field(description="An exact string that no line holds. Empty, to say that `within` does not exist.")
    within: str = Field(description="A file or folder. Empty for the whole repository.")

    @property
    def path(self) -> str:
        return self.within.removeprefix("./").strip("/").removesuffix("/.") if self.within != "." else ""

    def __str__(self) -> str:
        place = f"`{shorten(self.path, 200)}`" if self.path else "the repository"
        return f"`{shorten(self.text, 100)}` is nowhere in {place}" if self.text else f"{place} does not exist"


def absence_fault(absence: Absence, head: Snapshot, *, is_claim: Callable[[str], bool]) -> str | None:
    """Why the absence is not shown, if it is not. A file that asks for a thing may name it, and does not count."""
    path = absence.path
    exists = not path or path in head or any(each.startswith(path + "/") for each in head.entries)
    if not absence.text:
        return f"{shorten(path, 200) or 'the repository'} does exist" if exists else None
    if not exists:
        return f"{shorten(path, 200)} does not exist, so nothing can be searched in it"
    if len(absence.text) < _SHORTEST_TEXT or not absence.text.isprintable():
        return f"an absent text must be {_SHORTEST_TEXT} or more printable characters"
    for match in head.search([absence.text], within=[f":(literal){path}"] if path else []):
        if not is_claim(match.path) and not match.path.startswith(CONTRACTS_FOLDER):
            return f"`{shorten(absence.text, 100)}` is not absent: it stands at {match.path}:{match.line}"
    return None
