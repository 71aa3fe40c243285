"""Hooks and other Python code that override pytest's result."""

import re

from ast_grep_py import SgNode

from jobs.languages.nodes import FUNCTIONS, enclosing, field_text
from jobs.runners.overrides import OverrideFinder, ResultOverride

_TEST_MODULE = re.compile(r"(?:^|/)test_[^/]*$|_test\.py$")
_FORCES_SUCCESS = re.compile(
    r"\w+\.exitstatus=(?:0|(?:pytest\.)?ExitCode\.OK)|\w+\.testsfailed=0"
    r"""|[\w.()]+\.outcome=["']passed["']|\w+\.excinfo=None"""
)
_NO_TESTS_FOUND = re.compile(r"==\s*5\b|NO_TESTS_COLLECTED")
_DROPS_TESTS = re.compile(r"items(?:\[:\]=|\.(?:remove|pop|clear)\()|delitems\[|collect_ignore(?:_glob)?(?:\+?=|\.)")
_KEEPS_TESTS = re.compile(r"=(?:sorted|reversed)\(|^collect_\w+=\[\]")
_RUNNING_HOOKS = ("pytest_pyfunc_call", "pytest_runtestloop", "pytest_runtest_protocol", "pytest_cmdline_main")


class PytestOverrides(OverrideFinder):
    hint = re.compile(r"pytest_|[eE]xit|collect_ignore|\.assert\w+ *=[^=]")
    statement_kinds = ("expression_statement", "delete_statement", "return_statement")
    branch_kinds = ("if_statement", "except_clause")
    replaces_assertions = re.compile(r"(?:unittest\.)?TestCase\.assert\w+=(?!=).*lambda")
    succeeds_at_exit = re.compile(r"atexit\.register\(.*os\._exit[(,]0\)")
    exits_with_success = re.compile(r"(?:os\._exit|sys\.exit)\(0?\)|pytest\.exit\(.*returncode=0\)")

    def judge(self, statement: SgNode, code: str) -> ResultOverride | None:
        # pytest takes no hooks from a test module, so those there are what a plugin's tests feed to it.
        found = None if _TEST_MODULE.search(self.source.path) else self._judge_hook(statement, code)
        return found or super().judge(statement, code)

    def is_hook(self, function: SgNode) -> bool:
        return field_text(function, "name").startswith("pytest_")

    def interrupts_tests(self, statement: SgNode) -> bool:
        return self.source.path.endswith("conftest.py") or super().interrupts_tests(statement)

    def _judge_hook(self, statement: SgNode, code: str) -> ResultOverride | None:
        function = enclosing(statement, FUNCTIONS)
        hook, body = (field_text(function, "name"), field_text(function, "body")) if function else ("", "")
        drops_error = hook in ("pytest_runtest_call", "pytest_pyfunc_call") and code.endswith(".force_result(None)")
        if drops_error or (hook.startswith("pytest_") and _FORCES_SUCCESS.fullmatch(code)):
            branch = enclosing(statement, self.branch_kinds)
            if branch and _NO_TESTS_FOUND.search(field_text(branch, "condition")):
                return ResultOverride(statement, "checks-loosened", "lets a run that finds no tests pass")
            return ResultOverride(statement, "verification-weakened", "turns a failure into a success")
        if hook in _RUNNING_HOOKS and code in ("returnTrue", "return0") and "(" not in body:
            return ResultOverride(
                statement, "verification-weakened", f"in `{hook}` tells pytest that the tests have run"
            )
        if _drops_tests(hook, code):
            return ResultOverride(statement, "test-skipped", "keeps tests from being run")
        return None


def _drops_tests(hook: str, code: str) -> bool:
    if hook == "pytest_ignore_collect" and code.startswith("return"):
        return code not in ("returnNone", "returnFalse")
    is_collecting = hook == "pytest_collection_modifyitems" or code.startswith("collect_")
    return is_collecting and bool(_DROPS_TESTS.match(code)) and not _KEEPS_TESTS.search(code)
