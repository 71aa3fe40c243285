"""What the gate's questions show the model, within a fixed size. Its tools reach the rest."""

import re
from collections.abc import Sequence

from config.policy import Policy
from jobs.contracts.requirements import Document
from jobs.contracts.verdict import CommandRun
from jobs.languages.roles import role_of
from jobs.model.fence import fence_document
from jobs.model.material import hidden_paths
from jobs.model.overview import Shown, fit, listing
from jobs.model.sources import Sources
from jobs.workspace.change import Change, FileChange

_PRODUCT_ROLES = ("source", "script", "other")
_WORD = re.compile(r"\w{4,}")


def sources_for(change: Change, policy: Policy, runs: Sequence[CommandRun] = ()) -> Sources:
    return Sources.of(change, runs=tuple(runs), hidden=hidden_paths(policy))


def product_files(change: Change, sources: Sources) -> list[FileChange]:
    """The changed files that can make a document untrue: code and configuration, but no tests or prose."""
    return [file for file in change.files if role_of(file.path) in _PRODUCT_ROLES and sources.shows(file.path)]


def show_documents(kind: str, documents: Sequence[Document], change: Change) -> Shown:
    """Those that have most words in common with the change come first."""
    changed = {word for file in change.files for word in _changed_words(change, file)}
    ranked = sorted(documents, key=lambda each: -len(changed & _words(each.text)) / (len(each.text) + 2000) ** 0.5)
    shown, unshown = fit((each.source, fence_document(kind, each)) for each in ranked)
    return Shown((*shown, *([listing("not-shown", unshown)] if unshown else [])), len(unshown))


def _changed_words(change: Change, file: FileChange) -> set[str]:
    return _words(f"{file.path} {change.patch(file, 0)}") if role_of(file.path) in _PRODUCT_ROLES else set()


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
