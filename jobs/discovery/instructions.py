"""The CLAUDE.md and AGENTS.md files that apply to a set of paths."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from jobs.contracts.requirements import Document
from jobs.ecosystems.files import upwards
from jobs.formats.markdown import paragraphs, parse
from jobs.languages.roles import role_of
from jobs.workspace.snapshot import Snapshot

MAX_IMPORT_DEPTH = 5
MAX_IMPORTS = 50

_NAMES = ("claude.md", "agents.md", ".claude/claude.md")
_IMPORT = re.compile(r"(?<![^\s(])@([\w./-]+)")
_POINTER_LENGTH = 300
_WILDCARD = re.compile(r"[*?{]")


def read_instructions(trusted: Snapshot, paths: Iterable[str]) -> tuple[Document, ...]:
    """The root's files, then those of the folders above `paths`, outermost first. Paths may be globs."""
    by_folder = instructions_by_folder(trusted, paths)
    return tuple(dict.fromkeys(document for documents in by_folder.values() for document in documents))


def instructions_by_folder(trusted: Snapshot, paths: Iterable[str]) -> dict[str, tuple[Document, ...]]:
    """The same, by the folder that they apply to; the root is `.`. Each file is followed by what it imports."""
    known = {path.lower(): path for path in trusted.entries if path.lower().endswith(_NAMES)}
    found = {}
    for folder in _folders_above(paths) if known else ():
        wanted = (posixpath.normpath(f"{folder}/{name}").lower() for name in _NAMES)
        files = [known[path] for path in wanted if path in known]
        if documents := tuple(_with_imports(trusted, files)):
            found[folder] = documents
    return found


def _folders_above(paths: Iterable[str]) -> list[str]:
    starts = {posixpath.normpath(_WILDCARD.split(path)[0].strip("/")) for path in paths}
    folders = {"."}.union(*map(upwards, starts))
    return sorted(folders, key=lambda folder: (folder != ".", folder.count("/"), folder))


def _with_imports(trusted: Snapshot, files: list[str]) -> Iterator[Document]:
    seen: set[str] = set()
    waiting = [(file, 0) for file in reversed(files)]
    while waiting:
        name, depth = waiting.pop()
        path = trusted.follow(name)
        if path is None or path in seen or (depth and len(seen) > MAX_IMPORTS):
            continue
        seen.add(path)
        if text := trusted.text(path):
            yield Document(path, text)
            if depth < MAX_IMPORT_DEPTH and role_of(path) == "docs":
                targets = (posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in _imports(text))
                waiting += reversed([(target, depth + 1) for target in targets])


def _imports(text: str) -> list[str]:
    if len(text) < _POINTER_LENGTH and re.fullmatch(r"[\w./-]+\.md", text.strip()):
        return [text.strip()]  # a symlink, committed from a system that has none
    if "@" not in text:
        return []
    spans = (span for paragraph in paragraphs(parse(text), quotes=True) for span in paragraph.spans)
    return [name.rstrip(".") for span in spans if not span.is_code for name in _IMPORT.findall(span.text)]
