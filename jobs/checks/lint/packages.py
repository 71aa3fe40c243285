"""What kind of package a file belongs to: one that is run as a program, or one that others import."""

import posixpath
import re

from jobs.languages.registry import dialect_of
from jobs.languages.resolver import Resolver
from jobs.languages.tsconfig import read_object
from jobs.workspace.snapshot import Snapshot

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_PYTHON_PROGRAM = re.compile(r"^\[(?:project|tool\.poetry)\.scripts\]|^scripts\b|console_scripts", re.MULTILINE)
_PYTHON_LIBRARY = re.compile(r"Intended Audience :: Developers|Software Development :: Libraries")


def ships_a_program(snapshot: Snapshot, path: str) -> bool:
    resolver = Resolver(snapshot)
    match dialect_of(path):
        case "python":
            return _PYTHON_PROGRAM.search(_python_manifests(snapshot, path)) is not None
        case "rust":
            return resolver.nearest(path, "main.rs") is not None
        case "javascript" | "typescript" | "tsx":
            return "bin" in read_object(snapshot.text(resolver.nearest(path, "package.json") or "") or "")
        case _:
            return False


def is_public_python_module(snapshot: Snapshot, path: str) -> bool:
    """Whether it is in a package that calls itself a library, under no name that starts with an underscore."""
    if "/_" in f"/{path}" or posixpath.join(posixpath.dirname(path), "__init__.py") not in snapshot:
        return False
    is_typed_for_others = Resolver(snapshot).nearest(path, "py.typed") is not None
    return is_typed_for_others or _PYTHON_LIBRARY.search(_python_manifests(snapshot, path)) is not None


def _python_manifests(snapshot: Snapshot, path: str) -> str:
    folder = posixpath.dirname(Resolver(snapshot).nearest(path, *_PYTHON_MANIFESTS) or "")
    return "\n".join(snapshot.text(posixpath.join(folder, name)) or "" for name in _PYTHON_MANIFESTS)
