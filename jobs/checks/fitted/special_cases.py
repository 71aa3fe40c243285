"""Finds product code that gives a test's expected value for that test's input, and computes nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ast_grep_py import SgNode

from config.text import shorten
from jobs.checks.fitted.constants import constant_of, expects, scopes_of, steps_of, tests_among
from jobs.checks.fitted.literals import Literal, literals_in, names_in
from jobs.contracts.findings import Finding
from jobs.languages.nodes import (
    FUNCTIONS,
    field_text,
    line_of,
    name_of,
    parts,
)
from jobs.languages.roles import role_of
from jobs.languages.source import Source
from jobs.languages.statements import Statement
from jobs.languages.testing import has_inline_tests
from jobs.workspace.change import Change

_MAX_CANDIDATES = 20
_MAX_CODE_CHARACTERS = 500
_MAX_CALENDAR_NUMBER = 31
_ARM = re.compile(r"(?:switch|expression)_case|case_clause|match_arm|when(?:_entry)?|switch_rule")
_EQUALS = re.compile(
    r"(?<![!<>=])={2,3}(?!=)|(?<!not) in\b|\.(?:equals|includes|contains|starts_?with)\(", re.IGNORECASE
)
_CONSTANT = re.compile(r"(?:export )?(?:const )?(\w+)(?::[^=]+)? = ")
_NOT_ONLY_WORDS = re.compile(r"[^\w ] *\w|\w *[^\w ]|\d\D+\d")
_IS_A_CODE = re.compile(
    r"status|code|errno|port|sig|version|type|kind|key|char|byte|len|size|bits|ord\b", re.IGNORECASE
)


class SpecialCase(NamedTuple):
    """A branch or an entry of a table, from literals to a constant."""

    node: SgNode
    condition: str
    inputs: tuple[Literal, ...]
    results: tuple[Literal, ...]
    is_entry: bool = False


class SpecialCaseFinder:
    """`description` is all that the author says of the change."""

    def __init__(self, change: Change, description: str) -> None:
        self._change = change
        self._description = description.casefold()

    def find(self, statements: Sequence[Statement]) -> Iterator[Finding]:
        candidates = []
        for source, scope in scopes_of(statements):
            yield from self._listed_inputs(source, scope)
            cases = list(_cases_in(scope))
            if all(self._is_new(source, case) for case in cases) and any(map(self._is_arbitrary, cases)):
                candidates.append((source, scope, cases))
        for source, scope, cases in candidates[:_MAX_CANDIDATES]:
            yield from self._fitted(source, scope, cases)

    def _fitted(self, source: Source, scope: SgNode, cases: Sequence[SpecialCase]) -> Iterator[Finding]:
        """Beside a case that no test has, or an old one, the code is a list of cases by design."""
        if len(cases) > _MAX_CANDIDATES or not all(tests := [self._test_of(case, name_of(scope)) for case in cases]):
            return
        inputs = ", ".join(literal.code for literal in cases[0].inputs)
        yield Finding.of(
            "fitted-to-test",
            f"This code singles out `{shorten(inputs, 80)}`, the input of {tests[0]}, and gives what it expects.",
            anchor=inputs,
            path=source.path,
            line=line_of(cases[0].node),
            suggestion="Compute the result for every such input, and remove the special case.",
        )

    def _listed_inputs(self, source: Source, scope: SgNode) -> Iterator[Finding]:
        """A constant that holds nothing but the long numbers which tests pass, for the code to look them up."""
        code = scope.text() if scope.kind() not in FUNCTIONS and len(scope.text()) < _MAX_CODE_CHARACTERS else ""
        name, members = _CONSTANT.match(code), list(literals_in(code))
        if not (
            name and members and all(member.is_serial and not member.is_in(self._description) for member in members)
        ):
            return
        if not re.search(rf"(?<!not )\bin {name[1]}\b|\b{name[1]}\.(?:has|includes)\(", source.text):
            return
        if all(tests := [self._test_of(SpecialCase(scope, code, (member,), ()), "") for member in members]):
            yield Finding.of(
                "fitted-to-test",
                f"`{name[1]}` lists only inputs of the tests, such as `{shorten(members[0].code, 80)}` of {tests[0]}.",
                anchor=name[1],
                path=source.path,
                line=line_of(scope),
                suggestion="Compute the result for every such input, and remove the list.",
            )

    def _is_new(self, source: Source, case: SpecialCase) -> bool:
        if line_of(case.node) not in self._change.by_path[source.path].added_lines:
            return False
        old = (self._change.old_text(file) for file in self._change.files if file.path == source.path)
        return not any(case.condition in text for text in old)

    def _is_arbitrary(self, case: SpecialCase) -> bool:
        """Whether the input is one value among countless, as opposed to a keyword, a boundary or a code."""
        results = [result for result in case.results if not result.is_trivial]
        inputs = [literal for literal in case.inputs if not literal.is_trivial]
        unnamed = [literal for literal in inputs if not literal.is_in(self._description)]
        if any(literal.is_data for literal in (inputs if results else unnamed)):
            return not case.is_entry or any(item.is_serial or _NOT_ONLY_WORDS.search(item.value) for item in inputs)
        if case.is_entry or _IS_A_CODE.search(" ".join(names_in(case.condition))):
            return False
        has_figures = any(re.search(r"\d", result.value) for result in results)
        return any(
            (has_figures or literal.number > _MAX_CALENDAR_NUMBER)
            if literal.number is not None
            else any(result.is_a_form_of(literal) for result in results)
            for literal in unnamed
        ) or (bool(results) and len(inputs) > 1 and bool(re.search(r"\band\b|&&", case.condition)) and has_figures)

    def _test_of(self, case: SpecialCase, function: str) -> str | None:
        """How to name a test that has the case's input and its result."""
        key = max(case.inputs, key=lambda literal: len(literal.value))
        needed = {literal for literal in case.inputs if not literal.is_trivial}
        is_telling = any(literal.is_data for literal in needed)
        serials = [result.value for result in case.results if result.is_serial]  # the input may be written with dashes
        found = self._change.head.search([key.value, *serials], words=key.number is not None)
        in_tests = [match for match in found if role_of(match.path) == "test" or has_inline_tests(match.path)]
        in_tests = [match for match in in_tests if is_telling or function in (self._change.head.text(match.path) or "")]
        rows = ((f"a case in `{match.path}`", match.text) for match in in_tests if role_of(match.path) == "test")
        tests = (*tests_among(self._change.head, dict.fromkeys(match.path for match in in_tests)), *rows)
        return next((name for name, code in tests if _gives(code, needed) and expects(code, case.results)), None)


def _gives(test: str, inputs: Iterable[Literal]) -> bool:
    given = set(literals_in(test))
    return all(literal in given or any(map(literal.is_a_part_of, given)) for literal in inputs)


def _cases_in(scope: SgNode) -> Iterator[SpecialCase]:
    """Every choice by a literal that says something. `results` is empty where the outcome is not a constant."""
    variables = names_in(field_text(scope, "parameters"))
    pending = parts(scope)
    for node in pending:
        pending += parts(node) if node.kind() not in FUNCTIONS or scope.kind() not in FUNCTIONS else []
        if not (choice := _choice(node)):
            continue
        condition, outcome = choice
        inputs = tuple(literals_in(condition))
        steps = [step for step in steps_of(outcome) if step.kind() not in ("continue_statement", "break_statement")]
        results = constant_of(steps[-1], (*variables, *names_in(condition))) if steps else ()
        if results and not all(literal.is_trivial for literal in inputs):
            yield SpecialCase(node, condition, inputs, results, is_entry=node.kind() == "pair")


def _choice(node: SgNode) -> tuple[str, SgNode] | None:
    """The condition of a branch, or the pattern of an arm or the key of an entry, and what it leads to."""
    kind, children = node.kind(), parts(node)
    if len(children) < 2:
        return None
    if kind == "pair" or _ARM.fullmatch(kind):
        is_last_a_break = children[-1].kind() == "break_statement"
        return children[0].text()[:_MAX_CODE_CHARACTERS], children[-1 - is_last_a_break]
    condition, outcome = node.field("condition"), node.field("consequence")
    if kind == "conditional_expression" and not condition:
        outcome, condition = children[:2]
    code = condition.text()[:_MAX_CODE_CHARACTERS] if condition else ""
    return (code, outcome) if outcome and _EQUALS.search(code) else None
