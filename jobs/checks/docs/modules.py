"""Python modules that a change removed or moved, which a page names with dots."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from jobs.checks.docs.loss import Loss
from jobs.checks.docs.passages import Passage
from jobs.checks.docs.remains import Remains
from jobs.contracts.requirements import Document
from jobs.languages.roles import role_of
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot


def lost_modules(change: Change, remains: Remains) -> Iterator[Loss]:
    for file in change.files:
        home = file.old_path
        if home and home.endswith(".py") and home not in change.head and role_of(home) == "source":
            name = _dotted(home, change.base)
            if "." in name:
                survives = partial(_survives, name, change.head, remains)
                yield Loss("module", name, home, name, partial(_is_named, name), survives)


def _dotted(path: str, snapshot: Snapshot) -> str:
    root = posixpath.dirname(path)
    while root and f"{root}/__init__.py" in snapshot:
        root = posixpath.dirname(root)
    return path.removeprefix(root).strip("/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _is_named(name: str, passage: Passage, _: Document) -> bool:
    is_code = passage.kind in ("code", "example")
    return is_code and re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-])", passage.text) is not None


def _survives(name: str, head: Snapshot, remains: Remains, _: Passage) -> bool:
    """It has become a package or moved with its package, or the package offers something else by that name."""
    package, _dot, last = name.replace(".", "/").rpartition("/")
    if any(f"/{package}/{last}." in f"/{path}" or f"/{package}/{last}/" in f"/{path}" for path in head.entries):
        return True
    return bool(remains.of(name)) or any(match.path.endswith(f"{package}/__init__.py") for match in remains.of(last))
