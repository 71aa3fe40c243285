"""Tests that cannot fail.

This rule blocks, so it claims only what is certain: the test runs no code, or all that it asserts is true by itself.
A test with no assertion still fails when its code throws, and is left alone.
"""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.checks.lint.rule import ANY_LANGUAGE, Hit, Rule
from jobs.languages.nodes import expression_of, statements
from jobs.languages.source import Source
from jobs.languages.testcases import TestCase, find_tests

_TRUTHY = r"""(?:[tT]rue|[1-9]\d*|"[^"{]+"|'[^'{]+'|not[fF]alse|!false)"""
_LITERAL = r"""(?P<same>[tT]rue|[fF]alse|null|None|nil|undefined|-?\d+(?:\.\d+)?|"[^"{]*"|'[^'{]*')"""
_MESSAGE = r"""(?:,(?:msg=)?(?:"[^"]*"|'[^']*'))?,?"""
_SAME_PAIR = rf"{_LITERAL}(?:,|===?|is)(?P=same)"
_EQUAL = r"(?:toBe|toEqual|toStrictEqual|to\.(?:deep\.)?(?:equal|eql?))"
_ASSERT_EQUAL = r"(?:(?:assert|t)\.(?:is|equal|strictEqual|deep(?:Strict)?Equal)|self\.assert(?:Equal|Is)|assert_eq!)"
# Each is matched against a whole statement without its white space.
_TAUTOLOGIES = [
    re.compile(pattern)
    for pattern in (
        rf"expect\({_LITERAL}\)\.{_EQUAL}\((?P=same)\)",
        rf"expect\({_TRUTHY}\)\.(?:toBeTruthy\(\)|toBeDefined\(\)|toBeTrue\(\)|to\.be\.(?:true|ok))",
        r"expect\(false\)\.(?:toBeFalsy\(\)|not\.toBe\(true\))|expect\(true\)\.not\.toBe\(false\)",
        rf"assert\(?(?:{_TRUTHY}|{_SAME_PAIR})\)?{_MESSAGE}",
        rf"(?:assert!?|(?:assert|t)\.(?:ok|true|isTrue)|self\.assertTrue)\((?:{_TRUTHY}|{_SAME_PAIR}){_MESSAGE}\)",
        rf"self\.assertFalse\(False{_MESSAGE}\)|self\.assertIsNone\(None\)",
        rf"{_ASSERT_EQUAL}\({_SAME_PAIR}{_MESSAGE}\)",
        rf"(?:assert|require)\.(?:True\(t,true|Equal\(t,{_SAME_PAIR}){_MESSAGE}\)",
    )
]
_SPACE_OUTSIDE_STRINGS = re.compile(r"""("[^"]*"|'[^']*')|\s+""")
_INERT = re.compile(r"pass|\.\.\.|return|returnNone|undefined|t\.(?:Parallel|Helper)\(\)")
_CHECKS = re.compile(r"assert|expect|require\.|should|raises|throw|raise\b|panic|unwrap|verify|check|fail|\bt\.", re.I)
_NOT_RUN = re.compile(r"skip|todo|fixme|xfail|fails|failing|expectedFailure|abstractmethod|ignore|should_panic")
_PLAIN_MARK = re.compile(r"@(?:pytest\.)?mark\.|#\[|\w+$")
_MAX_TRIVIAL_CHARACTERS = 300
_SUGGESTION = "Call the code under test, and assert on what it does."


def _find(source: Source) -> Iterator[Hit]:
    if source.role != "test" and source.language.name != "rust":
        return
    for test in find_tests(source):
        if any(_NOT_RUN.search(mark.partition("(")[0]) for mark in test.marks):
            continue
        steps = [each for each in statements(test.body) if not _is_inert(each)]
        if not steps and not _is_empty_on_purpose(test, source):
            yield Hit.at(test.node, f"The test `{test.name}` is empty, so it cannot fail.", _SUGGESTION, code=test.name)
        elif steps and (tautology := _only_tautology(steps)):
            issue = f"The test `{test.name}` asserts only what is always true."
            yield Hit.at(tautology, issue, _SUGGESTION, scope=test.node, code=f"{test.name}: {tautology.text()}")


def _is_inert(statement: SgNode) -> bool:
    is_docstring = expression_of(statement).kind() == "string"
    return is_docstring or _INERT.fullmatch(_code(statement)) is not None


def _is_empty_on_purpose(test: TestCase, source: Source) -> bool:
    """A decorator of the project's own may supply the body, and an override may switch an inherited test off."""
    if not all(_PLAIN_MARK.match(mark) for mark in test.marks):
        return True
    classes = (each for each in test.node.ancestors() if each.kind() == "class_definition")
    bases = next((each.field("superclasses") for each in classes), None) if source.language.name == "python" else None
    return bases is not None and not all(re.search(r"TestCase$|^object$", it.text()) for it in bases.named_children())


def _only_tautology(steps: list[SgNode]) -> SgNode | None:
    """The first assertion that is always true, if the test checks nothing else."""
    always_true = [_is_tautology(each) for each in steps]
    if not any(always_true):
        return None
    if any(_CHECKS.search(each.text()) for each, is_true in zip(steps, always_true, strict=True) if not is_true):
        return None
    return steps[always_true.index(True)]


def _is_tautology(statement: SgNode) -> bool:
    code = _code(statement)
    return any(pattern.fullmatch(code) for pattern in _TAUTOLOGIES)


def _code(statement: SgNode) -> str:
    """The statement without layout, if it is short enough to be inert or a tautology."""
    if len(statement.text()) > _MAX_TRIVIAL_CHARACTERS:
        return ""
    return _SPACE_OUTSIDE_STRINGS.sub(r"\1", statement.text()).removesuffix(";")


RULE = Rule("vacuous-test", {ANY_LANGUAGE: _find})
