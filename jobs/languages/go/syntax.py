"""What a Go file defines and imports."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from jobs.languages.nodes import field_text, parts
from jobs.languages.source import Source
from jobs.languages.syntax import Export, Import, Resolver, Syntax, exports_of, join

_GROUPS = ("type_declaration", "const_declaration", "var_declaration", "var_spec_list")
_MODULE = re.compile(r'^module[ \t]+"?([^\s"]+)', re.MULTILINE)


class GoResolver(Resolver):
    def resolve(self, importer: str, imported: Import) -> list[str]:
        for name, folder in self._modules:
            if f"{imported.module}/".startswith(f"{name}/"):
                return self._packages.get(join(folder, imported.module.removeprefix(name).lstrip("/")), [])
        return []

    @cached_property
    def _modules(self) -> list[tuple[str, str]]:
        """Names with their folders, the longest first."""
        named = ((_MODULE.search(self.snapshot.text(path) or ""), path) for path in self.files_named("go.mod"))
        return sorted(((name[1], posixpath.dirname(path)) for name, path in named if name), reverse=True)

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        """One file of each package, to stand for it."""
        paths = (path for path in self.snapshot.entries if path.endswith(".go") and not path.endswith("_test.go"))
        return {posixpath.dirname(path): [path] for path in paths}


class GoSyntax(Syntax):
    resolver = GoResolver

    def common_kinds(self, source: Source) -> Iterable[str]:
        statements = ("if_statement", "assignment_statement", "expression_statement")
        return *statements, "call_expression", "parameter_declaration", "field_declaration", "import_spec"

    def exports(self, source: Source) -> Iterator[Export]:
        pending = parts(source.root)
        for node in pending:
            if node.kind() in _GROUPS:
                pending += parts(node)
            elif node.kind() != "method_declaration":
                yield from (export for export in exports_of(node) if export.name[:1].isupper())

    def imports(self, source: Source) -> Iterator[Import]:
        for spec in source.nodes("import_spec"):
            yield Import(spec, field_text(spec, "path").strip('"`'))
