"""What one text states, whatever its format."""

from dataclasses import dataclass

from jobs.contracts.requirements import Criterion, StatedMetric


class UnreadableSpecError(Exception):
    """The message says why, as a clause: `it is not valid JSON`."""


@dataclass(frozen=True)
class Entry:
    """A criterion in its spec. Keys are ids in the one spelling that `stories.key_of` gives."""

    criterion: Criterion
    story_key: str | None = None
    own_key: str | None = None  # of `FR-003`, or of Kiro's `2.1`
    is_done: bool = False  # its box is ticked, or its story says so


@dataclass(frozen=True)
class Spec:
    entries: tuple[Entry, ...] = ()
    metrics: tuple[StatedMetric, ...] = ()
    branch: str | None = None  # where the spec says which branch builds it
