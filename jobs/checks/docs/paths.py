"""Files, folders and modules that a change removed or moved, and how a page names one."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Literal
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from config.text import split_lines
from jobs.checks.docs.pages import Passage
from jobs.checks.docs.removals import CodeSearch, Removal
from jobs.contracts.requirements import Document
from jobs.ecosystems.registry import manifest_names
from jobs.languages.base import Language
from jobs.languages.registry import language_of
from jobs.languages.roles import is_test_data, role_of
from jobs.languages.source import folders_above
from jobs.workspace.change import Change

_PATH = re.compile(r"[\w.@~$/:+*{}<>-]{1,400}")
_LINE_SUFFIX = re.compile(r"(?:::[\w:]+|:\d[\d:-]*)$")
# Every project has such files, so the bare name may well mean the reader's own.
_COMMON_NAME = re.compile(r"(?:index|main|app|mod|lib|setup|conftest|config|server|test|__\w+__|[\w.-]+\.config)\.\w+")

_HOSTED_FILE = re.compile(
    r"https://(?:github|raw\.githubusercontent)\.com/([\w.-]+/[\w.-]+)/(?:(?:blob|tree|raw)/)?(?:main|master|HEAD)(/.+)"
)


@dataclass(frozen=True)
class RemovedPaths:
    change: Change
    head: CodeSearch

    def __iter__(self) -> Iterator[Removal]:
        moved = (file for file in self.change.files if file.status in ("deleted", "renamed"))
        removed = {file.old_path: file for file in moved if file.old_path and file.old_path not in self._present}
        for path, file in removed.items():
            yield self._removal("file", path, file.path if file.status == "renamed" else None)
        for folder in sorted({folder for path in removed for folder in folders_above(path)}):
            if folder and folder not in self._present:
                yield self._removal("folder", folder)

    def _removal(self, kind: Literal["file", "folder"], path: str, new_path: str | None = None) -> Removal:
        is_named, still_exists = partial(self._is_named, path), partial(self._still_exists, path)
        return Removal(kind, path, path, is_named, still_exists, new_path)

    @cached_property
    def _present(self) -> set[str]:
        entries = self.change.head.entries
        return {*entries, *(folder for path in entries for folder in folders_above(path))}

    def _is_named(self, path: str, passage: Passage, page: Document) -> bool:
        folder = posixpath.dirname(page.source)
        if passage.kind == "link":
            hosted = _HOSTED_FILE.fullmatch(passage.text)
            link = hosted[2] if hosted and self._is_own_repository(hosted[1]) else passage.text
            return link_target(link, page.source) == path
        if not _can_refer_to(page, path):
            return False
        for token in _PATH.findall(passage.text):
            written = _LINE_SUFFIX.sub("", token.rstrip(".:")).removeprefix("./")
            name = written.rstrip("/")
            # A word such as `build` is a path only with a slash or a suffix.
            if not name or ("/" not in token and "." not in name):
                continue
            candidates = {posixpath.normpath(posixpath.join(above, name)) for above in folders_above(page.source)}
            if candidates & self._present:
                continue
            if "/" in name:
                is_meant = path in candidates or self._is_only_match(path, name)
            else:
                is_beside = path == posixpath.join(folder, name)
                is_meant = (is_beside or _is_distinctive(path, page)) and self._is_only_match(path, name)
            if is_meant:
                return True
        return False

    def _is_own_repository(self, repository: str) -> bool:
        """Whether a manifest gives `owner/name` as the project's home."""
        key = r"\b(?:module|repository|url|source|homepage)\b"
        pattern = rf"(?im)^.{{0,20}}{key}.{{0,40}}/{re.escape(repository)}(?![\w-])"
        return any(re.search(pattern, self.change.head.text(name) or "") for name in manifest_names())

    def _is_only_match(self, path: str, ending: str) -> bool:
        if not f"/{path}".endswith(f"/{ending}") or (is_test_data(path) and path != ending):
            return False
        return not any(other.endswith(f"/{ending}") for other in self._present)

    def _still_exists(self, path: str, passage: Passage) -> bool:
        """It is now made by a build or by the user, or lies behind a link to a folder. A link to it is dead anyway."""
        if any(folder in self.change.head for folder in folders_above(path)):
            return True
        if passage.kind == "link":
            return False
        written = path if path in passage.text else posixpath.basename(path)
        return self._is_ignored(path) or any(role_of(match.path) != "test" for match in self.head.find(written))

    def _is_ignored(self, path: str) -> bool:
        for folder in folders_above(path):
            rules = _ignore_rules(self.change.head.text(posixpath.join(folder, ".gitignore")) or "")
            within = path.removeprefix(folder).lstrip("/")
            if rules.match_file(within) or rules.match_file(f"{within}/"):
                return True
        return False


def removed_modules(change: Change, head: CodeSearch) -> Iterator[Removal]:
    for file in change.files:
        path, language = file.old_path or "", language_of(file.old_path or "")
        if language and path not in change.head and role_of(path) == "source":
            name = language.syntax.dotted_name(change.base, path)
            if "." in name:
                still_exists = partial(_module_still_exists, name, language, head)
                yield Removal("module", name, path, partial(_names_module, name), still_exists)


def _names_module(name: str, passage: Passage, _: Document) -> bool:
    return passage.is_code and re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-])", passage.text) is not None


def _module_still_exists(name: str, language: Language, head: CodeSearch, _: Passage) -> bool:
    """It has become a package or moved with its package, or the package offers something else by that name."""
    package, _dot, last = name.replace(".", "/").rpartition("/")
    if any(f"/{package}/{last}{end}" in f"/{path}" for path in head.snapshot.entries for end in "./"):
        return True
    package_file = f"{package}/{language.package_stem}{language.suffixes[0]}"
    return bool(head.find(name)) or any(match.path.endswith(package_file) for match in head.find(last))


def link_target(link: str, page: str) -> str | None:
    """The path in the repository that a link leads to. None for another site, or a place on the same page."""
    target = unquote(re.split(r"[#?]", link)[0])
    if not target or ":" in target or target.startswith("//"):
        return None
    return posixpath.normpath(target[1:] if target.startswith("/") else posixpath.join(posixpath.dirname(page), target))


def _is_distinctive(path: str, page: Document) -> bool:
    """Whether the bare name can only mean this file."""
    if page.source.lower().endswith("contributing.md") and "/" not in path:
        return True
    return role_of(path) in ("source", "script", "test") and not _COMMON_NAME.fullmatch(posixpath.basename(path))


def _can_refer_to(page: Document, path: str) -> bool:
    """In a manual, `.tool/settings.json` is where readers keep their own settings."""
    is_for_contributors = posixpath.basename(page.source).lower().startswith(("readme", "contributing"))
    return is_for_contributors or not path.startswith(".")


@lru_cache(maxsize=32)
def _ignore_rules(text: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(split_lines(text), backend="simple")
    except ValueError:
        return GitIgnoreSpec.from_lines((), backend="simple")
