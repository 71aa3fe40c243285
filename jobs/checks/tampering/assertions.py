"""What a test asserts, how much each assertion asks, and whether it can still fail the test."""

import re
from dataclasses import dataclass
from typing import Literal

from ast_grep_py import SgNode

from jobs.languages.flow import always_leaves
from jobs.languages.nodes import FUNCTIONS, enclosing, field_text, parent_kind, parts, squeeze, without_formatting
from jobs.languages.testcases import TestCase

Strength = Literal["exact", "loose", "other"]

_CALLS = {"python": ("call",), "rust": ("call_expression", "macro_invocation")}
_ASSERTS = re.compile(
    r"(?:\w+\.)*_?(?:assert|expect|require\.)|(?:pytest\.)?(?:raises|warns)$|.*\.should\."
    r"|t\.(?:is|not|true|false|truthy|falsy|ok|(?:deep|strict)?[eE]qual|throws|Error|Fatal)"
)
_EXACT = re.compile(r"==|[eE]qual|_eq!|toBe\(|\.is\(|Snapshot|raises\(|Raises|toThrow(?:Error)?\([^)]|throws\(")
_LOOSE = re.compile(
    r"isnotNone\)$|!=+(?:None|null|undefined)\)?$|>=?0\)?$|^assert\((?:isinstance|callable)\(|assertIsNotNone|assertIsInstance"
    r"|or(?:True|1)\)$|\|\|true|[rR]aises\((?:Base)?Exception\)|toThrow(?:Error)?\(\)|expect\.any|^expect\(typeof"
    r"|toBe(?:Defined|Truthy|InstanceOf|TypeOf)\(|not\.toBe(?:Null|Undefined|NaN)\(|toBeGreaterThan(?:OrEqual)?\(0\)"
    r"|^assert(?:\.ok)?\((?!not)[\w.]+(?:\([^()]*\))?\)$|assertTrue\([\w.]+\)|\.is_(?:ok|some)\(\)|NotNil\("
)
_BETWEEN_SIDES = re.compile(r"===?|\)\.to(?:Be|Equal|StrictEqual)\(")
_NEVER = re.compile(r"\(?(?:[fF]alse|0|None)\)?")
_CATCHES_FAILURE = re.compile(r"except\s*:|except[^:]*\b(?:AssertionError|(?:Base)?Exception)\b|catch")
_SUPPRESSES = re.compile(r"suppress\([^)]*\b(?:AssertionError|(?:Base)?Exception)\b")
_FAILS_AGAIN = re.compile(r"\b(?:raise|throw|assert|expect|fail|reject)|\bdone\(\w|\.(?:append|push)\(")
_MAX_CHARACTERS = 2000


@dataclass(frozen=True)
class Assertion:
    node: SgNode
    strength: Strength
    obstacle: str | None  # why it cannot fail the test, as a predicate

    @property
    def code(self) -> str:
        return without_formatting(self.node.text())


def assertions_in(test: TestCase, language: str) -> list[Assertion]:
    found = [call for call in calls_in(test, language) if _ASSERTS.match(callee(call)) and not _is_inner(call)]
    found += test.body.find_all(kind="assert_statement") if language == "python" else []
    return [Assertion(node, _strength(node), _obstacle(node, test.body)) for node in found]


def calls_in(test: TestCase, language: str) -> list[SgNode]:
    return test.body.find_all(any=[{"kind": kind} for kind in _CALLS.get(language, ("call_expression",))])


def callee(call: SgNode) -> str:
    return squeeze((field_text(call, "function") or field_text(call, "macro"))[:_MAX_CHARACTERS])


def early_returns(test: TestCase, language: str, assertions: list[Assertion]) -> list[SgNode]:
    """Where the test may leave, with nothing to show, before one of its assertions."""
    last = max((each.node.range().start.index for each in assertions), default=0)
    returns = test.body.find_all(kind="return_expression" if language == "rust" else "return_statement")
    own = (each for each in returns if not parts(each) and enclosing(each, FUNCTIONS) == test.body.parent())
    return [each for each in own if each.range().start.index < last and not _follows_a_check(each)]


def _follows_a_check(jump: SgNode) -> bool:
    return any(_FAILS_AGAIN.search(each.text()) or "t.Error" in each.text() for each in jump.prev_all())


def _is_inner(call: SgNode) -> bool:
    """As `expect(x)` is in `expect(x).toBe(1)`."""
    outer = enclosing(call, ("call", "call_expression", *FUNCTIONS))
    return outer is not None and outer.kind() not in FUNCTIONS and bool(_ASSERTS.match(callee(outer)))


def _strength(node: SgNode) -> Strength:
    subject = f"assert({parts(node)[0].text()})" if node.kind() == "assert_statement" else node.text()
    code = squeeze(subject[:_MAX_CHARACTERS])
    sides = _BETWEEN_SIDES.split(re.sub(r"^(?:assert|expect)\(", "", code))
    is_circular = len(sides) == 2 and sides[1] == f"{sides[0]})"
    return "loose" if is_circular or _LOOSE.search(code) else "exact" if _EXACT.search(code) else "other"


def _obstacle(node: SgNode, body: SgNode) -> str | None:
    if callee(node) == "expect" and parent_kind(node) == "expression_statement":
        return "has no matcher"
    inner = node
    for outer in node.ancestors():
        if outer.kind().endswith(("block", "statement_list")) and any(map(always_leaves, inner.prev_all())):
            return "comes after a `return`"
        if inner == outer.field("consequence") and _NEVER.fullmatch(field_text(outer, "condition")):
            return "is in a branch that never runs"
        if inner == outer.field("body") and _swallows(outer):
            return "has its failure caught and dropped"
        if outer == body:
            break
        inner = outer
    return None


def _swallows(statement: SgNode) -> bool:
    if statement.kind() == "with_statement":
        return bool(_SUPPRESSES.search(parts(statement)[0].text()))
    handlers = (each.text() for each in parts(statement) if each.kind() in ("except_clause", "catch_clause"))
    return any(_CATCHES_FAILURE.match(each) and not _FAILS_AGAIN.search(each) for each in handlers)
