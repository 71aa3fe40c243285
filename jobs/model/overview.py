"""What a question shows of the change and its surroundings, within a fixed size. The model's tools reach the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from config.text import plural
from jobs.model.chunks import split_change
from jobs.model.fence import fence, fence_document
from jobs.model.sources import Sources, run_summary
from jobs.workspace.change import FileChange

_MAX_CHARACTERS = 48_000
_LISTED_ROWS = 300
_DESCRIPTION_CHARACTERS = 8_000


@dataclass(frozen=True)
class PromptBlocks:
    blocks: tuple[str, ...]
    omitted: int  # files that are only named, or shown in part


def show_change(sources: Sources) -> PromptBlocks:
    """The changed files and their diffs, code first, without the author's description."""
    assert sources.change
    chunks = split_change(sources.change, sources.hidden).chunks
    diffs, cut = take_fitting((chunk.file.path, chunk.fenced) for chunk in chunks)
    whole = {chunk.file.path for chunk in chunks}.difference(cut)
    rows = [_row(file, is_whole=file.path in whole) for file in sources.changed_files]
    return PromptBlocks((listing("changed-files", rows), "\n\n".join(diffs)), len(cut))


def show_facts(sources: Sources) -> tuple[str, ...]:
    """The change and the results of its commands."""
    commands = fence("commands", "\n".join(map(run_summary, sources.runs)) or "No command was run.")
    return (*show_change(sources).blocks, commands)


def show_description(title: str, description: str) -> tuple[str, ...]:
    """Never for a verifier: a model that is told that a change is sound finds fewer problems in it."""
    text = f"{title}\n\n{description}".strip()[:_DESCRIPTION_CHARACTERS]
    return (fence("description", text),) if text else ()


def show_instructions(sources: Sources) -> tuple[str, ...]:
    """For sources whose documents are the trusted instructions."""
    return tuple(fence_document("instructions", document) for document in sources.documents)


def take_fitting(blocks: Iterable[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """Of (path, block) pairs, the blocks that there is room for, and the paths of the others."""
    shown, cut, room = [], [], _MAX_CHARACTERS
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
