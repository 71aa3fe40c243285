"""Which lines differ between two versions of a file."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

CONTEXT_LINES = 3

Side = Literal["old", "new"]

_HEADER = re.compile(
    rb"^(?:index (?P<old>[0-9a-f]+)\.\.(?P<new>[0-9a-f]+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Hunk:
    """Old lines and the new ones in their place, counted from 1. An empty range starts where its lines would be."""

    old: range
    new: range

    def lines(self, side: Side) -> range:
        return self.new if side == "new" else self.old


def touches(hunks: Sequence[Hunk], lines: range, side: Side) -> bool:
    """Whether the change edits those lines, or adds or removes lines among them or right after them."""
    at = bisect_left(hunks, lines.start + 1, key=lambda hunk: hunk.lines(side).stop)
    if at == len(hunks):
        return False
    span = hunks[at].lines(side)
    return span.start < lines.stop if span else span.start <= lines.stop


def parse_hunks(patch: bytes) -> dict[tuple[str, str], tuple[Hunk, ...]]:
    """A `--full-index -U0` patch by its pairs of blob ids, which spares us the quoting of file names."""
    found: dict[tuple[str, str], list[Hunk]] = {}
    current: list[Hunk] = []
    for header in _HEADER.finditer(patch):
        if header["old"]:
            current = found[header["old"].decode(), header["new"].decode()] = []
        else:
            current.append(Hunk(_span(header[3], header[4]), _span(header[5], header[6])))
    return {blobs: tuple(hunks) for blobs, hunks in found.items() if hunks}


def _span(start: bytes, count: bytes | None) -> range:
    length = 1 if count is None else int(count)
    first = int(start) + (length == 0)
    return range(first, first + length)


def compare_lines(old: Sequence[str], new: Sequence[str]) -> tuple[Hunk, ...]:
    """For text that git takes for binary, such as UTF-16."""
    return tuple(
        Hunk(range(old_start + 1, old_end + 1), range(new_start + 1, new_end + 1))
        for operation, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if operation != "equal"
    )


def numbered_patch(hunks: Sequence[Hunk], old: Sequence[str], new: Sequence[str], context: int = CONTEXT_LINES) -> str:
    """A diff in which each line that the new version has carries its number there, so that it can be cited."""
    rows: list[str] = []
    shown = 0

    def show_unchanged(start: int, stop: int) -> None:
        rows.extend(f"{number:>5}   {new[number - 1]}" for number in range(start, stop))

    for index, hunk in enumerate(hunks):
        start = max(shown + 1, hunk.new.start - context)
        if start > shown + 1:
            rows.append("  ...")
        show_unchanged(start, hunk.new.start)
        rows.extend(f"      - {old[number - 1]}" for number in hunk.old)
        rows.extend(f"{number:>5} + {new[number - 1]}" for number in hunk.new)
        next_start = hunks[index + 1].new.start if index + 1 < len(hunks) else len(new) + 1
        shown = min(hunk.new.stop + context, next_start) - 1
        show_unchanged(hunk.new.stop, shown + 1)
    return "\n".join(rows)
