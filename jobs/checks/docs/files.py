"""Files and folders that a change removed or renamed, and how a page names one."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Literal
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from config.text import split_lines
from jobs.checks.docs.loss import Loss
from jobs.checks.docs.passages import Passage
from jobs.checks.docs.remains import Remains
from jobs.contracts.requirements import Document
from jobs.languages.roles import is_test_data, role_of
from jobs.workspace.change import Change

_PATH = re.compile(r"[\w.@~$/:+*{}<>-]{1,400}")
_LINE_SUFFIX = re.compile(r"(?:::[\w:]+|:\d[\d:-]*)$")
# Every project has such files, so the bare name may well mean the reader's own.
_COMMON_NAME = re.compile(r"(?:index|main|app|mod|lib|setup|conftest|config|server|test|__\w+__|[\w.-]+\.config)\.\w+")

_HOSTED_FILE = re.compile(
    r"https://(?:github|raw\.githubusercontent)\.com/([\w.-]+/[\w.-]+)/(?:(?:blob|tree|raw)/)?(?:main|master|HEAD)(/.+)"
)
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod")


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
            hosted = _HOSTED_FILE.fullmatch(passage.text)
            return link_target(hosted[2] if hosted and self._is_own(hosted[1]) else passage.text, page.source) == path
        if not _can_speak_of(page, path):
            return False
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

    def _is_own(self, repository: str) -> bool:
        """Whether a manifest gives `owner/name` as the project's home."""
        home = (
            rf"(?im)^.{{0,20}}\b(?:module|repository|url|source|homepage)\b.{{0,40}}/{re.escape(repository)}(?![\w-])"
        )
        return any(re.search(home, self.change.head.text(name) or "") for name in _MANIFESTS)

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
            rules = _ignore_rules(self.change.head.text(posixpath.join(folder, ".gitignore")) or "")
            within = path.removeprefix(folder).lstrip("/")
            if rules.match_file(within) or rules.match_file(f"{within}/"):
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


def _can_speak_of(page: Document, path: str) -> bool:
    """In a manual, `.tool/settings.json` is where readers keep their own settings."""
    is_for_contributors = posixpath.basename(page.source).lower().startswith(("readme", "contributing"))
    return is_for_contributors or not path.startswith(".")


@lru_cache(maxsize=32)
def _ignore_rules(text: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(split_lines(text), backend="simple")
    except ValueError:
        return GitIgnoreSpec.from_lines((), backend="simple")


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
