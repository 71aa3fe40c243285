"""What a model is shown of a change: which files, in chunks that fit one request. Its tools reach the rest."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from config.globs import matches
from config.text import plural, split_lines
from jobs.languages.registry import language_of
from jobs.languages.roles import is_marked_generated, is_test_data, role_of
from jobs.model.fence import fence, fence_document
from jobs.model.sources import CONTRACTS_FOLDER, Sources, run_summary
from jobs.workspace.change import Change, FileChange

BATCH_CHARACTERS = 24_000
MAX_UNBATCHED = 12  # past this, the cost of each request outweighs what a later push saves

_CONTEXT_LINES = 8
_OLD_ROW_CHARACTERS = 2_000
_ADDED_ROW = re.compile(r" *\d+ \+ ")
_MAX_CHARACTERS = 48_000
_LISTED_ROWS = 300
_DESCRIPTION_CHARACTERS = 8_000


@dataclass(frozen=True)
class DiffChunk:
    """One file's diff, or one piece of a long diff."""

    file: FileChange
    number: int
    text: str

    @property
    def fenced(self) -> str:
        return fence("diff", self.text, self.file.path)


@dataclass(frozen=True)
class SkippedFile:
    path: str
    reason: str
    is_unread_code: bool = False  # which leaves the review undecided


class ModelInput(NamedTuple):
    chunks: tuple[DiffChunk, ...]  # code first, since a budget may not reach the end
    skipped: tuple[SkippedFile, ...]


def split_change(change: Change, ignore: Sequence[str]) -> ModelInput:
    chunks: list[DiffChunk] = []
    skipped: list[SkippedFile] = []
    for file in sorted(change.files, key=lambda file: not _is_code(file)):
        found = _why_skipped(change, file, ignore) or _chunks(change, file)
        if isinstance(found, SkippedFile):
            skipped.append(found)
        else:
            chunks += found
    return ModelInput(tuple(chunks), tuple(skipped))


def batch_chunks(chunks: Sequence[DiffChunk]) -> list[tuple[DiffChunk, ...]]:
    """Batches of which a later push changes few, so that the cached answers about the others still apply.

    A few chunks are a batch each. Many are grouped, but not in order, which would shift every batch after an edit: a
    group that is too large is halved by the bits of a hash, first the folder's and then the file's.
    """
    if len(chunks) <= MAX_UNBATCHED:
        return [(chunk,) for chunk in chunks]
    batches = _halve([(_hash(chunk), chunk) for chunk in chunks], 0)
    return sorted(batches, key=lambda batch: not any(_is_code(chunk.file) for chunk in batch))


def _halve(group: list[tuple[int, DiffChunk]], bit: int) -> Iterator[tuple[DiffChunk, ...]]:
    if len(group) == 1 or (group and sum(len(chunk.text) for _, chunk in group) <= BATCH_CHARACTERS):
        yield tuple(chunk for _, chunk in group)
    elif group:
        for side in (0, 1):
            yield from _halve([(key, chunk) for key, chunk in group if key >> bit & 1 == side], bit + 1)


def _hash(chunk: DiffChunk) -> int:
    folder = hashlib.sha256(posixpath.dirname(chunk.file.path).encode()).digest()[:2]
    own = hashlib.sha256(f"{chunk.number} {chunk.file.path}".encode()).digest()
    return int.from_bytes(folder + own, "little")


def _is_code(file: FileChange) -> bool:
    return language_of(file.path) is not None and not is_test_data(file.path)


def _why_skipped(change: Change, file: FileChange, ignore: Sequence[str]) -> SkippedFile | None:
    if matches(file.path, ignore):
        return SkippedFile(file.path, "the policy ignores it")
    if file.path.startswith(CONTRACTS_FOLDER):
        adds_code = _is_code(file) and bool(file.added_lines)
        return SkippedFile(file.path, "it is in the folder for contracts", is_unread_code=adds_code)
    if (role := role_of(file.path)) in ("generated", "vendored"):
        return SkippedFile(file.path, f"it is {role}")
    if file.content in ("symlink", "submodule"):
        return SkippedFile(file.path, f"it is a {file.content}")
    if file.content != "text":
        reason = "it is binary" if file.content == "binary" else "it is too large"
        return SkippedFile(file.path, reason, is_unread_code=_has_new_code(change, file))
    if not file.hunks:
        return SkippedFile(file.path, "none of its lines changed")
    return SkippedFile(file.path, "it is generated") if is_marked_generated(change, file) else None


def _has_new_code(change: Change, file: FileChange) -> bool:
    """For a file that is not text. It may only have been renamed, or be of another format that shares the suffix."""
    language = language_of(file.path)
    if language is None or is_test_data(file.path) or file.status == "deleted":
        return False
    blob = change.head.entries[file.path].oid
    if file.old_path and change.base.entries[file.old_path].oid == blob:
        return False
    return file.content != "binary" or not language.syntax.is_other_format(file.path, change.head.repository.blob(blob))


def _chunks(change: Change, file: FileChange) -> list[DiffChunk] | SkippedFile:
    patch = change.patch(file, _CONTEXT_LINES)
    if len(patch) > BATCH_CHARACTERS and not _is_code(file):
        return SkippedFile(file.path, "it is a large change to something other than code")
    pages: list[list[str]] = [[]]
    room = BATCH_CHARACTERS
    for row in map(_cut_if_old, split_lines(patch)):
        if len(row) >= BATCH_CHARACTERS:
            return SkippedFile(file.path, "one of its lines is too long", is_unread_code=True)
        if len(row) >= room:
            pages.append([])
            room = BATCH_CHARACTERS
        pages[-1].append(row)
        room -= len(row) + 1
    return [DiffChunk(file, number, "\n".join(rows)) for number, rows in enumerate(pages)]


def _cut_if_old(row: str) -> str:
    is_whole = len(row) < BATCH_CHARACTERS or _ADDED_ROW.match(row)
    return row if is_whole else f"{row[:_OLD_ROW_CHARACTERS]} [line cut]"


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
