"""Code that passes for generated or vendored. Anyone can claim that, so the trusted commit decides."""

import posixpath
from collections.abc import Collection
from functools import cache

from jobs.languages.registry import language_of
from jobs.languages.roles import has_generated_mark, role_of
from jobs.workspace.snapshot import Snapshot

_ATTRIBUTES = ("linguist-generated", "linguist-vendored")


def passes_for_generated(snapshot: Snapshot, path: str) -> bool:
    """Whether its name, its folder or its header says that it is generated or vendored."""
    return _has_the_name(path) or has_generated_mark(snapshot.text(path) or "")


def known_as_generated(trusted: Snapshot, head: Snapshot, paths: Collection[str]) -> set[str]:
    """Those of the paths that the trusted commit shows to be generated or vendored.

    It does so in `.gitattributes`, by having the file as such, or by having others like it in the same place.
    """

    @cache
    def has_folder(folder: str) -> bool:
        return any(path.startswith(folder) for path in trusted.entries)

    @cache
    def has_generated_code(folder: str) -> bool:
        beside = (path for path in trusted.entries if posixpath.dirname(path) == folder and language_of(path))
        return any(passes_for_generated(trusted, path) for path in beside)

    def is_known(path: str) -> bool:
        if path in trusted:
            return passes_for_generated(trusted, path)
        folders = (path[: at + 1] for at, character in enumerate(path) if character == "/")
        if folder := next(filter(_has_the_name, folders), None):
            return has_folder(folder)
        return passes_for_generated(head, path) and has_generated_code(posixpath.dirname(path))

    stated = {
        path
        for attribute in _ATTRIBUTES
        for path, value in trusted.attribute(attribute, paths).items()
        if value in ("set", "true")
    }
    return stated | set(filter(is_known, paths))


def _has_the_name(path: str) -> bool:
    return role_of(path) in ("generated", "vendored")
