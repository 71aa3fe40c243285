"""How a JavaScript or TypeScript file is parsed, and what it defines and imports."""

import re
from collections.abc import Iterable, Iterator

from jobs.languages.javascript.resolver import JavaScriptResolver, read_object
from jobs.languages.nodes import decorators, field_text, local_and_original, parts, string_argument, unquote
from jobs.languages.source import Source
from jobs.languages.syntax import Export, Import, Syntax, exports_of, nearest
from jobs.workspace.snapshot import Snapshot

_COMMON_KINDS = (
    *("call_expression", "catch_clause", "debugger_statement", "if_statement", "expression_statement"),
    *("import_statement", "export_statement", "function_declaration", "variable_declarator"),
)
_DECLARATION_LISTS = ("lexical_declaration", "variable_declaration", "export_clause", "ambient_declaration")

# Valid TypeScript that the grammar lacks.
_GENERIC_SIGNATURE = re.compile(r"\s+<(?:$|(?:const )?[A-Z]\w*(?: extends |,| = |>\())")
_ENDS_A_TYPE = re.compile(r"(?:[\w\])}\"']|(?<!=)>)$")
_TYPE_STAR = re.compile(r"(?<=\bexport )type(?= \*)")
_VARIANCE = re.compile(
    r"(?:(?<=<)|(?<=, )|(?<=  )|(?<=\t))(?:in out|in|out)(?= [A-Z]\w*(?:[,>]| extends | = |$))", re.M
)


class JavaScriptSyntax(Syntax):
    resolver = JavaScriptResolver

    def grammar(self, dialect: str, text: str) -> str:
        """TSX is the nearest grammar to Flow's annotations."""
        return "tsx" if dialect == "javascript" and "@flow" in text[:2000] else dialect

    def is_other_format(self, path: str, data: bytes) -> bool:
        """An MPEG transport stream: packets of 188 bytes that start with `G`, or of 192 with a time stamp first."""
        return path.lower().endswith((".ts", ".mts")) and {ord("G")} in (set(data[::188]), set(data[4::192]))

    def rewrite_for_parser(self, source: Source, text: str) -> str:
        if not is_typed(source):
            return text
        for modifier in (_TYPE_STAR, _VARIANCE):
            text = modifier.sub(lambda match: " " * len(match[0]), text)
        return "\n".join(_separate_signatures(text.split("\n")))

    def common_kinds(self, source: Source) -> Iterable[str]:
        return (*_COMMON_KINDS, "predefined_type") if is_typed(source) else _COMMON_KINDS

    def exports(self, source: Source) -> Iterator[Export]:
        for statement in parts(source.root):
            if statement.kind() != "export_statement" or statement.field("source"):
                continue
            if any(child.kind() == "default" for child in statement.children()):
                continue
            for child in parts(statement):
                if child.kind() not in _DECLARATION_LISTS:
                    yield from exports_of(child, decorators(statement))
                    continue
                for declared in parts(child):
                    named = exports_of(declared, field="alias" if declared.field("alias") else "name")
                    yield from (export for export in named if export.name != "default")

    def imports(self, source: Source) -> Iterator[Import]:
        for statement in source.nodes("import_statement", "export_statement"):
            children = parts(statement)
            holder = next((child for child in children if child.kind() == "import_require_clause"), statement)
            if module := holder.field("source"):
                clauses = (part for child in children if child.kind() == "import_clause" for part in parts(child))
                specifiers = [part for clause in clauses for part in parts(clause) if part.kind() == "import_specifier"]
                yield Import(statement, unquote(module), dict(map(local_and_original, specifiers)))
        for call in source.nodes("call_expression"):
            if field_text(call, "function") in ("require", "import") and (module_name := string_argument(call)):
                yield Import(call, module_name)

    def import_names(self, imported: Import) -> list[str]:
        return [imported.module, imported.module.removeprefix("node:")]

    def ships_a_program(self, snapshot: Snapshot, path: str) -> bool:
        return "bin" in read_object(snapshot, nearest(snapshot, path, "package.json") or "")


def is_typed(source: Source) -> bool:
    return source.grammar != "javascript"


def _separate_signatures(lines: list[str]) -> Iterator[str]:
    """With no semicolon before it, `<T>(value: T): T` is taken for type arguments of the line above."""
    previous = ""
    for line in lines:
        needs_semicolon = _GENERIC_SIGNATURE.match(line) and _ENDS_A_TYPE.search(previous[-2:])
        yield f";{line[1:]}" if needs_semicolon else line
        code = line.partition("//")[0].strip()
        if code and not code.startswith(("/*", "*")):
            previous = code
