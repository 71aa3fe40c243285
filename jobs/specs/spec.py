"""What a spec and its task list state, whatever their format, and the ids by which stories are named."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from config.text import fold
from jobs.contracts.requirements import Criterion, StatedMetric
from jobs.formats.markdown import MAX_TEXT_LENGTH

_STORY = r"user[ -]?stor(?:y|ies)|stor(?:y|ies)|us|historia de usuario|ユーザーストーリー|用户故事|使用者故事"
_REQUIREMENT = r"requirements?|req|requisito|requerimiento|anforderung|exigence|требование|要件|需求|요구사항"
_NUMBER = r"\d{1,4}(?:\.\d{1,3})?(?!\d)"
_WORDED = rf"(?:(?P<story>{_STORY})|(?P<requirement>{_REQUIREMENT}))[ _#-]{{0,2}}(?P<number>{_NUMBER})"
_AFTER_KIND = r"(?:-[A-Za-z0-9]{1,40}){0,12}-\d{1,4}[a-z]?(?![A-Za-z0-9])"
_CODED = rf"[A-Z]{{1,8}}{_AFTER_KIND}"

_WORDED_ID = re.compile(_WORDED, re.I)
# Such as the `FR-003` that an item starts with.
CODED_ID = re.compile(rf"{_CODED}|(?i:feat|doc|step|n?fr|sc){_AFTER_KIND}")
_DECORATION = re.compile(r"^[\W\d_]*(?:\[[ xX]\] )?")
_NAMED_REQUIREMENT = re.compile(r"requirement ?: ?(.+)", re.I)
_DONE = re.compile(r"[✅✔☑]|[(\[](?:x|done|completed?|implemented)[)\]]|[-\u2013\u2014] (?:done|completed?)$", re.I)

_MENTION = re.compile(rf"(?<![A-Za-z0-9])(?:(?!(?-i:us) )(?i:{_WORDED})|{_CODED})")
_NEXT_NUMBER = re.compile(
    rf"(?:(?P<range>\.\.\.?|[-\u2013]| to | through )|,? and | ?[,/&+] ?)(?:[A-Z]{{2}}-?)?(?P<number>{_NUMBER})"
    r"(?![A-Za-z]| (?:new|more|tests?|files?)\b)"
)
_MAX_RANGE = 100


class UnreadableSpecError(Exception):
    """The message says why, as a clause: `it is not valid JSON`."""


class SpecEntry(NamedTuple):
    """A criterion in its spec. Keys are ids in the one spelling that `key_of` gives."""

    criterion: Criterion
    story_key: str | None
    own_key: str | None  # of `FR-003`, or of `2.1`, the first item of requirement 2
    is_done: bool  # its box is ticked, or its story says so

    @classmethod
    def of(cls, criterion: Criterion, *, is_done: bool, number: int | None = None) -> Self:
        story_key = key_of(criterion.story) if criterion.story else None
        own_id = CODED_ID.match(criterion.text)
        numbered = f"{story_key}.{number}" if story_key and number else None
        return cls(criterion, story_key, key_of(own_id[0]) if own_id else numbered, is_done)


class Spec(NamedTuple):
    entries: tuple[SpecEntry, ...] = ()
    metrics: tuple[StatedMetric, ...] = ()
    branch: str | None = None  # where the spec says which branch builds it


class SpecTask(NamedTuple):
    keys: frozenset[str]  # the stories and criteria that it works on
    is_done: bool


def refuse_oversized(text: str, name: str = "it") -> None:
    if len(text) > MAX_TEXT_LENGTH:
        raise UnreadableSpecError(f"{name} has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")


class StoryHeading(NamedTuple):
    id: str
    is_done: bool = False
    has_scenarios: bool = False  # a requirement that has a name and no number


def story_in(title: str) -> StoryHeading | None:
    """The story that a heading opens."""
    text, is_done = _DECORATION.sub("", title), bool(_DONE.search(title))
    if named := _NAMED_REQUIREMENT.fullmatch(text):
        return StoryHeading(named[1], has_scenarios=True)
    found = CODED_ID.match(text) or _WORDED_ID.match(text)
    return StoryHeading(found[0], is_done) if found else None


def key_of(story_id: str) -> str:
    """One spelling for `US-001`, `US1` and `User Story 1`; and for a step and the task made from it."""
    if worded := _WORDED_ID.fullmatch(story_id):
        return f"{'us' if worded['story'] else 'req'} {worded['number'].lstrip('0')}"
    return re.sub(r"^step ", "feat ", re.sub(r"\b0+(?=\d)", "", fold(story_id)))


def keys_named(text: str) -> Iterator[str]:
    """Every id in the text, with lists and ranges spelt out: `US-001 to US-003`, `Requirements 1, 2.1`."""
    for mention in _MENTION.finditer(text):
        key = key_of(mention[0])
        yield key
        kind, _, number = key.rpartition(" ")
        position = mention.end()
        while more := _NEXT_NUMBER.match(text, position):
            last = more["number"].lstrip("0")
            if more["range"] and number.isdigit() and last.isdigit() and int(last) - int(number) < _MAX_RANGE:
                yield from (f"{kind} {between}" for between in range(int(number) + 1, int(last)))
            yield f"{kind} {last}"
            number, position = last, more.end()
