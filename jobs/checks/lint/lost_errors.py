"""The rules about errors that get lost: swallowed, not returned, or in a call that is never awaited."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from ast_grep_py import SgNode

from jobs.languages.lint import HANDLE_THE_ERROR, WORD, Violation
from jobs.languages.nodes import (
    FUNCTIONS,
    enclosing,
    expression_of,
    field_text,
    next_statement,
    parts,
    squeeze,
    statements,
)
from jobs.languages.source import ImportGraph, Source, read_source
from jobs.workspace.snapshot import Snapshot

_LOG = re.compile(
    r"(?:[\w.]*\.)?(?:console|_?log|_?logger|logging|slog|fmt|traceback)\.(?![fF]atal|Panic|critical)\w+\(|print\("
)


def find_swallowed_errors(source: Source) -> Iterator[Violation]:
    for clause in source.nodes(*source.language.catch_kinds):
        if squeeze(clause.text()).endswith(("{}", "{;}")):
            yield Violation.at(clause, "An empty `catch` swallows the error.", HANDLE_THE_ERROR, code="catch {}")
    yield from source.language.lint.swallowed_errors(source)


def find_missing_returns(source: Source) -> Iterator[Violation]:
    """Error paths that go on as if nothing had happened."""
    yield from _branches_that_fall_through(source)
    yield from source.language.lint.unraised_errors(source)
    yield from _handlers_that_fall_through(source)


def _branches_that_fall_through(source: Source) -> Iterator[Violation]:
    lint = source.language.lint
    if lint.error_report is None:
        return
    for branch, steps, following in _open_branches(source):
        is_reported = lint.error_report.match(squeeze(steps[-1].text()))
        if is_reported or (_only_logs(steps) and _uses(following, lint.results_unset_in(branch))):
            issue = "This error branch does not return, so the code after it runs too."
            suggestion = "Return at the end of the branch, or put the rest in an `else`."
            yield Violation.at(branch, issue, suggestion, scope=branch.parent(), code=field_text(branch, "condition"))


def _handlers_that_fall_through(source: Source) -> Iterator[Violation]:
    for handler, unset in source.language.lint.names_unset_by_handlers(source):
        attempt = handler.ancestors()[0]
        following = next_statement(attempt) if _only_logs(statements(parts(handler)[-1])) else None
        if following and (name := next((name for name in unset if _uses(following, [name])), None)):
            issue = f"This handler goes on to code that needs `{name}`, which the failure left unset."
            suggestion = f"Return or raise in the handler, or give `{name}` a value there."
            yield Violation.at(handler, issue, suggestion, scope=attempt, code=name)


def _open_branches(source: Source) -> Iterator[tuple[SgNode, list[SgNode], SgNode]]:
    """Each `if` with no `else` and with code after it: the `if`, its statements, and the statement that follows."""
    for branch in source.nodes(source.language.lint.if_kind):
        if branch.field("alternative") is None and (steps := statements(branch.field("consequence"))):
            following = next_statement(branch) if steps[-1].kind() == "expression_statement" else None
            if following and following.kind() != "else_clause" and not _is_end(following):
                yield branch, steps, following


def _is_end(statement: SgNode) -> bool:
    is_hoisted = statement.kind() == "function_declaration"
    return is_hoisted or statement.text().removesuffix(";") in ("return", "break", "return nil")


def _only_logs(steps: list[SgNode]) -> bool:
    return all(_LOG.match(step.text()) for step in steps)


def _uses(statement: SgNode, names: list[str]) -> bool:
    """Whether it reads one of them, other than to test it, set it or hand it back beside the error."""
    if statement.kind().startswith(("if_", "try_")) or field_text(expression_of(statement), "left") in names:
        return False
    words = set(WORD.findall(statement.text())) - {"_"}
    return not words.isdisjoint(names) and words.isdisjoint(("err", "error"))


class MissingAwait:
    """Finds calls whose promise, coroutine or future is dropped.

    Without a type checker, a call counts only where its target is plainly async: defined so in this file or in the one
    that it is imported from, or well known.
    """

    def __init__(self, imports: ImportGraph) -> None:
        self._imports = imports
        self._async_names_in = cache(_top_level_async_names)

    def find(self, source: Source) -> Iterator[Violation]:
        lint = source.language.lint
        if not lint.async_definition_kinds:
            return
        dropped = source.dropped_values("call", "call_expression")
        calls = [(call, callee.text()) for call in dropped if (callee := lint.dropped_callee(call))]
        own = _async_functions(source) if calls else {}
        imported = set(self._imported_async(source, {name for _, name in calls if name.isidentifier()} - own.keys()))
        for call, name in calls:
            definition = own.get(name) or _own_async_method(call, name, source)
            is_async = definition or name in imported or lint.known_async_calls.fullmatch(name)
            if is_async and not _is_shadowed(call, name) and not lint.is_unawaited_on_purpose(call, definition):
                issue = f"The result of `{name.rpartition(')')[2]}` is never awaited."
                # Making the function async, anywhere in the file, is enough to cause this.
                yield Violation.at(call, issue, lint.await_suggestion, scope=source.root, code=name)

    def _imported_async(self, source: Source, wanted: set[str]) -> Iterator[str]:
        syntax, lint = source.language.syntax, source.language.lint
        for imported in syntax.imports(source) if wanted else ():
            for local in wanted.intersection(imported.names):
                paths = self._imports.resolve(source, imported)
                is_async = any(imported.names[local] in self._async_names_in(source.snapshot, path) for path in paths)
                if is_async or any(name in lint.known_async_modules for name in syntax.import_names(imported)):
                    yield local


def _top_level_async_names(snapshot: Snapshot, path: str) -> set[str]:
    source = read_source(snapshot, path)
    functions = _async_functions(source) if source else {}
    return {name for name, function in functions.items() if not enclosing(function, FUNCTIONS)}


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
