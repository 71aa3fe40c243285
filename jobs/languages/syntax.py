"""How a language's files are parsed, and what they define and import."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from ast_grep_py import SgNode

from jobs.languages.source import Source
from jobs.workspace.snapshot import Snapshot


class Export(NamedTuple):
    """A top-level name that other files can use. Methods, default exports and re-exports are none."""

    name: str
    name_node: SgNode
    definition: SgNode
    marks: tuple[str, ...] = ()  # decorators or attributes


class Import(NamedTuple):
    node: SgNode
    module: str  # as written: `../db`, `..db.models`, `example.org/app/db`
    names: Mapping[str, str] = {}  # each local name, with its name in the module


class Resolver:
    """Finds the files of a commit that an import leads to. It caches the project files that it reads."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def resolve(self, importer: str, imported: Import) -> list[str]:
        """Empty for a package from outside."""
        return []

    def first_present(self, paths: Iterable[str]) -> list[str]:
        return next(([path] for path in paths if path in self.snapshot), [])

    def files_named(self, name: str) -> list[str]:
        return [path for path in self.snapshot.entries if path == name or path.endswith(f"/{name}")]


class ImportGraph:
    """Resolves imports in any language and commit, with one resolver for each."""

    def __init__(self) -> None:
        self._resolver = cache(lambda language, snapshot: language.syntax.resolver(snapshot))

    def resolve(self, source: Source, imported: Import) -> list[str]:
        resolver: Resolver = self._resolver(source.language, source.snapshot)
        return resolver.resolve(source.path, imported)


class Syntax:
    """The defaults suit a language that has only a grammar."""

    resolver: type[Resolver] = Resolver

    def grammar(self, dialect: str, text: str) -> str:
        return dialect

    def is_other_format(self, path: str, data: bytes) -> bool:
        """Whether binary data is in an unrelated format that shares the file's suffix."""
        return False

    def rewrite_for_parser(self, source: Source, text: str) -> str:
        """The text without valid constructs that the grammar lacks. Every character must keep its place."""
        return text

    def common_kinds(self, source: Source) -> Iterable[str]:
        """The kinds of node that most reviews ask for. A walk costs the same for one kind as for many."""
        return ()

    def exports(self, source: Source) -> Iterable[Export]:
        return ()

    def imports(self, source: Source) -> Iterable[Import]:
        return ()

    def import_names(self, imported: Import) -> list[str]:
        """The names by which people may refer to what an absolute import brings in."""
        return [imported.module]

    def module_paths(self, name: str) -> list[str]:
        """The files and folders that a module's name may stand for, from a source root."""
        return []

    def dotted_name(self, snapshot: Snapshot, path: str) -> str:
        """The name by which the file is imported, in a language that writes it with dots."""
        return ""

    def ships_a_program(self, snapshot: Snapshot, path: str) -> bool:
        """Whether the file's package is run as a program, rather than only imported."""
        return False


def exports_of(definition: SgNode, marks: tuple[str, ...] = (), field: str = "name") -> Iterator[Export]:
    for name in definition.field_children(field):
        if name.kind().endswith("identifier"):
            yield Export(name.text(), name, definition, marks)


def join(folder: str, *relative: str) -> str:
    """A normalised path in the repository, whose root is the empty string."""
    path = posixpath.normpath(posixpath.join(folder, *relative))
    return "" if path == "." else path


def folders_above(path: str) -> Iterator[str]:
    """From the nearest to the root."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def nearest(snapshot: Snapshot, path: str, *names: str) -> str | None:
    """The closest file with one of those names, in the path's folder or above."""
    candidates = (join(folder, name) for folder in folders_above(path) for name in names)
    return next((candidate for candidate in candidates if candidate in snapshot), None)
