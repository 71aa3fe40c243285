"""Which violations a change adds, as against those that it keeps, moves or reformats."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence

from jobs.checks.lint.rule import LintResult
from jobs.languages.nodes import without_formatting
from jobs.workspace.change import FileChange
from jobs.workspace.hunks import Side

FileResults = Sequence[tuple[FileChange, LintResult]]
_Key = Callable[[FileChange, LintResult, Side], Hashable]  # gives the side itself for a result that it cannot pair


def new_results(head: FileResults, base: FileResults) -> list[LintResult]:
    """Those of `head` that no result of `base` accounts for. Each of `base` accounts for one at most."""
    for key in (_kept, _moved_within_file, _edited_in_place, _moved):
        head, base = _unpaired(head, base, key)
    return [result for _, result in head]


def _unpaired(head: FileResults, base: FileResults, key: _Key) -> tuple[FileResults, FileResults]:
    old: Mapping[Hashable, list[tuple[FileChange, LintResult]]] = defaultdict(list)
    for file, result in base:
        old[result.rule, key(file, result, "old")].append((file, result))
    new = []
    for file, result in head:
        if matching := old.get((result.rule, key(file, result, "new"))):
            matching.pop()
        else:
            new.append((file, result))
    return new, [pair for pairs in old.values() for pair in pairs]


def _kept(file: FileChange, result: LintResult, side: Side) -> Hashable:
    hunk, offset = _position(file, result.violation.line, side)
    return (file.path, hunk, offset) if offset >= 0 else side


def _moved_within_file(file: FileChange, result: LintResult, side: Side) -> Hashable:
    return file.path, _moved(file, result, side)


def _edited_in_place(file: FileChange, result: LintResult, side: Side) -> Hashable:
    hunk, offset = _position(file, result.violation.line, side)
    return (file.path, hunk, without_formatting(result.violation.code)) if offset < 0 else side


def _moved(file: FileChange, result: LintResult, side: Side) -> Hashable:
    # A violation that was fixed by an edit elsewhere in its scope has not gone anywhere.
    if side == "old" and result.violation.line not in file.removed_lines:
        return side
    return without_formatting(result.line_text), without_formatting(result.violation.code)


def _position(file: FileChange, line: int, side: Side) -> tuple[int, int]:
    """How many hunks start at or above the line, and its distance past the last of them: negative inside it."""
    count = bisect_right(file.hunks, line, key=lambda hunk: hunk.lines(side).start)
    return count, line - (file.hunks[count - 1].lines(side).stop if count else 0)
