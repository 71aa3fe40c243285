"""Chooses the file and line of a change that a finding points at."""

from collections.abc import Iterable

from config.text import split_lines
from jobs.workspace.change import Change, FileChange


def locate(change: Change, paths: Iterable[str], *words: str) -> tuple[str | None, int | None]:
    """The changed file among these whose diff holds most of the words, and the line there."""
    paths = set(paths)
    files = [file for file in change.files if paths & {file.path, file.old_path}]
    best = max(files, key=lambda file: sum(word in change.patch(file, 0) for word in words), default=None)
    return (best.path, _line_near(change, best, words)) if best else (None, None)


def _line_near(change: Change, file: FileChange, words: Iterable[str]) -> int | None:
    """The added line that holds the first of the words found; else where a removed one stood; else the first edit."""
    old, new = split_lines(change.old_text(file)), split_lines(change.new_text(file))
    if not new or not file.hunks:
        return None
    for word in filter(None, words):
        added = (number for number in sorted(file.added_lines) if word in new[number - 1])
        replaced = (hunk.new.start for hunk in file.hunks if any(word in old[number - 1] for number in hunk.old))
        if line := next(added, None) or next(replaced, None):
            return min(line, len(new))
    return min(file.hunks[0].new.start, len(new))
