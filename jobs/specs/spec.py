"""What a spec and its task list state, whatever their format."""

from dataclasses import dataclass
from typing import Self

from jobs.contracts.requirements import Criterion, StatedMetric
from jobs.formats.markdown import MAX_TEXT_LENGTH
from jobs.specs.stories import key_of, leading_id


class UnreadableSpecError(Exception):
    """The message says why, as a clause: `it is not valid JSON`."""


@dataclass(frozen=True)
class SpecEntry:
    """A criterion in its spec. Keys are ids in the one spelling that `stories.key_of` gives."""

    criterion: Criterion
    story_key: str | None
    own_key: str | None  # of `FR-003`, or of `2.1`, the first item of requirement 2
    is_done: bool  # its box is ticked, or its story says so

    @classmethod
    def of(cls, criterion: Criterion, *, is_done: bool, number: int | None = None) -> Self:
        story_key = key_of(criterion.story) if criterion.story else None
        own_id = leading_id(criterion.text)
        numbered = f"{story_key}.{number}" if story_key and number else None
        return cls(criterion, story_key, key_of(own_id) if own_id else numbered, is_done)


@dataclass(frozen=True)
class Spec:
    entries: tuple[SpecEntry, ...] = ()
    metrics: tuple[StatedMetric, ...] = ()
    branch: str | None = None  # where the spec says which branch builds it


@dataclass(frozen=True)
class SpecTask:
    keys: frozenset[str]  # the stories and criteria that it works on
    is_done: bool


def refuse_oversized(text: str, name: str = "it") -> None:
    if len(text) > MAX_TEXT_LENGTH:
        raise UnreadableSpecError(f"{name} has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")
