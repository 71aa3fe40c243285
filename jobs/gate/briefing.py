"""What the gate's questions show the model, within a fixed size. Its tools reach the rest."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from config.policy import Policy
from config.text import plural
from jobs.contracts.duties import Document
from jobs.contracts.verdict import CommandRun
from jobs.model.fence import fence, fence_document
from jobs.model.sources import Sources
from jobs.workspace.change import Change, FileChange
from jobs.workspace.roles import role_of

_DIFF_CHARACTERS = 48_000
_DOCUMENT_CHARACTERS = 48_000
_LISTED_PATHS = 300
_CONTRACTS_FOLDER = ".verdictbot/"  # the worker's report speaks for the change, and is no evidence
_READING_ORDER = ("source", "other", "script", "test", "docs")
_WORD = re.compile(r"\w{4,}")


@dataclass(frozen=True)
class Shown:
    blocks: tuple[str, ...]
    unshown: int  # files that are only named


def sources_for(change: Change, policy: Policy, runs: Sequence[CommandRun] = ()) -> Sources:
    return Sources.of(change, runs=tuple(runs), hidden=(*policy.ignore, _CONTRACTS_FOLDER))


def product_files(change: Change, sources: Sources) -> list[FileChange]:
    """The changed files that can make a document untrue: code and configuration, but no tests or prose."""
    kinds = ("source", "script", "other")
    return [file for file in change.files if role_of(file.path) in kinds and sources.shows(file.path)]


def show_change(change: Change, sources: Sources) -> Shown:
    files = [file for file in change.files if role_of(file.path) in _READING_ORDER and sources.shows(file.path)]
    files.sort(key=lambda file: _READING_ORDER.index(role_of(file.path)))
    diffs = ((file.path, fence("diff", change.patch(file), file.path)) for file in files if file.hunks)
    shown, unshown = _fit(diffs, _DIFF_CHARACTERS)
    rows = [_row(file) + (" (diff not shown)" if file.path in unshown else "") for file in files]
    return Shown((_listing("changed-files", rows), *shown), len(unshown))


def show_documents(kind: str, documents: Sequence[Document], change: Change) -> Shown:
    """Those that have most words in common with the change come first."""
    changed = {word for file in change.files for word in _changed_words(change, file)}
    ranked = sorted(documents, key=lambda each: -len(changed & _words(each.text)) / (len(each.text) + 2000) ** 0.5)
    shown, unshown = _fit(((each.source, fence_document(kind, each)) for each in ranked), _DOCUMENT_CHARACTERS)
    return Shown((*shown, *([_listing("not-shown", list(unshown))] if unshown else [])), len(unshown))


def _fit(blocks: Iterable[tuple[str, str]], room: int) -> tuple[list[str], dict[str, None]]:
    shown: list[str] = []
    unshown: dict[str, None] = {}
    for path, block in blocks:
        if len(block) <= room:
            shown.append(block)
            room -= len(block)
        else:
            unshown[path] = None
    return shown, unshown


def _row(file: FileChange) -> str:
    return f"{file.status} {file.path}" + (f" from {file.old_path}" if file.status == "renamed" else "")


def _listing(kind: str, rows: list[str]) -> str:
    more = [f"and {plural(len(rows) - _LISTED_PATHS, 'more file')}"] if len(rows) > _LISTED_PATHS else []
    return fence(kind, "\n".join(rows[:_LISTED_PATHS] + more) or "None.")


def _changed_words(change: Change, file: FileChange) -> set[str]:
    return _words(f"{file.path} {change.patch(file, 0)}") if role_of(file.path) in _READING_ORDER[:3] else set()


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
