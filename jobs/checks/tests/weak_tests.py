"""Finds the new tests that pass, and that the trace shows to check nothing of the product."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from config.text import plural, shorten
from jobs.contracts.findings import Finding, Location
from jobs.languages.nodes import (
    BLOCKS,
    FUNCTIONS,
    decorators,
    enclosing,
    field_text,
    line_of,
    lines_of,
    name_of,
    parts,
    squeeze,
)
from jobs.languages.nodes import statements as statements_in
from jobs.languages.source import ImportGraph
from jobs.languages.statements import Statement
from jobs.languages.testing import Assertion, TestDefinition, tokens_of
from jobs.runners.base import TestId
from jobs.runners.trace import NO_TEST, Trace

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
# An assertion that is there not to be reached.
_FAILS_OUTRIGHT = re.compile(
    r"assert\(?(?:False|false|0)\b|assert\.ok\(false|[\w.]*\.(?:fail|unreachable|ifError|Error|Fatal)"
    r"|expect\((?:true\)\.\w+\(false|false\)\.\w+\(true)\)|expect\(true\)\.toBeFalsy"
)
_CHOICES = ("if_statement", "switch_statement", "match_statement")
_SAYS_NOT = re.compile(r"\bnot\b|Not[A-Z]|\.not[A-Z.]|!=|assertFalse|assert\(!")
_ON_THE_ENVIRONMENT = re.compile(
    r"(?i:platform|version|\bos\.|environ|\.env\b|windows|typeof|hasattr)|\b[A-Z][A-Z\d_]{2,}\b"
)
_EXPECTS_FAILURES = re.compile(r"raises|throw|reject|wait|retry|eventually|poll|until|toPass|^expect\(", re.IGNORECASE)
_STARTS_A_PROCESS = re.compile(r"subprocess|child_process|multiprocessing|Popen|spawn|\bexec|os\.system|Worker|\bfork")
_READS_SOURCE = re.compile(r"getsource|__code__|\.toString\(\)|[rR]eadFile|read_text|\bopen\(")


class Weakness(NamedTuple):
    test: TestDefinition
    line: int
    what: str  # completes a sentence that starts with the test's name
    suggestion: str


class TracedChange:
    """The changed statements of the product, and the trace of the run that verified them."""

    def __init__(self, statements: Sequence[Statement], trace: Trace) -> None:
        self._statements = statements
        self._trace = trace
        self._in_functions = [statement for statement in statements if enclosing(statement.node, FUNCTIONS)]

    def weakness_of(self, test: TestDefinition, ids: Collection[TestId]) -> Weakness | None:
        """`ids` are the test's results, which all passed."""
        if test.is_inverted or any(map(test.support.is_tautology, statements_in(test.body))):
            return None  # `vacuous-test` is about the latter
        found = (*self._swallowed(test), *_without_matcher(test), *self._unreached(test), *self._outside(test, ids))
        return next(iter(found), None)

    @property
    def has_code_for_another_machine(self) -> bool:
        optional = (item for item in self._statements if item.is_logic and item.is_optional)
        return any(not self._trace.tests_at(item.path, item.lines) for item in optional)

    def is_missed_by(self, test: TestDefinition, ids: Collection[TestId]) -> bool:
        """Whether the test is known to run no changed function, and to use nothing else that the change defines."""
        is_measured = all(self._trace.measures(statement.path) for statement in self._statements)
        if not (self._in_functions and is_measured and all(test_id in self._trace.entered for test_id in ids)):
            return False
        own = {
            NO_TEST,
            *(TestId(test_id.file, test_id.name[:n]) for test_id in ids for n in range(len(test_id.name) + 1)),
        }
        if any(own & self._trace.tests_at(statement.path, statement.lines) for statement in self._in_functions):
            return False
        code = _with_helpers(test)
        return not _STARTS_A_PROCESS.search(test.file.source.text) and self._declared.isdisjoint(_WORD.findall(code))

    def _swallowed(self, test: TestDefinition) -> Iterator[Weakness]:
        for assertion in test.assertions:
            has_failed = any((test.path, line) in self._trace.caught for line in _statement_lines(assertion))
            if has_failed and not _is_meant_to_fail(assertion, test):
                what = "passes though this assertion fails: the failure is caught and dropped"
                yield Weakness(test, line_of(assertion.node), what, "Let the failure through, and fix what it finds.")

    def _unreached(self, test: TestDefinition) -> Iterator[Weakness]:
        if not self._trace.measures(test.path) or not self._trace.tests_at(test.path, lines_of(test.body)):
            return
        checks = [assertion for assertion in test.assertions if not _fails_outright(assertion)]
        if not all(self._trace.can_see(test.path, _statement_lines(assertion)) for assertion in checks):
            return
        ran = [assertion for assertion in checks if self._trace.tests_at(test.path, _statement_lines(assertion))]
        for assertion in (assertion for assertion in checks if assertion not in ran):
            if self._is_cut_off(assertion, test):
                what = "passes without running this assertion, since the line before it raises"
                yield Weakness(test, line_of(assertion.node), what, "Move it after the block that expects the error.")
            elif not (_is_made_up_for(assertion, ran, test) or _may_not_run(assertion, test)):
                suggestion = "Assert that the branch, the loop or the callback is reached, and fix what that finds."
                yield Weakness(test, line_of(assertion.node), "passes without running this assertion", suggestion)

    def _is_cut_off(self, assertion: Assertion, test: TestDefinition) -> bool:
        """Whether it is directly in a block that expects an error, and that block was entered."""
        block = enclosing(assertion.node, BLOCKS)
        owner = block.parent() if block else None
        if not (owner and owner.kind() == "with_statement"):
            return False
        expects_error = re.search(rf"\b(?:{test.support.expects_error})\b", owner.text().partition("\n")[0])
        return bool(expects_error and self._trace.tests_at(test.path, lines_of(owner)))

    def _outside(self, test: TestDefinition, ids: Collection[TestId]) -> Iterator[Weakness]:
        """A test of a constant, an export or a data file enters no function either. So ask what it does instead."""
        if not self._statements or any(self._trace.entered.get(test_id, True) for test_id in ids):
            return
        if not _STARTS_A_PROCESS.search(code := _with_helpers(test)) and (instead := self._stand_in(test, code)):
            what = f"runs none of the project's code: {instead}"
            yield Weakness(test, test.line, what, "Call the real code, and assert on what it does.")

    def _stand_in(self, test: TestDefinition, code: str) -> str | None:
        named = [name for name in self._functions if re.search(rf"\b{re.escape(name)}\b", code)]
        files = (posixpath.basename(statement.path) for statement in self._statements)
        if _READS_SOURCE.search(code) and (named or any(file in code for file in files)):
            return "it only reads the source's text"
        callees = {re.split(r"\W", test.support.callee(call))[-1] for call in test.calls}
        if called := next((name for name in named if name in callees), None):
            return f"the `{called}` that it calls is a mock or a copy"
        if not (self._in_functions and test.assertions) or _uses_the_project(test, code):
            return None
        copies = (name for name, helper in _helpers(test).items() if name in callees and _computes(helper))
        copy = next(copies, None)
        return (
            f"it tests `{copy}`, which the test file defines" if copy else "its file imports nothing from the project"
        )

    @cached_property
    def _functions(self) -> list[str]:
        """The names of the changed functions whose calls the trace would show. A decorator may answer from a cache."""
        measured = (statement for statement in self._in_functions if self._trace.measures(statement.path))
        around = (node for statement in measured for node in statement.node.ancestors() if node.kind() in FUNCTIONS)
        plain = (node for node in around if not any("cache" in mark for mark in decorators(node.parent())))
        return list(dict.fromkeys(filter(None, map(name_of, plain))))

    @cached_property
    def _declared(self) -> set[str]:
        """The names of the changed constants, classes and their fields."""
        outside = (statement for statement in self._statements if statement not in self._in_functions)
        heads = (statement.node.text().partition("\n")[0].partition("=")[0] for statement in outside)
        names = {name for head in heads if "(" not in head or "class " in head for name in _WORD.findall(head)[-2:]}
        return names - {*self._functions, "const", "let", "var", "import", "from", "as"}


def weak_test_findings(weaknesses: Sequence[Weakness]) -> Iterator[Finding]:
    """One for the tests of a file that are weak in the same way."""
    alike: dict[tuple[str, str], list[Weakness]] = {}
    for weakness in weaknesses:
        alike.setdefault((weakness.test.path, weakness.suggestion), []).append(weakness)
    for first, *others in alike.values():
        more = f" The same goes for {plural(len(others), 'more test')}." if others else ""
        finding = Finding.of(
            "weak-test",
            f"{_sentence(first)}{more}",
            anchor=" ".join(first.test.full_name),
            path=first.test.path,
            line=first.line,
            suggestion=first.suggestion,
        )
        places = (Location(path=other.test.path, line=other.line, message=_sentence(other)) for other in others)
        yield finding.replace(locations=tuple(places))


def _sentence(weakness: Weakness) -> str:
    return f"`{shorten(weakness.test.name, 100)}` {weakness.what}."


def _without_matcher(test: TestDefinition) -> Iterator[Weakness]:
    for assertion in test.assertions:
        if assertion.lacks_matcher:
            suggestion = "Add a matcher, as in `expect(actual).toBe(expected)`."
            yield Weakness(
                test, line_of(assertion.node), "has an `expect` with no matcher, which checks nothing", suggestion
            )


def _statement_lines(assertion: Assertion) -> range:
    """The trace knows statements, and an assertion may be only a part of one."""
    around = (assertion.node, *assertion.node.ancestors())
    return lines_of(next((node for node in around if node.kind().endswith(("statement", "declaration"))), around[0]))


def _around(assertion: Assertion, test: TestDefinition) -> list[SgNode]:
    ancestors = assertion.node.ancestors()
    return ancestors[: ancestors.index(test.body)] if test.body in ancestors else []


def _fails_outright(assertion: Assertion) -> bool:
    return _FAILS_OUTRIGHT.match(squeeze(assertion.node.text())) is not None


def _is_meant_to_fail(assertion: Assertion, test: TestDefinition) -> bool:
    """As where the test expects the failure, tries until it passes, or hands the product a callback that fails."""
    for node in _around(assertion, test):
        if node.kind() in FUNCTIONS and _fails_outright(assertion) and ".then(" not in test.code:
            return True
        is_wrapper = node.kind() in ("with_statement", *test.support.call_kinds)
        if is_wrapper and _EXPECTS_FAILURES.search(test.support.callee(node) or node.text().partition("\n")[0]):
            return True
        if node.kind() == "try_statement":
            is_looked_at = _looks_at_the_error(node, test) and not _fails_outright(assertion)
            return is_looked_at or bool(re.search(r"\b(?:break|return|sleep)\b", node.text()))
    return False


def _looks_at_the_error(attempt: SgNode, test: TestDefinition) -> bool:
    """Whether a handler asserts on it, or keeps something for an assertion further down."""
    handlers = [part for part in parts(attempt) if part != attempt.field("body")]
    asserts = any(handler in other.node.ancestors() for handler in handlers for other in test.assertions)
    keeps = any(token in ("=", "+=", "append", "push") for handler in handlers for token in tokens_of(handler))
    return asserts or (keeps and any(line_of(other.node) >= lines_of(attempt).stop for other in test.assertions))


def _is_made_up_for(assertion: Assertion, ran: Sequence[Assertion], test: TestDefinition) -> bool:
    """By one that ran in another branch. Beside a precise one, so is one in a callback, or for other cases."""
    precise = [other for other in ran if other.strength != "loose"]
    around = _around(assertion, test)
    is_aside = any(node.kind() in FUNCTIONS or node.kind() == "try_statement" for node in around)
    is_other_branch = any(
        node in _around(other, test) for other in precise for node in around if node.kind() in _CHOICES
    )
    return (
        is_other_branch
        or bool(ran and assertion.strength == "loose")
        or bool(precise and (is_aside or test.case_tokens or test.early_returns))
    )


def _may_not_run(assertion: Assertion, test: TestDefinition) -> bool:
    """It forbids something that did not happen, is for another platform, or is itself what should raise."""
    around = _around(assertion, test)
    guards = [field_text(node, "condition") for node in around]
    guards += [field_text(node, "condition") for jump in test.early_returns for node in jump.ancestors()]
    expects_error = re.search(rf"\b(?:{test.support.expects_error})\b", test.code)
    is_negative = assertion.strength != "loose" and _SAYS_NOT.search(assertion.node.text())
    return bool(expects_error or is_negative or any(map(_ON_THE_ENVIRONMENT.search, guards)))


def _helpers(test: TestDefinition) -> dict[str, SgNode]:
    """The file's own definitions, but not those that are local to other tests."""
    nodes = test.file.source.nodes(*test.support.helper_kinds)
    others = [other.body.parent() for other in test.file.tests if other is not test]
    return {
        field_text(node, "name"): node
        for node in nodes
        if node != test.node and enclosing(node, FUNCTIONS) not in others
    }


def _with_helpers(test: TestDefinition) -> str:
    """The test's code, and that of the definitions in its file that it leads to."""
    helpers, texts = _helpers(test), [test.code]
    for text in texts:
        texts += [helpers.pop(word).text() for word in _WORD.findall(text) if word in helpers]
    return "\n".join(texts)


def _computes(helper: SgNode) -> bool:
    function = helper.field("value") or helper
    takes_input = _WORD.search(field_text(function, "parameters") + field_text(function, "parameter"))
    return function.kind() in FUNCTIONS and bool(takes_input) and bool(re.search(r"\breturn\b|=>", function.text()))


def _uses_the_project(test: TestDefinition, code: str) -> bool:
    """Through an import, a fixture or a file."""
    source, graph = test.file.source, ImportGraph()
    is_imported = any(graph.resolve(source, imported) for imported in source.language.syntax.imports(source))
    has_fixture = field_text(test.node, "parameters") not in ("", "()", "(self)") and not test.case_tokens
    return is_imported or has_fixture or bool(re.search(r"(?i)open|read|load|path|glob|import|require", code))
