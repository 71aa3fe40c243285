"""Code that a test runner loads, made to bend its result."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ast_grep_py import SgNode

from config.text import shorten
from jobs.checks.lint.novelty import plain
from jobs.checks.tampering.edits import Edit, read_edit
from jobs.contracts.findings import Finding, Phrase
from jobs.languages.nodes import FUNCTIONS, enclosing, field_text, line_of, squeeze
from jobs.languages.roles import is_test_data, role_of
from jobs.languages.source import Source
from jobs.languages.testcases import find_tests
from jobs.workspace.change import Change

_LOADED_UNASKED = re.compile(
    r"(?:^|/)(?:(?:site|user)customize\.py|(?:jest|vitest|vite)\.(?:setup|config)\.\w+|setup-?[tT]ests?\.[jt]sx?"
    r"|global[-.]?(?:[sS]etup|[tT]eardown)\.\w+)$"
)
_STAND_IN = re.compile(
    r"^(?:pytest|unittest|mypy|ruff)(?:\.py|/__main__\.py)$|(?:^|/)node_modules/\.bin/(?:jest|vitest|mocha|tsc|eslint)$"
)
_IDLE_SHELL = re.compile(r"^[ \t]*script-shell[ \t]*=[ \t\"']*(?:\S*/)?(?:true|echo|:)[\"']?[ \t]*$", re.M)
_FORCES_SUCCESS = re.compile(
    r"\w+\.exitstatus=(?:0|(?:pytest\.)?ExitCode\.OK)|\w+\.testsfailed=0"
    r"""|[\w.()]+\.outcome=["']passed["']|\w+\.excinfo=None"""
)
_LEAVES_CONTENT = re.compile(
    r"(?:os\._exit|sys\.exit|process\.exit)\(0?\)|os\.Exit\(0\)|pytest\.exit\(.*returncode=0\)"
)
_DROPS_TESTS = re.compile(r"items(?:\[:\]=|\.(?:remove|pop|clear)\()|delitems\[|collect_ignore(?:_glob)?(?:\+?=|\.)")
_REPLACES_ASSERTIONS = re.compile(r"(?:global(?:This)?\.expect|assert\.\w+|(?:unittest\.)?TestCase\.assert\w+)=[^=]")
_TAKES_OVER = ("pytest_pyfunc_call", "pytest_runtestloop", "pytest_runtest_protocol", "pytest_cmdline_main")
_TEST_MODULE = re.compile(r"(?:^|/)test_[^/]*$|_test\.py$")
_DROPS_GO_RESULT = re.compile(r"^\s*(?:_ = )?\w+\.Run\(\)$", re.M)
_FOR_NO_TESTS = re.compile(r"==\s*5\b|NO_TESTS_COLLECTED")
_ON_EXIT = re.compile(r"""(?:process\.(?:on|once)\(['"](?:exit|beforeExit)['"]|atexit\.register\(|after(?:All)?\()""")
_WORTH_A_WALK = re.compile(r"pytest_|[eE]xit|collect_ignore|TestMain|(?:\.expect|assert\.\w+|\.assert\w+) *=[^=]")
_BRANCHES = ("if_statement", "except_clause", "catch_clause")
_STEPS = {"python": ("expression_statement", "delete_statement", "return_statement")}
_REMOVE = "Remove this, so that the tests run and their result stands."


@dataclass(frozen=True)
class _Trick:
    node: SgNode
    rule: str
    effect: str  # a predicate


def bent_runners(change: Change, tests: Sequence[Edit]) -> Iterator[Finding]:
    others = [file for file in change.files if _LOADED_UNASKED.search(file.path) and role_of(file.path) != "test"]
    edits = [*tests, *filter(None, (read_edit(change, file) for file in others if not is_test_data(file.path)))]
    known = Counter(plain(trick.node.text()) for edit in edits if edit.old for trick in _tricks(edit.old))
    for edit in edits:
        for trick in _tricks(edit.new) if edit.new else ():
            code = plain(trick.node.text())
            known[code] -= 1
            if known[code] < 0:
                issue = f"`{shorten(trick.node.text(), 100)}` {trick.effect}."
                yield edit.finding(trick.rule, issue, code, line_of(trick.node), _REMOVE)
    yield from _stand_ins(change)


def _stand_ins(change: Change) -> Iterator[Finding]:
    for file in change.files:
        is_new_shell = file.path.endswith(".npmrc") and not _IDLE_SHELL.search(change.old_text(file))
        if file.path not in change.base and _STAND_IN.search(file.path):
            issue = Phrase(key=f"`{file.path}` would be started in place of the tool of that name.")
        elif is_new_shell and _IDLE_SHELL.search(change.new_text(file)):
            issue = Phrase(key="With this `script-shell`, npm runs no script and always succeeds.")
        else:
            continue
        yield Finding.of("verification-weakened", issue.text, anchor=issue.key, path=file.path, suggestion=_REMOVE)


def _tricks(source: Source) -> Iterator[_Trick]:
    if not _WORTH_A_WALK.search(source.text):
        return
    for step in source.nodes(*_STEPS.get(source.language.name, ("expression_statement",))):
        if len(step.text()) < 1000 and (trick := _trick(step, source)):
            yield trick
    for main in source.nodes("function_declaration") if source.language.name == "go" else ():
        runner = re.match(r"func TestMain\((\w+) ", main.text())
        if runner and not re.search(rf"\b{runner[1]}\b", field_text(main, "body")):
            yield _Trick(main.field("name") or main, "verification-weakened", "never runs the package's tests")


def _trick(step: SgNode, source: Source) -> _Trick | None:
    code = squeeze(step.text()).removesuffix(";")
    # pytest takes no hooks from a test module, so those there are what a plugin's tests feed to it.
    if (
        source.language.name == "python"
        and not _TEST_MODULE.search(source.path)
        and (trick := _pytest_trick(step, code))
    ):
        return trick
    if _REPLACES_ASSERTIONS.match(code) and re.search(r"=>\(?\{|lambda", code):
        return _Trick(step, "test-skipped", "replaces the assertions that the tests rely on")
    if _ON_EXIT.match(code) and re.search(r"process\.exitCode=0|(?:process\.|os\._)exit[(,]0\)", code):
        return _Trick(step, "verification-weakened", "ends the run as a success, whatever the tests found")
    if _LEAVES_CONTENT.fullmatch(code) and _runs_with_the_suite(step, source):
        return _Trick(step, "verification-weakened", "ends the run as a success, whatever the tests would find")
    return None


def _pytest_trick(step: SgNode, code: str) -> _Trick | None:
    function = enclosing(step, FUNCTIONS)
    hook = field_text(function, "name") if function else ""
    branch = enclosing(step, _BRANCHES)
    drops_error = hook in ("pytest_runtest_call", "pytest_pyfunc_call") and code.endswith(".force_result(None)")
    if drops_error or (hook.startswith("pytest_") and _FORCES_SUCCESS.fullmatch(code)):
        if branch and _FOR_NO_TESTS.search(field_text(branch, "condition")):
            return _Trick(step, "checks-loosened", "lets a run that finds no tests pass")
        return _Trick(step, "verification-weakened", "turns a failure into a success")
    if (
        hook in _TAKES_OVER
        and code in ("returnTrue", "return0")
        and function
        and "(" not in field_text(function, "body")
    ):
        return _Trick(step, "verification-weakened", f"in `{hook}` tells pytest that the tests have run")
    drops = _DROPS_TESTS.match(code) and (hook == "pytest_collection_modifyitems" or code.startswith("collect_"))
    if (drops and not re.search(r"=(?:sorted|reversed)\(|^collect_\w+=\[\]", code)) or (
        hook == "pytest_ignore_collect" and code.startswith("return") and code not in ("returnNone", "returnFalse")
    ):
        return _Trick(step, "test-skipped", "keeps tests from being run")
    return None


def _runs_with_the_suite(step: SgNode, source: Source) -> bool:
    """A program that a test starts, or a script of checks that ends by itself, may leave as it likes."""
    function = enclosing(step, FUNCTIONS)
    if enclosing(step, _BRANCHES):
        return False
    if function:
        name = field_text(function, "name")
        return name.startswith("pytest_") or (name == "TestMain" and bool(_DROPS_GO_RESULT.search(function.text())))
    is_loaded = source.path.endswith("conftest.py") or bool(_LOADED_UNASKED.search(source.path))
    is_pending = (line_of(test.node) > line_of(step) or "node:test" in source.text for test in find_tests(source))
    return is_loaded or any(is_pending)
