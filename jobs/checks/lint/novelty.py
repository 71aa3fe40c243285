"""Which faults a change brought, as against those that it kept, moved or laid out anew."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Literal

from jobs.checks.lint.rule import Sighting
from jobs.languages.nodes import squeeze
from jobs.workspace.change import FileChange
from jobs.workspace.hunks import Hunk

Side = Literal["old", "new"]
Placed = tuple[FileChange, Sighting]
_Key = Callable[[FileChange, Sighting, Side], Hashable]

_LAYOUT = str.maketrans("'`", '""', ",;")


def touches(hunks: Sequence[Hunk], lines: range, side: Side) -> bool:
    """Whether the change edits those lines, or adds or removes lines among them or right after them."""
    at = bisect_left(hunks, lines.start + 1, key=lambda hunk: _span(hunk, side).stop)
    if at == len(hunks):
        return False
    span = _span(hunks[at], side)
    return span.start < lines.stop if span else span.start <= lines.stop


def newly_brought(head: Sequence[Placed], base: Sequence[Placed]) -> list[Sighting]:
    """Those of `head` that no sighting of `base` accounts for. Each of `base` accounts for one at most."""
    for key in (_kept, _moved_within_file, _edited_in_place, _moved):
        head, base = _cancel(head, base, key)
    return [sighting for _, sighting in head]


def plain(code: str) -> str:
    """Code without what a formatter changes: white space, the kind of quote, commas and semicolons."""
    return squeeze(code).translate(_LAYOUT)


def _cancel(head: Sequence[Placed], base: Sequence[Placed], key: _Key) -> tuple[list[Placed], list[Placed]]:
    unmatched: Mapping[Hashable, list[Placed]] = defaultdict(list)
    for each in base:
        unmatched[each[1].rule, key(*each, "old")].append(each)
    new = []
    for each in head:
        if twins := unmatched.get((each[1].rule, key(*each, "new"))):
            twins.pop()
        else:
            new.append(each)
    return new, [each for twins in unmatched.values() for each in twins]


def _kept(file: FileChange, sighting: Sighting, side: Side) -> Hashable:
    hunk, offset = _place(file, sighting, side)
    return (file.path, hunk, offset) if offset >= 0 else side


def _moved_within_file(file: FileChange, sighting: Sighting, side: Side) -> Hashable:
    return file.path, _moved(file, sighting, side)


def _edited_in_place(file: FileChange, sighting: Sighting, side: Side) -> Hashable:
    hunk, offset = _place(file, sighting, side)
    return (file.path, hunk, plain(sighting.hit.code)) if offset < 0 else side


def _moved(file: FileChange, sighting: Sighting, side: Side) -> Hashable:
    # A fault that was mended by an edit elsewhere in its scope has not gone anywhere.
    if side == "old" and sighting.hit.line not in file.removed_lines:
        return side
    return plain(sighting.line_text), plain(sighting.hit.code)


def _place(file: FileChange, sighting: Sighting, side: Side) -> tuple[int, int]:
    """How many hunks start at or above the line, and its distance past the last of them: negative inside it."""
    line = sighting.hit.line
    count = bisect_right(file.hunks, line, key=lambda hunk: _span(hunk, side).start)
    return count, line - (_span(file.hunks[count - 1], side).stop if count else 0)


def _span(hunk: Hunk, side: Side) -> range:
    return hunk.new if side == "new" else hunk.old
