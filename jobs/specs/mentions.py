"""The specs and stories that a pull request names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from jobs.formats.markdown import Heading, paragraphs, parse
from jobs.specs.labels import fold
from jobs.specs.places import Place, place_of
from jobs.specs.stories import keys_named
from jobs.workspace.repository import Commit

_PUT_OFF = re.compile(
    r"\b(?:out of scope|not (?:yet |included|in this|part of|covered|implemented)|follow[- ]?ups?|next steps|deferred"
    r"|future work|(?:later|future|separate|next) (?:pr|pull request)|(?:for|comes?) later|will follow)",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.;!?]) ")
_PATH = re.compile(r"[\w./:@+%<>*{}-]+")


@dataclass(frozen=True)
class Mentions:
    said: str  # the title and the description, less what they put off until later
    subjects: str
    branch: str

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(keys_named(f"{self.said}\n{self.subjects}\n{self.branch.upper()}"))

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Paths of specs in the title and description, whether or not they exist. Links are left to `names`."""
        words = (word.rstrip(".:").removeprefix("./").lstrip("/@") for word in _PATH.findall(self.said))
        return tuple(dict.fromkeys(word for word in words if not re.search(r"[:<>*{}]|\.\.", word) and place_of(word)))

    @cached_property
    def _words(self) -> str:
        return f" {fold(self.said)} {fold(self.subjects)} "

    def names(self, place: Place) -> bool:
        """By its path or folder, by the branch, or by a name too particular to be chance, such as `004-export`."""
        text = f"{self.said}\n{self.subjects}"
        if _has_word(text, place.path) or (place.folder and _has_word(text, place.folder.rstrip("/"))):
            return True
        if not place.name:
            return False
        is_branch = fold(place.name) in (fold(self.branch), fold(self.branch.rpartition("/")[2]))
        return is_branch or ("-" in place.name and _has_word(text, place.name))

    def quotes(self, title: str) -> bool:
        """Whether a story that has a title and no id is named. One word alone could be chance."""
        words = fold(title)
        return f" {words if ' ' in words else 'requirement ' + words} " in self._words


def find_mentions(title: str, description: str, commits: Sequence[Commit], branch: str) -> Mentions:
    return Mentions("\n".join((title, *_claims(description))), "\n".join(each.subject for each in commits), branch)


def _claims(description: str) -> Iterator[str]:
    is_put_off = False
    for block in parse(description):
        if isinstance(block, Heading):
            is_put_off = bool(_PUT_OFF.search(block.text))
        for paragraph in () if is_put_off else paragraphs([block]):
            yield from (each for each in _SENTENCE_END.split(paragraph.text) if not _PUT_OFF.search(each))
            yield from (unquote(span.link) for span in paragraph.spans if span.link)


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))
