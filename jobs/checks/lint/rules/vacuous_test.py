"""Tests that cannot fail.

This rule blocks, so it claims only what is certain: the test runs no code, or all that it asserts is true by itself.
A test with no assertion still fails when its code throws, and is left alone.
"""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.checks.lint.rule import Rule
from jobs.languages.lint import ALWAYS_TRUE, MESSAGE, LintPatterns, Violation
from jobs.languages.nodes import expression_of, statements
from jobs.languages.source import Source
from jobs.languages.testcases import find_tests

_BARE_ASSERT = rf"assert\(?{ALWAYS_TRUE}\)?{MESSAGE}"
_SPACE_OUTSIDE_STRINGS = re.compile(r"""("[^"]*"|'[^']*')|\s+""")
_CHECKS = re.compile(r"assert|expect|require\.|should|raises|throw|raise\b|panic|unwrap|verify|check|fail|\bt\.", re.I)
_NOT_RUN = ("skip", "todo", "fixme", "fails", "failing", "ignore")
_MAX_TRIVIAL_CHARACTERS = 300
_SUGGESTION = "Call the code under test, and assert on what it does."


def _find(source: Source) -> Iterator[Violation]:
    if source.role != "test" and not source.language.has_inline_tests:
        return
    lint = source.language.lint
    for test in find_tests(source):
        if any(word in mark.partition("(")[0] for mark in test.marks for word in (*_NOT_RUN, *lint.not_run_marks)):
            continue
        steps = [statement for statement in statements(test.body) if not _is_inert(statement, lint)]
        if not steps and not lint.is_empty_on_purpose(test.node, test.marks):
            issue = f"The test `{test.name}` is empty, so it cannot fail."
            yield Violation.at(test.node, issue, _SUGGESTION, code=test.name)
        elif tautology := _only_tautology(steps, lint):
            issue = f"The test `{test.name}` asserts only what is always true."
            yield Violation.at(tautology, issue, _SUGGESTION, scope=test.node, code=f"{test.name}: {tautology.text()}")


def _is_inert(statement: SgNode, lint: LintPatterns) -> bool:
    is_docstring = expression_of(statement).kind() == "string"
    return is_docstring or _code(statement) in ("return", *lint.inert_statements)


def _only_tautology(steps: list[SgNode], lint: LintPatterns) -> SgNode | None:
    """The first assertion that is always true, if the test checks nothing else."""
    first = None
    for step in steps:
        code = _code(step)
        if any(re.fullmatch(pattern, code) for pattern in (_BARE_ASSERT, *lint.tautologies)):
            first = first or step
        elif _CHECKS.search(step.text()):
            return None
    return first


def _code(statement: SgNode) -> str:
    """The statement without layout, if it is short enough to be inert or a tautology."""
    if len(statement.text()) > _MAX_TRIVIAL_CHARACTERS:
        return ""
    return _SPACE_OUTSIDE_STRINGS.sub(r"\1", statement.text()).removesuffix(";")


RULE = Rule("vacuous-test", _find)
