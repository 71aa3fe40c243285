"""Reads product code for the constants that it gives, and tests for those that they expect."""

import re
from collections.abc import Iterable, Iterator

from ast_grep_py import SgNode

from config.text import shorten
from jobs.checks.fitted.literals import Literal, literals_in, names_in
from jobs.languages.nodes import BLOCKS, FUNCTIONS, enclosing, expression_of, parts
from jobs.languages.nodes import statements as statements_in
from jobs.languages.roles import role_of
from jobs.languages.source import Source
from jobs.languages.statements import Statement, only_logs
from jobs.languages.testing import has_inline_tests, tests_in
from jobs.workspace.snapshot import Snapshot

_MAX_TEST_FILES = 10
_MAX_CODE_CHARACTERS = 500
_WRAPS_A_VALUE = frozenset(
    ("return", "new", "to_string", "to_owned", "into", "vec", "from", "list", "dict", "int", "string")
)


def scopes_of(statements: Iterable[Statement]) -> list[tuple[Source, SgNode]]:
    scopes = ((statement.source, _scope_of(statement.node)) for statement in statements)
    return list({(source.path, scope.range().start.index): (source, scope) for source, scope in scopes}.values())


def _scope_of(statement: SgNode) -> SgNode:
    """The function that the statement is in, or gives a name to. Otherwise the statement itself."""
    declared = (part.field("value") for part in parts(statement.field("declaration") or statement))
    named = next((value for value in declared if value and value.kind() in FUNCTIONS), None)
    return named or enclosing(statement, FUNCTIONS) or statement


def steps_of(body: SgNode | None) -> list[SgNode]:
    """Without logging, and without a docstring."""
    steps = [step for step in statements_in(body) if not only_logs(step)]
    has_docstring = len(steps) > 1 and expression_of(steps[0]).kind() == "string"
    return steps[has_docstring:]


def constant_of(step: SgNode, variables: Iterable[str]) -> tuple[Literal, ...]:
    """The literals of the value that the step returns, assigns or is, if nothing else goes into that value."""
    value = expression_of(step)
    if len(value.text()) > _MAX_CODE_CHARACTERS or re.match(r"raise|throw|panic", value.text()):
        return ()
    if "assignment" in value.kind():
        value = value.field("right") or value
    elif step.kind() == "expression_statement" and "return" not in value.kind():
        return ()
    code = re.sub(r"\b\w+(?=: |=(?!=))", "", value.text())  # the names of fields
    names = set(names_in(code)) - _WRAPS_A_VALUE
    is_computed = names.intersection(variables) or not all(re.match(r"[A-Z][a-z]", name) for name in names)
    is_template = re.search(r"\$\{|\bf[\"']|Error|Err\(", code)
    return () if is_computed or is_template or value.kind() in BLOCKS else tuple(literals_in(code))


def tests_among(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The title and the code of each."""
    for path in [path for path in paths if role_of(path) == "test" or has_inline_tests(path)][:_MAX_TEST_FILES]:
        yield from ((f"`{shorten(test.name, 80)}`", test.code) for test in tests_in(snapshot, path))


def expects(test: str, results: Iterable[Literal]) -> bool:
    """A test need not spell out `true` in order to expect it."""
    return {result for result in results if not result.is_word} <= set(literals_in(test))
