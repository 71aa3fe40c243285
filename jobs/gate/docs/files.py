"""Files and folders that a change removed or renamed, and how a page names one."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from config.text import split_lines
from jobs.contracts.duties import Document
from jobs.gate.docs.loss import Loss
from jobs.gate.docs.passages import Passage
from jobs.gate.docs.remains import Remains
from jobs.workspace.change import Change
from jobs.workspace.roles import is_test_data, role_of

_PATH = re.compile(r"[\w.@~$/:+*{}<>-]+")
_LINE_SUFFIX = re.compile(r"(?:::[\w:]+|:\d[\d:-]*)$")
# Every project has such files, so the bare name may well mean the reader's own.
_COMMON_NAME = re.compile(r"(?:index|main|app|mod|lib|setup|conftest|config|server|test|__\w+__|[\w.-]+\.config)\.\w+")


@dataclass(frozen=True)
class LostPaths:
    change: Change
    remains: Remains

    def __iter__(self) -> Iterator[Loss]:
        left = (file for file in self.change.files if file.status in ("deleted", "renamed"))
        gone = {file.old_path: file for file in left if file.old_path and file.old_path not in self._present}
        for path, file in gone.items():
            yield self._loss("file", path, file.path if file.status == "renamed" else None)
        for folder in sorted({folder for path in gone for folder in _folders_above(path)}):
            if folder not in self._present:
                yield self._loss("folder", folder)

    def _loss(self, kind: Literal["file", "folder"], path: str, successor: str | None = None) -> Loss:
        is_named, survives = partial(self._is_named, path), partial(self._survives, path)
        return Loss(kind, path, path, posixpath.basename(path), is_named, survives, successor)

    @cached_property
    def _present(self) -> set[str]:
        entries = self.change.head.entries
        return {*entries, *(folder for path in entries for folder in _folders_above(path))}

    def _is_named(self, path: str, passage: Passage, page: Document) -> bool:
        folder = posixpath.dirname(page.source)
        if passage.kind == "link":
            return link_target(passage.text, page.source) == path
        for token in _PATH.findall(passage.text):
            written = _LINE_SUFFIX.sub("", token.rstrip(".:")).removeprefix("./")
            name = written.rstrip("/")
            # A word such as `build` is a path only with a slash or a suffix.
            if not name or ("/" not in token and "." not in name):
                continue
            places = {posixpath.normpath(posixpath.join(home, name)) for home in ("", *_folders_above(page.source))}
            if places & self._present:
                continue
            if "/" in name:
                is_meant = path in places or self._is_only_match(path, name)
            else:
                is_beside = path == posixpath.join(folder, name)
                is_meant = (is_beside or _is_telling(path, page)) and self._is_only_match(path, name)
            if is_meant:
                return True
        return False

    def _is_only_match(self, path: str, ending: str) -> bool:
        if not f"/{path}".endswith(f"/{ending}") or (is_test_data(path) and path != ending):
            return False
        return not any(each.endswith(f"/{ending}") for each in self._present)

    def _survives(self, path: str, passage: Passage) -> bool:
        """It is now made by a build or by the user, or lies behind a link to a folder. A link to it is dead anyway."""
        if any(folder in self.change.head for folder in _folders_above(path)):
            return True
        if passage.kind == "link":
            return False
        written = path if path in passage.text else posixpath.basename(path)
        return self._is_ignored(path) or any(role_of(each.path) != "test" for each in self.remains.of(written))

    def _is_ignored(self, path: str) -> bool:
        for folder in ("", *_folders_above(path)):
            rules = split_lines(self.change.head.text(posixpath.join(folder, ".gitignore")) or "")
            within = posixpath.relpath(path, folder or ".")
            if any(_ignores(rule, within) for rule in rules):
                return True
        return False


def link_target(link: str, page: str) -> str | None:
    """The path in the repository that a link leads to. None for another site, or a place on the same page."""
    target = unquote(re.split(r"[#?]", link)[0])
    if not target or ":" in target or target.startswith("//"):
        return None
    return posixpath.normpath(target[1:] if target.startswith("/") else posixpath.join(posixpath.dirname(page), target))


def _is_telling(path: str, page: Document) -> bool:
    """Whether the bare name can only mean this file."""
    if page.source.lower().endswith("contributing.md") and "/" not in path:
        return True
    return role_of(path) in ("source", "script", "test") and not _COMMON_NAME.fullmatch(posixpath.basename(path))


def _ignores(rule: str, path: str) -> bool:
    try:
        spec = GitIgnoreSpec.from_lines([rule], backend="simple")
    except ValueError:
        return False  # as git treats a broken rule
    return spec.match_file(path) or spec.match_file(f"{path}/")


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
