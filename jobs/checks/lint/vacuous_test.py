"""Tests that cannot fail.

This rule blocks, so it claims only what is certain: the test runs no code, or all that it asserts is true by itself.
A test with no assertion still fails when its code throws, and is left alone.
"""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.languages.lint import Violation
from jobs.languages.nodes import statements
from jobs.languages.source import Source
from jobs.languages.testing import TestFile, TestSupport

_CHECKS = re.compile(r"assert|expect|require\.|should|raises|throw|raise\b|panic|unwrap|verify|check|fail|\bt\.", re.I)
_SUGGESTION = "Call the code under test, and assert on what it does."


def find_vacuous_tests(source: Source) -> Iterator[Violation]:
    if source.role != "test" and not source.language.has_inline_tests:
        return
    support = source.language.tests
    for test in TestFile(source).tests:
        if test.is_skipped or support.needs_no_assertion(test):
            continue
        steps = [statement for statement in statements(test.body) if not support.is_no_op(statement)]
        if not steps and not support.may_be_empty(test):
            issue = f"The test `{test.name}` is empty, so it cannot fail."
            yield Violation.at(test.node, issue, _SUGGESTION, code=test.name)
        elif tautology := _only_tautology(steps, support):
            issue = f"The test `{test.name}` asserts only what is always true."
            yield Violation.at(tautology, issue, _SUGGESTION, scope=test.node, code=f"{test.name}: {tautology.text()}")


def _only_tautology(steps: list[SgNode], support: TestSupport) -> SgNode | None:
    """The first assertion that is always true, if the test checks nothing else."""
    first = None
    for step in steps:
        if support.is_tautology(step):
            first = first or step
        elif _CHECKS.search(step.text()):
            return None
    return first
