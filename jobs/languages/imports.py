"""What a file imports, as it is written. `resolver` finds the files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from jobs.languages.nodes import arguments, enclosing, field_text, parent_kind, parts, squeeze, unquote
from jobs.languages.source import Source

_PYTHON_LOADERS = ("importlib.import_module", "import_module", "__import__")
_RUST_LOCAL_PATH = re.compile(r"(?:crate|super)::[\w:]*\w")


@dataclass(frozen=True)
class Import:
    node: SgNode
    module: str  # `../db`, `..db.models`, `example.org/app/db`, `crate::db::Pool`
    names: Mapping[str, str] = field(default_factory=dict)  # each local name, with its name in the module


def find_imports(source: Source) -> list[Import]:
    finder = {"javascript": _javascript, "python": _python, "go": _go, "rust": _rust}.get(source.language.name)
    return list(finder(source)) if finder else []


def _javascript(source: Source) -> Iterator[Import]:
    for statement in source.nodes("import_statement", "export_statement"):
        children = parts(statement)
        holder = next((each for each in children if each.kind() == "import_require_clause"), statement)
        if module := holder.field("source"):
            clauses = (part for each in children if each.kind() == "import_clause" for part in parts(each))
            specifiers = [each for clause in clauses for each in parts(clause) if each.kind() == "import_specifier"]
            yield Import(statement, unquote(module), dict(map(_local_and_original, specifiers)))
    for call in source.nodes("call_expression"):
        if field_text(call, "function") in ("require", "import") and (module_name := _literal_argument(call)):
            yield Import(call, module_name)


def _python(source: Source) -> Iterator[Import]:
    for statement in source.nodes("import_statement"):
        for name in statement.field_children("name"):
            yield Import(statement, _local_and_original(name)[1])
    for statement in source.nodes("import_from_statement"):
        names = dict(map(_local_and_original, statement.field_children("name")))
        yield Import(statement, squeeze(field_text(statement, "module_name")), names)
    for call in source.nodes("call") if "import_" in source.text else ():
        if field_text(call, "function") in _PYTHON_LOADERS and (module := _literal_argument(call)):
            yield Import(call, module)


def _local_and_original(name: SgNode) -> tuple[str, str]:
    original = field_text(name, "name") or name.text()
    return field_text(name, "alias") or original, original


def _literal_argument(call: SgNode) -> str | None:
    given = arguments(call)
    return unquote(given[0]) if given and given[0].kind().endswith("string") and "{" not in given[0].text() else None


def _go(source: Source) -> Iterator[Import]:
    for spec in source.nodes("import_spec"):
        yield Import(spec, field_text(spec, "path").strip('"`'))


def _rust(source: Source) -> Iterator[Import]:
    for declaration in source.nodes("use_declaration"):
        if argument := declaration.field("argument"):
            yield from (Import(declaration, path) for path in _rust_paths(argument))
    for path in source.nodes("scoped_identifier", "scoped_type_identifier"):
        match = _RUST_LOCAL_PATH.match(path.text())
        if match and not parent_kind(path).startswith("scoped_") and not enclosing(path, ("use_declaration",)):
            yield Import(path, match[0])


def _rust_paths(tree: SgNode) -> Iterator[str]:
    pending = [("", tree)]
    while pending:
        prefix, node = pending.pop()
        if node.kind() == "use_list":
            pending += [(prefix, each) for each in reversed(parts(node))]
        elif branches := node.field("list"):
            pending.append((f"{prefix}{field_text(node, 'path')}::", branches))
        else:
            leaf = field_text(node, "path") if node.kind() == "use_as_clause" else node.text()
            yield squeeze(prefix + leaf).removesuffix("::*").removesuffix("::self").removeprefix("::")
