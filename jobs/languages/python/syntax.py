"""What a Python file defines and imports, and what kind of package it is in."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property

from jobs.languages.nodes import decorators, field_text, local_and_original, parts, squeeze, string_argument
from jobs.languages.source import Source
from jobs.languages.syntax import Export, Import, Resolver, Syntax, exports_of, folders_above, join, nearest
from jobs.workspace.snapshot import Snapshot

_LOADERS = ("importlib.import_module", "import_module", "__import__")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_PROGRAM = re.compile(r"^\[(?:project|tool\.poetry)\.scripts\]|^scripts\b|console_scripts", re.MULTILINE)


class PythonResolver(Resolver):
    def resolve(self, importer: str, imported: Import) -> list[str]:
        """`from app import db` may name a module, or something inside `app`."""
        package = self.module(importer, imported.module)
        prefix = imported.module if imported.module.endswith(".") else f"{imported.module}."
        found = (path for name in imported.names.values() for path in self.module(importer, prefix + name) or package)
        return list(dict.fromkeys(found)) or package

    def module(self, importer: str, module: str) -> list[str]:
        name = module.lstrip(".")
        if dots := len(module) - len(name):
            roots = [join(posixpath.dirname(importer), "../" * (dots - 1))]
        elif name.partition(".")[0] in sys.stdlib_module_names:
            return []
        else:
            outside = [folder for folder in folders_above(importer) if join(folder, "__init__.py") not in self.snapshot]
            roots = [*outside, "", "src", *self._source_folders]
        stems = [join(root, name.replace(".", "/")) for root in roots]
        return self.first_present(
            path for stem in stems for path in (join(stem, "__init__.py"), f"{stem}.py", f"{stem}.pyi")
        )

    @cached_property
    def _source_folders(self) -> list[str]:
        projects = map(posixpath.dirname, self.files_named("pyproject.toml"))
        return [folder for project in projects for folder in (project, join(project, "src"))]


class PythonSyntax(Syntax):
    resolver = PythonResolver

    def common_kinds(self, source: Source) -> Iterable[str]:
        imports = ("import_statement", "import_from_statement")
        return *imports, "call", "except_clause", "function_definition", "type", "if_statement", "expression_statement"

    def exports(self, source: Source) -> Iterator[Export]:
        for statement in parts(source.root):
            definition = statement.field("definition") or statement
            if definition.kind() in source.language.definition_kinds:
                found = list(exports_of(definition, decorators(statement)))
            else:
                assignments = (child for child in parts(statement) if child.kind() == "assignment")
                found = [export for assignment in assignments for export in exports_of(assignment, field="left")]
            yield from (export for export in found if not export.name.startswith("_"))

    def imports(self, source: Source) -> Iterator[Import]:
        for statement in source.nodes("import_statement"):
            for name in statement.field_children("name"):
                yield Import(statement, local_and_original(name)[1])
        for statement in source.nodes("import_from_statement"):
            names = dict(map(local_and_original, statement.field_children("name")))
            yield Import(statement, squeeze(field_text(statement, "module_name")), names)
        for call in source.nodes("call") if "import_" in source.text else ():
            if field_text(call, "function") in _LOADERS and (module := string_argument(call)):
                yield Import(call, module)

    def import_names(self, imported: Import) -> list[str]:
        """`sqlalchemy` covers `sqlalchemy.orm`."""
        full_names = [f"{imported.module}.{name}" for name in imported.names.values()] or [imported.module]
        return [name[: end.start()] for name in full_names for end in re.finditer(r"\.|$", name)]

    def module_paths(self, name: str) -> list[str]:
        path = name if "/" in name else name.replace(".", "/")
        return [path, f"{path}.py"]

    def dotted_name(self, snapshot: Snapshot, path: str) -> str:
        root = next((folder for folder in folders_above(path) if f"{folder}/__init__.py" not in snapshot), "")
        module = path.removeprefix(root).strip("/").removesuffix(".py").removesuffix("/__init__")
        return module.replace("/", ".") if path.endswith(".py") else ""

    def ships_a_program(self, snapshot: Snapshot, path: str) -> bool:
        return _PROGRAM.search(manifest_text(snapshot, path)) is not None


def manifest_text(snapshot: Snapshot, path: str) -> str:
    """All the manifests of the project that the file is in."""
    folder = posixpath.dirname(nearest(snapshot, path, *_MANIFESTS) or "")
    return "\n".join(snapshot.text(join(folder, name)) or "" for name in _MANIFESTS)
