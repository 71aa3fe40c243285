"""Tests that are registered by a call such as `it` or `test`, as in jest, vitest, mocha and node:test."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.languages.base import ALWAYS_TRUE, LITERAL, MESSAGE, SAME_LITERALS, TRUTHY
from jobs.languages.nodes import FUNCTIONS, arguments, enclosing, field_text, parent_kind, parts, squeeze, unquote
from jobs.languages.source import Source
from jobs.languages.testing import SkipMark, TestDefinition, TestFile, TestSupport

_MARKS = "skip|only|todo|fixme|fails?|failing|skipIf|runIf"
_TEST_CALLEE = re.compile(
    r"(?:[xf]?it|x?test|specify|(?:Deno|t)\.test)"
    r"(?P<modifiers>(?:\.(?:only|skip|todo|fixme|fails|failing|concurrent|sequential|serial|each|for|skipIf|runIf))*)"
    r"(?:$|[(`<])"
)
_TEST_OR_GROUP = r"(?:it|test|describe|suite|context|specify)"
_SKIP_MEMBER = rf"""{_TEST_OR_GROUP}(?:\.\w+)?(?:\.|\[['"])(?:{_MARKS})(?:['"]\])?"""
_SKIP_CALL = r"x(?:it|test|describe|context)|f(?:it|describe)|(?:t|this|ctx|context)\.(?:skip|todo)"
_SKIP_OPTION = r"""['"]?(skip|only|todo|fails|expectFailure)['"]?:(?!false$)"""


class JavaScriptTests(TestSupport):
    affects_other_files = r"\.only\b|\bf(?:it|describe)\(|\bprocess\.exit\("

    helper_kinds = ("function_declaration", "variable_declarator")
    declares_name = r"class|function|const|let|var|import \* as|import(?= \w+ from)"
    declares_variable = r"const|let|var|for|as"
    setup_hook = r"before(?:Each|All)?\("
    title_placeholder = r"%[a-z#$]|\$\{[^}]*\}|\$[\w.]+"
    inverting_modifiers = ("fails", "failing")

    assertion_callee = (
        rf"{TestSupport.assertion_callee}|t\.(?:is|not|true|false|truthy|falsy|ok|(?:deep|strict)?[eE]qual|throws)"
    )
    exact_assertion = rf"{TestSupport.exact_assertion}|toBe\(|\.is\(|toThrow(?:Error)?\([^)]|throws\("
    loose_assertion = (
        rf"{TestSupport.loose_assertion}|!=+(?:null|undefined)\)?$|toThrow(?:Error)?\(\)|expect\.any|^expect\(typeof"
        r"|toBe(?:Defined|Truthy|InstanceOf|TypeOf)\(|not\.toBe(?:Null|Undefined|NaN)\(|toBeGreaterThan(?:OrEqual)?\(0\)"
    )
    equality = r"===?|\)\.to(?:Be|Equal|StrictEqual)\("
    expects_error = r"toThrow\w*|throws|rejects"
    type_assertion = r"expectTypeOf|assertType|expectType|@ts-expect-error"
    reports_failure = rf"{TestSupport.reports_failure}|\bdone\(\w"
    no_op = r"return|undefined"
    tautologies = (
        rf"expect\({LITERAL}\)\.(?:toBe|toEqual|toStrictEqual|to\.(?:deep\.)?(?:equal|eql?))\((?P=same)\)",
        rf"expect\({TRUTHY}\)\.(?:toBeTruthy\(\)|toBeDefined\(\)|toBeTrue\(\)|to\.be\.(?:true|ok))",
        r"expect\(false\)\.(?:toBeFalsy\(\)|not\.toBe\(true\))|expect\(true\)\.not\.toBe\(false\)",
        rf"(?:assert|(?:assert|t)\.(?:ok|true|isTrue))\({ALWAYS_TRUE}{MESSAGE}\)",
        rf"(?:assert|t)\.(?:is|equal|strictEqual|deep(?:Strict)?Equal)\({SAME_LITERALS}{MESSAGE}\)",
    )

    interface_error = (
        r"is not (?:a function|defined|a constructor)|Cannot find (?:module|package)|does not provide an export"
    )
    missing_reference = r"(?<![\w.])([\w.]+) is not (?:defined|a function|a constructor)"
    undefined_name = r"ReferenceError"

    def find_tests(self, file: TestFile) -> Iterator[TestDefinition]:
        for call in file.source.nodes("call_expression"):
            callee = field_text(call, "function")
            if not (match := _TEST_CALLEE.match(callee)):
                continue
            given = arguments(call)
            callback = next((argument for argument in given[1:] if argument.kind() in FUNCTIONS), None)
            if callback and (body := callback.field("body")):
                yield TestDefinition(file, unquote(given[0]), call, body, tuple(match["modifiers"].split(".")[1:]))

    def find_skip_marks(self, source: Source) -> Iterator[SkipMark]:
        if not re.search(rf"\b(?:{_MARKS}|expectFailure|[xf](?:it|test|describe|context))\b", source.text):
            return
        calls = source.nodes("call_expression")
        for call in calls:
            if re.fullmatch(_SKIP_CALL, name := field_text(call, "function")):
                yield _skip_mark(call, name)
        for member in source.nodes("member_expression", "subscript_expression"):
            if re.fullmatch(_SKIP_MEMBER, member.text()):
                yield _skip_mark(member, member.text(), has_condition=bool(re.search("skipIf|runIf", member.text())))
        for call in filter(_registers_tests, calls):
            objects = (argument for argument in arguments(call)[1:] if argument.kind() == "object")
            for pair in (pair for options in objects for pair in parts(options)):
                if option := re.match(_SKIP_OPTION, squeeze(pair.text())):
                    is_constant = re.match(r"true|['\"`]", field_text(pair, "value"))
                    yield _skip_mark(pair, option[1], has_condition=not is_constant)

    def group_name(self, node: SgNode) -> str | None:
        is_group = re.match(r"[xf]?(?:describe|context|suite|test|it)\b", field_text(node, "function"))
        return unquote(given[0]) if is_group and (given := arguments(node)) else None

    def case_table(self, test: TestDefinition) -> SgNode | None:
        callee = test.node.field("function")
        return callee if callee and callee.kind() == "call_expression" else None


def _registers_tests(node: SgNode) -> bool:
    return re.match(rf"(?:[xf]|t\.)?{_TEST_OR_GROUP}\b", field_text(node, "function")) is not None


def _skip_mark(node: SgNode, word: str, *, has_condition: bool = False) -> SkipMark:
    around = (node, *node.ancestors())
    # In `it.skipIf(condition)(title, body)`, the outer call is the test.
    owner = next((call for call in around if _registers_tests(call) and parent_kind(call) != "call_expression"), None)
    is_exclusive = word.endswith(("only", "fit", "fdescribe"))
    return SkipMark(
        node,
        word,
        subject=next((title for title in map(_title, around) if title is not None), ""),
        skipped=None if "only" in word or is_exclusive else owner,
        is_conditional=has_condition or enclosing(node, ("if_statement", "ternary_expression")) is not None,
        is_exclusive=is_exclusive,
        suits_new_tests="todo" in word,
    )


def _title(node: SgNode) -> str | None:
    if node.kind() == "function_declaration":
        return field_text(node, "name")
    given = arguments(node) if _registers_tests(node) else []
    return unquote(given[0]) if given and given[0].kind().endswith("string") else None
