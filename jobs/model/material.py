"""Which files of a change the model reads, and in what portions."""

import hashlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from config.globs import matches
from config.policy import Policy
from config.text import split_lines
from jobs.languages.registry import language_of
from jobs.languages.roles import is_marked_generated, is_test_data, role_of
from jobs.model.fence import fence
from jobs.workspace.change import Change, FileChange

PART_CHARACTERS = 24_000
MOST_SINGLES = 12  # past this, the cost of each request outweighs what a later push saves
# The worker's report lies here. It speaks for the change as a description does, so no verifier may read it.
CONTRACTS_FOLDER = ".verdictbot/"

_CONTEXT_LINES = 8
_OLD_ROW_CHARACTERS = 2_000
_ADDED_ROW = re.compile(r" *\d+ \+ ")
_VIDEO_SUFFIXES = (".ts", ".mts")


@dataclass(frozen=True)
class Sheet:
    """One file's diff, or a stretch of a long one."""

    file: FileChange
    number: int
    text: str

    @property
    def fenced(self) -> str:
        return fence("diff", self.text, self.file.path)


@dataclass(frozen=True)
class Omission:
    file: FileChange
    reason: str
    is_gap: bool = False  # whether this is code that should have been read


@dataclass(frozen=True)
class ModelInput:
    sheets: tuple[Sheet, ...]  # code first, since a budget may not reach the end
    omissions: tuple[Omission, ...]


def hidden_paths(policy: Policy) -> tuple[str, ...]:
    return (*policy.ignore, CONTRACTS_FOLDER)


def gather(change: Change, ignore: Sequence[str]) -> ModelInput:
    sheets: list[Sheet] = []
    omissions: list[Omission] = []
    for file in sorted(change.files, key=lambda file: not _is_code(file)):
        found = _left_out(change, file, ignore) or _sheets(change, file)
        if isinstance(found, Omission):
            omissions.append(found)
        else:
            sheets += found
    return ModelInput(tuple(sheets), tuple(omissions))


def portions(sheets: Sequence[Sheet]) -> list[tuple[Sheet, ...]]:
    """Parts that a later push disturbs little, so that the answers about the others can be kept.

    A few sheets are a part each. Many are grouped, but not in order, which would shift every part after an edit: a
    group that is too large is halved by the bits of a hash, first the folder's and then the file's.
    """
    if len(sheets) <= MOST_SINGLES:
        return [(sheet,) for sheet in sheets]
    parts = _halve([(_address(sheet), sheet) for sheet in sheets], 0)
    return sorted(parts, key=lambda part: not any(_is_code(sheet.file) for sheet in part))


def _halve(group: list[tuple[int, Sheet]], bit: int) -> Iterator[tuple[Sheet, ...]]:
    if len(group) == 1 or (group and sum(len(sheet.text) for _, sheet in group) <= PART_CHARACTERS):
        yield tuple(sheet for _, sheet in group)
    elif group:
        for side in (0, 1):
            yield from _halve([each for each in group if each[0] >> bit & 1 == side], bit + 1)


def _address(sheet: Sheet) -> int:
    folder = hashlib.sha256(posixpath.dirname(sheet.file.path).encode()).digest()[:2]
    own = hashlib.sha256(f"{sheet.number} {sheet.file.path}".encode()).digest()
    return int.from_bytes(folder + own, "little")


def _is_code(file: FileChange) -> bool:
    return language_of(file.path) is not None and not is_test_data(file.path)


def _left_out(change: Change, file: FileChange, ignore: Sequence[str]) -> Omission | None:
    if matches(file.path, ignore):
        return Omission(file, "the policy ignores it")
    if file.path.startswith(CONTRACTS_FOLDER):
        return Omission(file, "it is in the folder for contracts", is_gap=_is_code(file) and bool(file.added_lines))
    if (role := role_of(file.path)) in ("generated", "vendored"):
        return Omission(file, f"it is {role}")
    if file.content in ("symlink", "submodule"):
        return Omission(file, f"it is a {file.content}")
    if file.content != "text":
        # A video can have TypeScript's suffix. The checklist tells them apart, and objects where it is no video.
        may_be_video = file.content == "binary" and file.path.lower().endswith(_VIDEO_SUFFIXES)
        is_gap = _is_code(file) and _brings_content(change, file) and not may_be_video
        return Omission(file, "it is binary" if file.content == "binary" else "it is too large", is_gap)
    if not file.hunks:
        return Omission(file, "none of its lines changed")
    return Omission(file, "it is generated") if is_marked_generated(change, file) else None


def _brings_content(change: Change, file: FileChange) -> bool:
    old = change.base.entries[file.old_path].oid if file.old_path else None
    return file.status != "deleted" and change.head.entries[file.path].oid != old


def _sheets(change: Change, file: FileChange) -> list[Sheet] | Omission:
    patch = change.patch(file, _CONTEXT_LINES)
    if len(patch) > PART_CHARACTERS and not _is_code(file):
        return Omission(file, "it is a large change to something other than code")
    pages: list[list[str]] = [[]]
    room = PART_CHARACTERS
    for row in map(_cut_if_old, split_lines(patch)):
        if len(row) >= PART_CHARACTERS:
            return Omission(file, "one of its lines is too long", is_gap=True)
        if len(row) >= room:
            pages.append([])
            room = PART_CHARACTERS
        pages[-1].append(row)
        room -= len(row) + 1
    return [Sheet(file, number, "\n".join(rows)) for number, rows in enumerate(pages)]


def _cut_if_old(row: str) -> str:
    is_whole = len(row) < PART_CHARACTERS or _ADDED_ROW.match(row)
    return row if is_whole else f"{row[:_OLD_ROW_CHARACTERS]} [line cut]"
