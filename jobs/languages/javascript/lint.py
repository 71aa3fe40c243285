"""The lint patterns of JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from ast_grep_py import SgNode

from jobs.formats.data import nested_strings
from jobs.languages import lint
from jobs.languages.javascript.syntax import JavaScriptResolver, is_typed, read_object
from jobs.languages.lint import LintPatterns, Violation
from jobs.languages.nodes import (
    FUNCTIONS,
    arguments,
    enclosing,
    field_text,
    is_empty_block,
    line_of,
    parent_kind,
    parts,
    squeeze,
    statements,
)
from jobs.languages.registry import language_of
from jobs.languages.source import Export, Source, nearest
from jobs.workspace.snapshot import Snapshot

_DIRECTIVE = re.compile(r"^[\s/*]*(@ts-(?:ignore|expect-error|nocheck))\b")
_NAMED_PROMISE = re.compile(r"([\w$]+)\s*\.(?:catch|finally)\(")
_CONSOLE = re.compile(r"(?:(?:window|globalThis)\.)?console\??\.(?:log|error|debug|trace|dir)")
_ARGUMENT_PARSER = re.compile(r"""(?:from |require\()["'](?:commander|yargs|cac|meow)["'/]""")
_ERROR_CHECK = re.compile(r"\((err|error|e)(?:!==?null)?\)")
_HOISTED = re.compile(r"\w*(?:function|interface|type_alias)_\w*(?:declaration|signature)")
# Files whose exports a package or a framework offers by convention.
_ENTRY_POINT = re.compile(
    r"(^|/)(index|mod|main|middleware|instrumentation|handler|extension|gatsby-\w+|\+[\w.]+)\.[cm]?[jt]sx?$"
    r"|(^|/)(pages|routes|api|functions|migrations)/.*\.[cm]?[jt]sx?$|(^|/)(route|page|layout)\.[jt]sx?$"
    r"|\.(stories|d)\.[cm]?[jt]sx?$"
)
_STAR_IMPORT = re.compile(r"""(?:export (?:type )?\*(?: as \w+)?|import \* as \w+) from ["']([^"']+)""")
_BUILD_FOLDER = re.compile(r"^(?:(?:\.|src|source|dist|lib|build|out|esm|cjs)/)+")


class JavaScriptLint(LintPatterns):
    plain_prints = ("console.log", "console.error")
    error_prints = ("console.error",)

    async_definition_kinds = ("function_declaration", "variable_declarator")
    class_kinds = ("class_body",)
    other_receiver_kinds = ("object", "function_expression", "function_declaration")
    async_start = re.compile(r"(?:(?:public|private|protected|static|override)\s+)*async\b(?!\s*(?:function\s*)?\*)")
    known_async_calls = re.compile(
        r"fetch|Promise\.(?:all|allSettled|race|any)|(?:fs\.promises|fsPromises)\.\w+"
        r"|(?s:expect\(.*\)\s*\.(?:resolves|rejects)\.[\w.]+)"
    )
    known_async_modules = ("fs/promises", "timers/promises")
    await_suggestion = "Await or return it. To let it run by itself, add a `.catch` or mark it with `void`."

    error_report = re.compile(
        r"reject\(|(?:cb|callback|done|next)\((?:err(?:or)?\b|e\)|new\w*Error)"
        r"|(?:res|response|reply)\.(?:(?:status|code)\([45]\d\d\)\.(?:json|send|end)\(|sendStatus\([45])"
    )

    def weak_types(self, source: Source) -> Iterator[Violation]:
        for comment in source.comments:
            # The compiler reads only the last line of a block comment.
            if "@ts-" in (text := comment.text()) and (match := _DIRECTIVE.match(text.rpartition("\n")[2])):
                line, issue = line_of(comment) + text.count("\n"), f"`{match[1]}` hides type errors."
                yield Violation(line, match[1], range(line, line + 1), issue, lint.FIX_THE_TYPE_ERROR)
        for node in source.nodes("predefined_type") if is_typed(source) else ():
            if node.text() == "any":
                issue = "`any` switches type checking off for this value."
                suggestion = "Name the real type, or use `unknown` and narrow it."
                yield Violation.at(node, issue, suggestion, code=_typed(node))
            elif node.text() == "unknown" and (cast := _double_cast(node)):
                issue = "`as unknown as` forces a cast that the compiler would refuse."
                suggestion = "Check the value with a type guard, or fix the types."
                yield Violation.at(node, issue, suggestion, code=cast.text())

    def swallowed_errors(self, source: Source) -> Iterator[Violation]:
        if ".catch" not in source.text:
            return
        used = _used_promises(source)
        for call in source.nodes("call_expression"):
            callee = call.field("function")
            method = callee.field("property") if callee else None
            if method and method.text() == "catch" and (handlers := arguments(call)) and _does_nothing(handlers[0]):
                if (named := _NAMED_PROMISE.match(call.text())) and (_outer_function_line(call), named[1]) in used:
                    continue
                issue = "This `.catch` handler swallows the rejection."
                yield Violation.at(method, issue, lint.HANDLE_THE_ERROR, scope=call, code=".catch(() => {})")

    def debug_output(self, source: Source, is_library: bool) -> Iterator[Violation]:
        yield from (lint.debugger_stop(statement, "debugger") for statement in source.nodes("debugger_statement"))
        if is_library and "console" in source.text and not _ARGUMENT_PARSER.search(source.text):
            for call in source.nodes("call_expression"):
                if _CONSOLE.fullmatch(name := field_text(call, "function")):
                    yield lint.debug_print(call, name)

    def dropped_callee(self, call: SgNode) -> SgNode | None:
        """In `load().then(show)` that is `load`."""
        callee = call.field("function")
        while callee and field_text(callee, "property") == "then" and len(arguments(callee.parent() or call)) < 2:
            receiver = callee.field("object")
            callee = receiver.field("function") if receiver else None
        return callee

    def is_unawaited_on_purpose(self, call: SgNode, definition: SgNode | None) -> bool:
        """Where nothing can be awaited, and the idiom is to start the work and go on."""
        caller = enclosing(call, FUNCTIONS)
        if caller is None:
            return definition is not None
        if self.is_async(caller):
            return False
        if parent_kind(caller) == "arguments" and field_text(caller.ancestors()[1], "function").endswith("Effect"):
            return True
        body = (definition.field("value") or definition).field("body") if definition else None
        return any(statement.field("handler") for statement in statements(body))  # it catches its own errors

    def results_unset_in(self, branch: SgNode) -> list[str]:
        """The other parameters of a callback whose first is the error."""
        check = _ERROR_CHECK.fullmatch(squeeze(field_text(branch, "condition")))
        callback = enclosing(branch, FUNCTIONS) if check else None
        names = [parameter.text().partition(":")[0] for parameter in parts(callback and callback.field("parameters"))]
        return names[1:] if check and names[:1] == [check[1]] else []

    def unraised_errors(self, source: Source) -> Iterator[Violation]:
        for error in source.dropped_values("new_expression") if "Error" in source.text else ():
            if lint.ERROR_CLASS.fullmatch(field_text(error, "constructor")):
                yield Violation.at(error, "This error is made but never thrown.", "Put `throw` before it.")

    def needs_no_running(self, statement: SgNode) -> bool:
        if statement.kind() == "variable_declaration":
            return not any(declarator.field("value") for declarator in parts(statement))
        return _HOISTED.fullmatch(statement.kind()) is not None

    def exports_that_need_a_user(self, source: Source) -> Iterator[Export]:
        exports = () if _ENTRY_POINT.search(source.path) else source.language.syntax.exports(source)
        return (export for export in exports if not export.marks)

    def public_files(self, snapshot: Snapshot, paths: Iterable[str]) -> Iterator[str]:
        yield from (path for path in paths if _is_package_entry(snapshot, path))
        resolver = JavaScriptResolver(snapshot)
        for match in snapshot.search(["export *", "export type *", "import *"]):
            if language_of(match.path) and (star := _STAR_IMPORT.search(match.text)):
                yield from resolver.module(match.path, star[1])


def _typed(node: SgNode) -> str:
    """`data: any` for an annotation, and otherwise the smallest type or cast around the node."""
    parent = node.parent() or node
    owner = parent.parent() if parent.kind() == "type_annotation" else None
    return field_text(owner, "pattern") + field_text(owner, "name") + parent.text() if owner else parent.text()[-80:]


def _double_cast(unknown: SgNode) -> SgNode | None:
    inner = unknown.parent()
    if inner is None or inner.kind() != "as_expression":
        return None
    outer = next(node for node in inner.ancestors() if node.kind() != "parenthesized_expression")
    return parts(outer)[-1] if outer.kind() == "as_expression" else None


def _used_promises(source: Source) -> set[tuple[int, str]]:
    """Names that are awaited, returned or raced. An empty handler on one only keeps it from counting as unhandled."""
    users = source.nodes("await_expression", "return_statement", "array")
    names = (node for user in users for node in parts(user) if node.kind() == "identifier")
    return {(_outer_function_line(name), name.text()) for name in names}


def _outer_function_line(node: SgNode) -> int:
    return next((line_of(outer) for outer in reversed(node.ancestors()) if outer.kind() in FUNCTIONS), 0)


def _does_nothing(handler: SgNode) -> bool:
    body = handler.field("body") if handler.kind() in FUNCTIONS else None
    if body is None or body.kind() == "statement_block":
        return is_empty_block(body)
    # `const user = await find().catch(() => undefined)` is a fallback, and hides nothing.
    users = (node.kind() for node in handler.ancestors()[2:])
    user = next((kind for kind in users if kind not in ("await_expression", "unary_expression")), None)
    return body.text() in ("undefined", "null", "void 0") and user == "expression_statement"


def _is_package_entry(snapshot: Snapshot, path: str) -> bool:
    manifest = nearest(snapshot, path, "package.json") or ""
    package, stem = read_object(snapshot, manifest), _stem(path.removeprefix(manifest.removesuffix("package.json")))
    entries = nested_strings([package.get(key) for key in ("main", "module", "browser", "types", "bin", "exports")])
    patterns = (_stem(entry).partition("*") for entry in entries)
    return any(stem.startswith(prefix) if star else stem == prefix for prefix, star, _ in patterns)


def _stem(path: str) -> str:
    """What a source file and its compiled form have in common."""
    return posixpath.splitext(_BUILD_FOLDER.sub("", path))[0].removesuffix(".d")
