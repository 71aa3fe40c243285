"""The names that a file defines and offers to others."""

from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from jobs.languages.nodes import parts, rust_attributes
from jobs.languages.source import Source

_RUST_ITEMS = ("function_item", "struct_item", "enum_item", "trait_item", "type_item", "const_item", "static_item")
_GO_GROUPS = ("type_declaration", "const_declaration", "var_declaration", "var_spec_list")


@dataclass(frozen=True)
class Export:
    """A top-level name. Methods, default exports and re-exports from other files are none."""

    name: str
    name_node: SgNode
    definition: SgNode
    marks: tuple[str, ...] = ()  # decorators or attributes


def find_exports(source: Source) -> list[Export]:
    finder = {"javascript": _javascript, "python": _python, "go": _go, "rust": _rust}.get(source.language)
    return list(finder(source.root)) if finder else []


def _named(definition: SgNode, marks: tuple[str, ...] = (), field: str = "name") -> Iterator[Export]:
    for name in definition.field_children(field):
        if name.kind().endswith("identifier"):
            yield Export(name.text(), name, definition, marks)


def _decorators(node: SgNode) -> tuple[str, ...]:
    return tuple(each.text() for each in parts(node) if each.kind() == "decorator")


def _javascript(root: SgNode) -> Iterator[Export]:
    for statement in parts(root):
        if statement.kind() != "export_statement" or statement.field("source"):
            continue
        if any(each.kind() == "default" for each in statement.children()):
            continue
        for child in parts(statement):
            if child.kind() in ("lexical_declaration", "variable_declaration", "export_clause", "ambient_declaration"):
                named = (_named(each, field="alias" if each.field("alias") else "name") for each in parts(child))
                yield from (export for each in named for export in each if export.name != "default")
            else:
                yield from _named(child, _decorators(statement))


def _python(root: SgNode) -> Iterator[Export]:
    for statement in parts(root):
        definition = statement.field("definition") or statement
        if definition.kind() in ("function_definition", "class_definition"):
            found = list(_named(definition, _decorators(statement)))
        else:
            assignments = (each for each in parts(statement) if each.kind() == "assignment")
            found = [export for each in assignments for export in _named(each, field="left")]
        yield from (each for each in found if not each.name.startswith("_"))


def _go(root: SgNode) -> Iterator[Export]:
    pending = parts(root)
    for node in pending:
        if node.kind() in _GO_GROUPS:
            pending += parts(node)
        elif node.kind() != "method_declaration":
            yield from (each for each in _named(node) if each.name[:1].isupper())


def _rust(root: SgNode) -> Iterator[Export]:
    for item in parts(root):
        if item.kind() in _RUST_ITEMS and item.text().startswith("pub"):
            yield from _named(item, tuple(rust_attributes(item)))
