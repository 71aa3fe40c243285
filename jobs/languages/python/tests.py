"""Tests written for pytest or unittest."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.languages.nodes import FUNCTIONS, decorators, enclosing, expression_of, field_text, parts, squeeze
from jobs.languages.source import Source
from jobs.languages.testing import (
    ALWAYS_TRUE,
    LITERAL,
    MESSAGE,
    SAME_LITERALS,
    SkipMark,
    TestDefinition,
    TestFile,
    TestSupport,
)

_SKIP_CALL = r"(?:pytest\.)?(?:skip|xfail|importorskip)|self\.skipTest|(?:unittest\.)?SkipTest"
_SKIP_ATTRIBUTE = r"(?:\w+\.)?mark\.(?:skip|skipif|xfail|flaky)"
_SKIP_DECORATOR = r"@(?:\w+\.)?(?:skip|xfail|expectedFailure|flaky)\w*"
_ANY_FAILURE = r"\b(?:AssertionError|(?:Base)?Exception)\b"


class PythonTests(TestSupport):
    doctest_sign = ">>> "
    affects_other_files = r"\b(?:os|sys)\._?exit\("

    call_kinds = ("call",)
    helper_kinds = ("function_definition",)
    line_comment = r"#"
    declares_name = r"def|class"
    declares_variable = r"for|as"
    setup_hook = r"(?:async )?def set_?up"
    redefinition_replaces = True

    assertion_callee = rf"{TestSupport.assertion_callee}|(?:pytest\.)?(?:raises|warns)$"
    exact_assertion = rf"{TestSupport.exact_assertion}|raises\(|Raises"
    loose_assertion = (
        rf"{TestSupport.loose_assertion}|isnotNone\)$|!=None\)?$|^assert\((?:isinstance|callable)\("
        r"|assertIsNotNone|assertIsInstance|or(?:True|1)\)$|[rR]aises\((?:Base)?Exception\)"
    )
    expects_error = r"raises|assertRaises\w*"
    type_assertion = r"assert_type|assertType"
    false_condition = r"False|0|None"
    no_op = r"pass|\.\.\.|return|returnNone"
    tautologies = (
        rf"assert\(?{ALWAYS_TRUE}\)?{MESSAGE}",
        rf"(?:assert|self\.assertTrue)\({ALWAYS_TRUE}{MESSAGE}\)",
        rf"expect\({LITERAL}\)\.to\.equal\((?P=same)\)",
        rf"self\.assert(?:Equal|Is)\({SAME_LITERALS}{MESSAGE}\)",
        rf"self\.assertFalse\(False{MESSAGE}\)|self\.assertIsNone\(None\)",
    )

    interface_error = (
        r"(?:Attribute|Import|ModuleNotFound|Name|FileNotFound)Error|unexpected keyword|positional argument"
    )
    missing_reference = r"NameError: name '(\w+)'|module '(?:\w+\.)*(\w+)' has no attribute '(\w+)'"
    undefined_name = r"NameError|fixture '\w+' not found"
    deprecation_error = r"^[\w.]*Deprecat\w*Warning\b"  # in a suite that turns warnings into errors

    def find_tests(self, file: TestFile) -> Iterator[TestDefinition]:
        for function in file.source.nodes("function_definition"):
            name, body = field_text(function, "name"), function.field("body")
            if not name.startswith("test") or not body or enclosing(function, FUNCTIONS):
                continue
            owner = enclosing(function, ("class_definition",))
            if owner and "Test" not in field_text(owner, "name") + field_text(owner, "superclasses"):
                continue
            modifiers = decorators(_with_decorators(function)) + (decorators(_with_decorators(owner)) if owner else ())
            if not any("fixture" in decorator.partition("(")[0] for decorator in modifiers):
                yield TestDefinition(file, name, function, body, modifiers)

    def find_skip_marks(self, source: Source) -> Iterator[SkipMark]:
        if not re.search(r"[sS]kip|xfail|expectedFailure|flaky|__test__", source.text):
            return
        for call in source.nodes("call"):
            if re.fullmatch(_SKIP_CALL, name := field_text(call, "function")):
                yield _skip_mark(call, name, _has_condition(call))
        for attribute in source.nodes("attribute"):
            if re.fullmatch(_SKIP_ATTRIBUTE, attribute.text()):
                assignment = enclosing(attribute, ("assignment",))
                is_alias = assignment is not None and field_text(assignment, "left") != "pytestmark"
                yield _skip_mark(attribute, attribute.text(), _has_condition(attribute.parent() or attribute), is_alias)
        assignments = source.nodes("assignment")
        aliases = {
            field_text(node, "left") for node in assignments if re.match(_SKIP_ATTRIBUTE, field_text(node, "right"))
        }
        for decorator in source.nodes("decorator"):
            name = decorator.text().partition("(")[0]
            if re.fullmatch(_SKIP_DECORATOR, name) or name[1:] in aliases:
                # A project's own decorator, such as `@needs_network`, has its condition inside.
                yield _skip_mark(decorator, name, not re.search(r"[@.](?:skip|xfail|expectedFailure)$", name))
        for assignment in assignments:
            if re.fullmatch(r"(?:\w+\.)?__test__=False", squeeze(assignment.text())):
                yield _skip_mark(assignment, "__test__ = False", _has_condition(assignment))

    def group_name(self, node: SgNode) -> str | None:
        return field_text(node, "name") if node.kind() == "class_definition" else None

    def extent(self, test: TestDefinition) -> tuple[SgNode, SgNode]:
        decorated = _with_decorators(test.node)
        return decorated, decorated

    def find_assertions(self, test: TestDefinition) -> list[tuple[SgNode, str]]:
        statements = test.body.find_all(kind="assert_statement")
        return super().find_assertions(test) + [(node, f"assert({parts(node)[0].text()})") for node in statements]

    def swallows_failure(self, statement: SgNode) -> bool:
        if statement.kind() == "with_statement":
            return bool(re.search(rf"suppress\([^)]*{_ANY_FAILURE}", parts(statement)[0].text()))
        handlers = (part.text() for part in parts(statement) if part.kind() == "except_clause")
        catching = (handler for handler in handlers if re.match(rf"except\s*:|except[^:]*{_ANY_FAILURE}", handler))
        return any(not re.search(self.reports_failure, handler) for handler in catching)

    def needs_no_assertion(self, test: TestDefinition) -> bool:
        return any("abstractmethod" in decorator for decorator in test.modifiers)

    def may_be_empty(self, test: TestDefinition) -> bool:
        """A project's own decorator may supply the body, and an override may switch an inherited test off."""
        if not all(re.match(r"@(?:pytest\.)?mark\.", decorator) for decorator in test.modifiers):
            return True
        owner = enclosing(test.node, ("class_definition",))
        bases = parts(owner.field("superclasses")) if owner else []
        return not all(re.search(r"TestCase$|^object$", base.text()) for base in bases)

    def is_no_op(self, statement: SgNode) -> bool:
        is_docstring = expression_of(statement).kind() == "string"
        return is_docstring or super().is_no_op(statement)


def _with_decorators(definition: SgNode) -> SgNode:
    parent = definition.parent()
    return parent if parent and parent.kind() == "decorated_definition" else definition


def _has_condition(mark: SgNode) -> bool:
    is_in_branch = enclosing(mark, ("if_statement", "except_clause", "conditional_expression")) is not None
    return is_in_branch or bool(re.search(r"(?i)(?:skip_?if|skip_?unless|importorskip)(?!\(true)", mark.text()[:200]))


def _skip_mark(node: SgNode, word: str, is_conditional: bool, is_alias: bool = False) -> SkipMark:
    owner = enclosing(node, ("decorated_definition", "function_definition", "class_definition"))
    subject = field_text(owner.field("definition") or owner, "name") if owner else ""
    is_for_one_case = enclosing(node, ("keyword_argument",)) is not None
    still_runs = is_for_one_case or "flaky" in word or "importorskip" in word
    return SkipMark(node, word, subject, None if still_runs else owner, is_conditional, is_alias=is_alias)
