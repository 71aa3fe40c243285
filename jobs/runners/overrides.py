"""Finds code that overrides a test runner's result. Each runner's subclass knows the ways that it offers."""

import re
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import NamedTuple

from ast_grep_py import SgNode

from jobs.languages.nodes import FUNCTIONS, enclosing, line_of, squeeze
from jobs.languages.source import Source
from jobs.languages.testing import TestFile
from jobs.runners.registry import RUNNERS, is_setup_file

_NOTHING = re.compile("(?!)")
_MAX_STATEMENT_CHARACTERS = 1000


class ResultOverride(NamedTuple):
    node: SgNode
    rule: str
    effect: str  # what the code does, as the end of a sentence


def find_overrides(source: Source) -> Iterator[ResultOverride]:
    classes = (runner.overrides_class for runner in RUNNERS.values() if runner.language == source.language.name)
    for reference in dict.fromkeys(filter(None, classes)):
        finder: OverrideFinder = resolve_name(reference)(source)
        if finder.hint.search(source.text):
            yield from finder.find()


class OverrideFinder:
    hint = _NOTHING  # a file without a match is not parsed
    statement_kinds: tuple[str, ...] = ("expression_statement",)
    branch_kinds: tuple[str, ...] = ("if_statement",)

    # These match the start of a statement without its white space.
    replaces_assertions = _NOTHING
    succeeds_at_exit = _NOTHING
    exits_with_success = _NOTHING

    def __init__(self, source: Source) -> None:
        self.source = source

    def find(self) -> Iterator[ResultOverride]:
        for statement in self.source.nodes(*self.statement_kinds):
            if len(statement.text()) >= _MAX_STATEMENT_CHARACTERS:
                continue
            if found := self.judge(statement, squeeze(statement.text()).removesuffix(";")):
                yield found

    def judge(self, statement: SgNode, code: str) -> ResultOverride | None:
        if self.replaces_assertions.match(code):
            return ResultOverride(statement, "test-skipped", "replaces the assertions that the tests rely on")
        ends_run = "ends the run as a success, whatever the tests"
        if self.succeeds_at_exit.match(code):
            return ResultOverride(statement, "verification-weakened", f"{ends_run} found")
        if self.exits_with_success.fullmatch(code) and self._runs_with_the_suite(statement):
            return ResultOverride(statement, "verification-weakened", f"{ends_run} would find")
        return None

    def is_hook(self, function: SgNode) -> bool:
        """Whether the runner calls this function, so that leaving it early hides the result."""
        return False

    def interrupts_tests(self, statement: SgNode) -> bool:
        """Whether a statement outside any function runs before the tests have."""
        is_above_a_test = any(line_of(test.node) > line_of(statement) for test in TestFile(self.source).tests)
        return is_above_a_test or is_setup_file(self.source.path)

    def _runs_with_the_suite(self, statement: SgNode) -> bool:
        """A program that a test starts, or a script of checks that ends by itself, may exit as it likes."""
        if enclosing(statement, self.branch_kinds):
            return False
        function = enclosing(statement, FUNCTIONS)
        return self.is_hook(function) if function else self.interrupts_tests(statement)
