"""The changed code, in portions small enough to read closely."""

import posixpath
from collections.abc import Iterator
from itertools import groupby

from config.globs import matches
from config.policy import Policy
from config.text import split_lines
from jobs.model.fence import fence
from jobs.workspace.change import Change, FileChange
from jobs.workspace.roles import has_generated_mark, role_of

Portion = tuple[str, ...]  # fenced diffs

_PORTION_CHARACTERS = 30_000
_LINE_CHARACTERS = 2_000
_CONTEXT_LINES = 15


def is_searched(change: Change, file: FileChange, policy: Policy) -> bool:
    """Code that people keep by hand and that is not a test. A mark that the change itself adds hides nothing."""
    is_code = role_of(file.path) in ("source", "script") and not matches(file.path, policy.ignore)
    if not is_code or file.status == "deleted" or not file.hunks:
        return False
    return not has_generated_mark(change.old_text(file) or change.new_text(file))


def portions(change: Change, policy: Policy) -> list[Portion]:
    """Neighbours stay together, as most bugs lie between a function and its callers."""
    files = sorted((file for file in change.files if is_searched(change, file, policy)), key=_folder)
    filled: list[list[str]] = [[]]
    for _, neighbours in groupby(files, _folder):
        pages = [page for file in neighbours for page in _pages(change, file)]
        for group in [pages] if _size(pages) <= _PORTION_CHARACTERS else [[page] for page in pages]:
            if _size(filled[-1]) + _size(group) > _PORTION_CHARACTERS:
                filled.append([])
            filled[-1] += group
    return [tuple(each) for each in filled if each]


def diff_of(change: Change, file: FileChange, line: int) -> str:
    """The stretch of a file's diff that shows the line."""
    pages = list(_pages(change, file))
    return next((page for page in pages if f"\n{line:>5} " in page), pages[0])


def _pages(change: Change, file: FileChange) -> Iterator[str]:
    rows: list[str] = []
    size = 0
    for row in split_lines(change.patch(file, _CONTEXT_LINES)):
        rows.append(row if len(row) <= _LINE_CHARACTERS else f"{row[:_LINE_CHARACTERS]} [the line goes on]")
        size += len(rows[-1]) + 1
        if size > _PORTION_CHARACTERS - 2 * _LINE_CHARACTERS:
            yield fence("diff", "\n".join(rows), file.path)
            rows, size = [], 0
    if rows:
        yield fence("diff", "\n".join(rows), file.path)


def _folder(file: FileChange) -> str:
    return posixpath.dirname(file.path)


def _size(pages: list[str]) -> int:
    return sum(map(len, pages))
