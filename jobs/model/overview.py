"""A whole change as context for a question, within a fixed size. The model's tools reach the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from config.text import plural
from jobs.model.fence import fence, fence_document
from jobs.model.material import gather
from jobs.model.sources import Sources, run_summary
from jobs.workspace.change import Change, FileChange

_ROOM = 48_000
_LISTED_ROWS = 300


@dataclass(frozen=True)
class Shown:
    blocks: tuple[str, ...]
    unshown: int  # files that are only named, or shown in part


def show_change(change: Change, sources: Sources) -> Shown:
    """The changed files and their diffs, code first, with no word of their author's about them."""
    sheets = gather(change, sources.hidden).sheets
    diffs, cut = fit((sheet.file.path, sheet.fenced) for sheet in sheets)
    whole = {sheet.file.path for sheet in sheets}.difference(cut)
    rows = [_row(file, is_whole=file.path in whole) for file in change.files if sources.shows(file.path)]
    return Shown((listing("changed-files", rows), "\n\n".join(diffs)), len(cut))


def show_facts(change: Change, sources: Sources) -> tuple[str, ...]:
    """The change and the results of its commands."""
    commands = fence("commands", "\n".join(map(run_summary, sources.runs)) or "No command was run.")
    return (*show_change(change, sources).blocks, commands)


def show_instructions(sources: Sources) -> tuple[str, ...]:
    """For sources whose documents are the trusted instructions."""
    return tuple(fence_document("instructions", document) for document in sources.documents)


def fit(blocks: Iterable[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """Of (path, block) pairs, the blocks that there is room for, and the paths of the others."""
    shown, cut, room = [], [], _ROOM
    for path, block in blocks:
        if len(block) <= room:
            shown.append(block)
            room -= len(block)
        else:
            cut.append(path)
    return shown, list(dict.fromkeys(cut))


def listing(kind: str, rows: Sequence[str]) -> str:
    more = [f"and {plural(len(rows) - _LISTED_ROWS, 'more file')}"] if len(rows) > _LISTED_ROWS else []
    return fence(kind, "\n".join([*rows[:_LISTED_ROWS], *more]) or "None.")


def _row(file: FileChange, *, is_whole: bool) -> str:
    origin = f" from {file.old_path}" if file.status == "renamed" else ""
    return f"{file.status} {file.path}{origin}" + ("" if is_whole else " (not shown in full)")
