"""What a Rust file defines and imports."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from ast_grep_py import SgNode

from jobs.languages.nodes import enclosing, field_text, is_comment, parent_kind, parts, squeeze
from jobs.languages.source import Source
from jobs.languages.syntax import Export, Import, Resolver, Syntax, exports_of, join, nearest
from jobs.workspace.snapshot import Snapshot

_ITEMS = ("function_item", "struct_item", "enum_item", "trait_item", "type_item", "const_item", "static_item")
_LOCAL_PATH = re.compile(r"(?:crate|super)::[\w:]*\w")
_FOLDER_MODULES = ("mod.rs", "lib.rs", "main.rs")


class RustResolver(Resolver):
    def resolve(self, importer: str, imported: Import) -> list[str]:
        first, *rest = imported.module.split("::")
        if first == "crate":
            root = nearest(self.snapshot, importer, "lib.rs", "main.rs")
            start = posixpath.dirname(root) if root else "src"
        elif first in ("self", "super"):
            inline = [field_text(node, "name") for node in imported.node.ancestors() if node.kind() == "mod_item"]
            is_folder = posixpath.basename(importer) in _FOLDER_MODULES
            own = posixpath.dirname(importer) if is_folder else importer.removesuffix(".rs")
            start, rest = join(own, *reversed(inline)), [first, *rest]
        else:
            return []
        steps = [{"super": "..", "self": "."}.get(step, step) for step in rest]
        stems = (join(start, *steps[:count]) for count in range(len(steps), 0, -1))
        return self.first_present(path for stem in stems for path in (f"{stem}.rs", join(stem, "mod.rs")))


class RustSyntax(Syntax):
    resolver = RustResolver

    def common_kinds(self, source: Source) -> Iterable[str]:
        expressions = ("call_expression", "macro_invocation", "if_expression", "match_arm", "expression_statement")
        return *expressions, "function_item", "attribute_item", "dynamic_type", "use_declaration"

    def exports(self, source: Source) -> Iterator[Export]:
        for item in parts(source.root):
            if item.kind() in _ITEMS and item.text().startswith("pub"):
                yield from exports_of(item, tuple(rust_attributes(item)))

    def imports(self, source: Source) -> Iterator[Import]:
        for declaration in source.nodes("use_declaration"):
            if argument := declaration.field("argument"):
                yield from (Import(declaration, path) for path in _used_paths(argument))
        for path in source.nodes("scoped_identifier", "scoped_type_identifier"):
            match = _LOCAL_PATH.match(path.text())
            if match and not parent_kind(path).startswith("scoped_") and not enclosing(path, ("use_declaration",)):
                yield Import(path, match[0])

    def import_names(self, imported: Import) -> list[str]:
        """`tokio` covers `tokio::fs`."""
        return [imported.module[: end.start()] for end in re.finditer(r"::|$", imported.module) if end.start()]

    def module_paths(self, name: str) -> list[str]:
        path = name if "/" in name else re.sub(r"::|\.", "/", name.removeprefix("crate::"))
        return [path, f"{path}.rs"]

    def ships_a_program(self, snapshot: Snapshot, path: str) -> bool:
        return nearest(snapshot, path, "main.rs") is not None


def rust_attributes(item: SgNode) -> list[str]:
    """The attributes above an item, without white space: `#[cfg(test)]`."""
    found = []
    above = item.prev()
    while above and (above.kind() == "attribute_item" or is_comment(above)):
        if not is_comment(above):
            found.append(squeeze(above.text()))
        above = above.prev()
    return found


def _used_paths(tree: SgNode) -> Iterator[str]:
    pending = [("", tree)]
    while pending:
        prefix, node = pending.pop()
        if node.kind() == "use_list":
            pending += [(prefix, branch) for branch in reversed(parts(node))]
        elif branches := node.field("list"):
            pending.append((f"{prefix}{field_text(node, 'path')}::", branches))
        else:
            leaf = field_text(node, "path") if node.kind() == "use_as_clause" else node.text()
            yield squeeze(prefix + leaf).removesuffix("::*").removesuffix("::self").removeprefix("::")
