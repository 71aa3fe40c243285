"""Calls whose promise, coroutine or future is dropped.

Without a type checker, a call counts only where its target is plainly async: defined so in this file or in the one
that it is imported from, or well known.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from ast_grep_py import SgNode

from jobs.checks.lint.rule import Rule
from jobs.languages.lint import WORD, Violation
from jobs.languages.nodes import FUNCTIONS, dropped_values, enclosing, field_text, parts
from jobs.languages.source import Source, read_source
from jobs.languages.syntax import ImportGraph
from jobs.workspace.snapshot import Snapshot


def rule(imports: ImportGraph) -> Rule:
    @cache
    def async_names_in(snapshot: Snapshot, path: str) -> frozenset[str]:
        source = read_source(snapshot, path)
        functions = _async_functions(source) if source else {}
        return frozenset(name for name, function in functions.items() if not enclosing(function, FUNCTIONS))

    def imported_async_names(source: Source, wanted: set[str]) -> Iterator[str]:
        syntax, lint = source.language.syntax, source.language.lint
        for imported in syntax.imports(source) if wanted else ():
            for local in wanted.intersection(imported.names):
                paths = imports.resolve(source, imported)
                is_async = any(imported.names[local] in async_names_in(source.snapshot, path) for path in paths)
                if is_async or any(name in lint.known_async_modules for name in syntax.import_names(imported)):
                    yield local

    def find(source: Source) -> Iterator[Violation]:
        lint = source.language.lint
        if not lint.async_definition_kinds:
            return
        dropped = dropped_values(source.nodes("expression_statement"), "call", "call_expression")
        calls = [(call, callee.text()) for call in dropped if (callee := lint.dropped_callee(call))]
        own = _async_functions(source) if calls else {}
        imported = set(imported_async_names(source, {name for _, name in calls if name.isidentifier()} - own.keys()))
        for call, name in calls:
            definition = own.get(name) or _own_async_method(call, name, source)
            is_async = definition or name in imported or lint.known_async_calls.fullmatch(name)
            if is_async and not _is_shadowed(call, name) and not lint.is_unawaited_on_purpose(call, definition):
                issue = f"The result of `{name.rpartition(')')[2]}` is never awaited."
                # Making the function async, anywhere in the file, is enough to cause this.
                yield Violation.at(call, issue, lint.await_suggestion, scope=source.root, code=name)

    return Rule("missing-await", find)


def _async_functions(source: Source) -> dict[str, SgNode]:
    """Functions, not methods, whose name has no other definition in the file."""
    definitions = source.nodes(*source.language.lint.async_definition_kinds) if "async" in source.text else []
    counts = Counter(field_text(node, "name") for node in definitions)
    functions = (node for node in definitions if _is_async(node, source) and not _is_method(node, source))
    return {name: node for node in functions if counts[name := field_text(node, "name")] == 1}


def _is_method(definition: SgNode, source: Source) -> bool:
    lint = source.language.lint
    owner = enclosing(definition, (*FUNCTIONS, *lint.class_kinds, *lint.other_receiver_kinds))
    return owner is not None and owner.kind() not in FUNCTIONS


def _own_async_method(call: SgNode, callee: str, source: Source) -> SgNode | None:
    receiver, _, name = callee.partition(".")
    if receiver not in ("this", "self") or "." in name or "async" not in source.text:
        return None
    lint = source.language.lint
    owner = enclosing(call, (*lint.class_kinds, *lint.other_receiver_kinds))
    if owner is None or owner.kind() not in lint.class_kinds:
        return None
    members = (node.field("definition") or node for node in parts(owner.field("body") or owner))
    named = (member for member in members if name in (field_text(member, "name"), field_text(member, "property")))
    return next((member for member in named if _is_async(member, source)), None)


def _is_async(definition: SgNode, source: Source) -> bool:
    function = definition.field("value") or definition
    return function.kind() in FUNCTIONS and source.language.lint.is_async(function)


def _is_shadowed(call: SgNode, name: str) -> bool:
    functions = (node for node in call.ancestors() if node.kind() in FUNCTIONS)
    parameters = " ".join(field_text(node, "parameters") + field_text(node, "parameter") for node in functions)
    return name in WORD.findall(parameters)
