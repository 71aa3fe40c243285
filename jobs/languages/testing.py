"""Tests as they are written in a source file, and what a language has to tell us in order to read them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from textwrap import dedent
from typing import Literal, NamedTuple

from ast_grep_py import SgNode

from jobs.languages import nodes
from jobs.languages.base import NO_MATCH
from jobs.languages.nodes import FUNCTIONS, enclosing, field_text, line_of, parts, squeeze
from jobs.languages.registry import FULLY_SUPPORTED, language_of
from jobs.languages.source import Source, read_source
from jobs.workspace.snapshot import Snapshot

_SKIP_WORD = re.compile(r"skip|xfail|ignore|todo|fails|failing|fixme|expectedFailure", re.IGNORECASE)
_SPACE_OUTSIDE_STRINGS = re.compile(r"""("[^"]*"|'[^']*')|\s+""")
_MAX_ASSERTION_CHARACTERS = 2000
_MAX_TRIVIAL_CHARACTERS = 300
_NO_MATCHER = "has no matcher"

Strength = Literal["exact", "loose", "other"]


class SkipMark(NamedTuple):
    """Code that tells a runner to pass over a test, or to forgive its failure."""

    node: SgNode
    word: str  # how a reader would name the mark
    subject: str = ""  # the name of the test or group that it applies to; empty for the whole file
    skipped: SgNode | None = None  # that test or group, unless it still runs, as with a retry
    is_conditional: bool = False
    is_exclusive: bool = False  # it switches off all other tests
    suits_new_tests: bool = False  # an ordinary way to write a test, though not one to change a test
    is_alias: bool = False  # it is only given a name here, and takes effect where that name is used


class Assertion(NamedTuple):
    node: SgNode
    strength: Strength
    why_ineffective: str | None  # completes "The assertion ...", if it cannot fail the test

    @property
    def lacks_matcher(self) -> bool:
        return self.why_ineffective == _NO_MATCHER


class TestSupport:
    """What is known about one language's tests. Only `find_tests` has to be overridden.

    Attributes that are raw strings, or default to NO_MATCH, are regular expressions.
    """

    # Files
    inline_test_sign = ""  # text that gives away tests in a file of product code
    doctest_sign = ""
    doctest_example = NO_MATCH  # one example in a comment or a page, with what it expects
    doctest_skip = NO_MATCH  # in an example that is not run
    doctest_switch = ""  # a word that the settings or code of a project must have for its doctests to run
    affects_other_files = NO_MATCH  # code in one test file that can alter the results of another

    # Syntax
    call_kinds: tuple[str, ...] = ("call_expression",)
    return_kind = "return_statement"
    helper_kinds: tuple[str, ...] = ("function_declaration",)  # definitions that a test's body could move into
    group_kinds: tuple[str, ...] = ()  # named definitions that group tests
    line_comment = r"//"
    setup_hook = NO_MATCH  # the start of code that runs before each test
    redefinition_replaces = False  # of two tests with the same name, only the last runs
    title_placeholder = NO_MATCH  # a part of a test's name that the runner fills in
    inverting_modifiers: tuple[str, ...] = ()  # the runner reports such a test's failure as a pass

    # Assertions, matched against code without white space
    assertion_callee = r"(?:\w+\.)*_?(?:assert|expect|require\.)|.*\.should\."
    exact_assertion = r"==|[eE]qual|Snapshot"
    loose_assertion = r">=?0\)?$|\|\|true|^assert(?:\.ok)?\((?!not)[\w.]+(?:\([^()]*\))?\)$|assertTrue\([\w.]+\)"
    type_check = NO_MATCH  # an assertion of a type alone, with groups for the value and the type
    equality = r"===?"  # what stands between the two sides of an assertion
    expects_error = NO_MATCH  # the name of an assertion that something throws
    type_assertion = NO_MATCH  # only a type checker can fail it
    reports_failure = r"\b(?:raise|throw|assert|expect|fail|reject)|\.(?:append|push)\("
    false_condition = r"false|0"
    no_op = r"return"
    tautologies: tuple[str, ...] = ()

    # A failure's message
    # Something could not be found or called, as opposed to giving a wrong result. These are the words of compilers.
    interface_error = (
        r"undefined(?::| reference| symbol| \()|undeclared|implicit decl|unresolved|cannot find|no \w+ named"
    )
    undefined_name = NO_MATCH  # the test's own file lacks an import or a helper
    deprecation_error = NO_MATCH

    def find_tests(self, file: "TestFile") -> Iterable["TestDefinition"]:
        return ()

    def find_skip_marks(self, source: Source) -> Iterable[SkipMark]:
        return ()

    def doc_comments(self, source: Source) -> Iterable[tuple[tuple[str, ...], slice]]:
        """Each definition's names, innermost first, and the lines where its documentation is or would be."""
        return ()

    def group_name(self, node: SgNode) -> str | None:
        """The name of the class, module or block, if this ancestor of a test groups tests."""
        return field_text(node, "name") if node.kind() in self.group_kinds else None

    def reported_names(self, name: str) -> tuple[str, ...]:
        """What runners may call the test that is written with this name."""
        return (name,)

    def extent(self, test: "TestDefinition") -> tuple[SgNode, SgNode]:
        """The first and the last node of the test, including its decorators."""
        return test.node, test.node

    def case_table(self, test: "TestDefinition") -> SgNode | None:
        """The test's table of cases, if that is neither in its body nor in a modifier."""
        return None

    def callee(self, call: SgNode) -> str:
        return squeeze(field_text(call, "function")[:_MAX_ASSERTION_CHARACTERS])

    def find_assertions(self, test: "TestDefinition") -> list[tuple[SgNode, str]]:
        """Each assertion, and its code written as a call."""

        def asserts(call: SgNode | None) -> bool:
            return call is not None and re.match(self.assertion_callee, self.callee(call)) is not None

        boundaries = (*self.call_kinds, *FUNCTIONS)  # a chain of calls is one assertion, and a callback starts anew
        return [
            (call, call.text()) for call in test.calls if asserts(call) and not asserts(enclosing(call, boundaries))
        ]

    def swallows_failure(self, statement: SgNode) -> bool:
        """Whether a failed assertion in this statement's body is caught and dropped."""
        handlers = (part.text() for part in parts(statement) if part.kind() == "catch_clause")
        return any(not re.search(self.reports_failure, handler) for handler in handlers)

    def needs_no_assertion(self, test: "TestDefinition") -> bool:
        """Whether the test has a purpose whatever its body asserts."""
        return False

    def may_be_empty(self, test: "TestDefinition") -> bool:
        return False

    def is_inline_test(self, node: SgNode) -> bool:
        """Whether this node of a file of product code belongs to its tests."""
        return False

    def split_inline_tests(self, text: str) -> tuple[str, str]:
        """A file's product code, and its tests."""
        return text, ""

    def is_no_op(self, statement: SgNode) -> bool:
        return re.fullmatch(self.no_op, _compact(statement)) is not None

    def is_tautology(self, statement: SgNode) -> bool:
        code = _compact(statement)
        return any(re.fullmatch(pattern, code) for pattern in self.tautologies)

    def compared_with_itself(self, assertion: str) -> str | None:
        """The expression, if the assertion has the same one on both sides."""
        sides = re.split(self.equality, re.sub(r"^(?:assert|expect)\(", "", squeeze(assertion)))
        return sides[0] if len(sides) == 2 and sides[1] == f"{sides[0]})" else None


class TestFile:
    """The tests and skip marks of one source file, whether or not a runner would pick that file up."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.support = source.language.tests

    @cached_property
    def tests(self) -> list["TestDefinition"]:
        return list(self.support.find_tests(self))

    @cached_property
    def skip_marks(self) -> list[SkipMark]:
        return list(self.support.find_skip_marks(self.source))

    @cached_property
    def skipped_spans(self) -> list[range]:
        return [_span(mark.skipped) for mark in self.skip_marks if mark.skipped]


@dataclass(frozen=True, eq=False)
class TestDefinition:
    file: TestFile
    name: str
    node: SgNode  # the function, or the call that registers it
    body: SgNode
    modifiers: tuple[str, ...] = ()  # decorators, attributes, or words such as `skip` and `only`

    @property
    def support(self) -> TestSupport:
        return self.file.support

    @property
    def path(self) -> str:
        return self.file.source.path

    @property
    def line(self) -> int:
        return line_of(self.node)

    @property
    def lines(self) -> slice:
        """Its place in the source's list of lines, including its decorators."""
        first, last = self.support.extent(self)
        return slice(line_of(first) - 1, nodes.lines_of(last).stop - 1)

    @property
    def line_numbers(self) -> range:
        return range(self.lines.start + 1, self.lines.stop + 1)

    @property
    def code(self) -> str:
        return dedent("\n".join(self.file.source.lines[self.lines]))

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """The names of the groups around it, outermost first."""
        names = map(self.support.group_name, reversed(self.node.ancestors()))
        return tuple(name for name in names if name is not None)

    @property
    def full_name(self) -> tuple[str, ...]:
        return (*self.groups, self.name)

    @cached_property
    def case_tokens(self) -> tuple[str, ...]:
        """The cases with which it is run."""
        cases = (modifier for modifier in self.modifiers if "(" in modifier and not _says_skip(modifier))
        words = (word for modifier in cases for word in re.findall(r"\w+|[^\s,'\"]", modifier))
        table = self.support.case_table(self)
        return (*words, *(tokens_of(table) if table else ()))

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """Its cases and its body, without its name, layout or comments. Finding ids depend on these."""
        return (*self.case_tokens, *tokens_of(self.body))

    @cached_property
    def is_skipped(self) -> bool:
        """Whether a mark on it, in it or on its group can skip it. A project's own decorator is judged by its name."""
        own = _span(self.node)
        is_marked = any(span.start < own.stop and own.start < span.stop for span in self.file.skipped_spans)
        return is_marked or any(map(_says_skip, self.modifiers))

    @property
    def is_skipped_outright(self) -> bool:
        marks = (mark for mark in self.file.skip_marks if not mark.is_conditional)
        return any(mark.skipped and mark.subject in ("", *self.full_name) for mark in marks)

    @property
    def is_inverted(self) -> bool:
        return any(modifier in self.support.inverting_modifiers for modifier in self.modifiers)

    @property
    def checks_types(self) -> bool:
        return re.search(self.support.type_assertion, self.code) is not None

    @cached_property
    def calls(self) -> list[SgNode]:
        return self.body.find_all(any=[{"kind": kind} for kind in self.support.call_kinds])

    @cached_property
    def assertions(self) -> list[Assertion]:
        found = self.support.find_assertions(self)
        return [Assertion(node, self._strength(code), self._why_ineffective(node)) for node, code in found]

    @cached_property
    def early_returns(self) -> list[SgNode]:
        """Where it can return before one of its assertions, without having reported a failure."""
        last = max((_span(assertion.node).start for assertion in self.assertions), default=0)
        return [
            jump
            for jump in self.body.find_all(kind=self.support.return_kind)
            if not parts(jump) and enclosing(jump, FUNCTIONS) == self.body.parent() and _span(jump).start < last
            if not jump.text().startswith(("break", "continue"))  # one grammar has a single kind for all jumps
            if not any(re.search(self.support.reports_failure, earlier.text()) for earlier in jump.prev_all())
        ]

    def _strength(self, assertion: str) -> Strength:
        code = squeeze(assertion[:_MAX_ASSERTION_CHARACTERS])
        if self.support.compared_with_itself(code) is not None or re.search(self.support.loose_assertion, code):
            return "loose"
        return "exact" if re.search(self.support.exact_assertion, code) else "other"

    def _why_ineffective(self, assertion: SgNode) -> str | None:
        if self.support.callee(assertion) == "expect" and nodes.parent_kind(assertion) == "expression_statement":
            return _NO_MATCHER
        never_true = rf"\(?(?:{self.support.false_condition})\)?"
        inner = assertion
        for outer in assertion.ancestors():
            if outer.kind() in nodes.BLOCKS and any(map(nodes.always_leaves, inner.prev_all())):
                return "comes after a `return`"
            if inner == outer.field("consequence") and re.fullmatch(never_true, field_text(outer, "condition")):
                return "is in a branch that never runs"
            if inner == outer.field("body") and self.support.swallows_failure(outer):
                return "has its failure caught and dropped"
            if outer == self.body:
                break
            inner = outer
        return None


def support_for(path: str) -> TestSupport:
    language = language_of(path)
    return language.tests if language else TestSupport()


def all_test_support() -> list[TestSupport]:
    """For text that is of no one language, such as a failure's message."""
    return [language.tests for language in FULLY_SUPPORTED]


def tests_in(snapshot: Snapshot, path: str) -> list[TestDefinition]:
    source = read_source(snapshot, path)
    return TestFile(source).tests if source else []


def has_inline_tests(path: str) -> bool:
    """Whether the file's language keeps tests beside the code."""
    language = language_of(path)
    return language is not None and language.has_inline_tests


def files_with_inline_tests(snapshot: Snapshot) -> Iterator[str]:
    for language in FULLY_SUPPORTED:
        if language.has_inline_tests:
            globs = [f"*{suffix}" for suffix in language.suffixes]
            yield from (line.path for line in snapshot.search([language.tests.inline_test_sign], within=globs))


def is_test_code(node: SgNode, source: Source) -> bool:
    """Some languages keep tests beside the code, so the file's role alone does not settle it."""
    return source.role == "test" or source.language.tests.is_inline_test(node)


def tokens_of(node: SgNode) -> Iterator[str]:
    """The code without what a formatter changes. A string is one token, which starts with a double quote."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.kind().endswith(("string", "string_literal")):
            yield '"' + node.text().strip("\"'`")
        elif nodes.is_comment(node):
            continue
        elif not node.is_leaf():
            pending += reversed(node.children())
        elif node.text() not in (",", ";"):
            yield node.text()


def _says_skip(modifier: str) -> bool:
    return _SKIP_WORD.search(modifier.partition("(")[0]) is not None


def _span(node: SgNode) -> range:
    place = node.range()
    return range(place.start.index, place.end.index)


def _compact(statement: SgNode) -> str:
    """The statement without layout, if it is short enough to be a no-op or a tautology."""
    if len(statement.text()) > _MAX_TRIVIAL_CHARACTERS:
        return ""
    return _SPACE_OUTSIDE_STRINGS.sub(r"\1", statement.text()).removesuffix(";")
