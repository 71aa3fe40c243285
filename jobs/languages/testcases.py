"""The tests that a file defines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from jobs.languages.nodes import (
    FUNCTIONS,
    arguments,
    enclosing,
    field_text,
    parts,
    unquote,
)
from jobs.languages.rust.syntax import rust_attributes
from jobs.languages.source import Source

_JAVASCRIPT_TEST = re.compile(
    r"(?:[xf]?it|x?test|specify|(?:Deno|t)\.test)"
    r"(?P<marks>(?:\.(?:only|skip|todo|fixme|fails|failing|concurrent|sequential|serial|each|for|skipIf|runIf))*)"
    r"(?:$|[(`<])"
)
_GO_TEST = re.compile(r"Test(?![a-z])")
_RUST_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|wasm_bindgen_test)[\](]")
_RUST_TEST_ONLY = re.compile(r"#\[cfg\((?:all\()?test\b")


@dataclass(frozen=True)
class TestCase:
    name: str
    node: SgNode  # the function; in JavaScript, the call that registers it
    body: SgNode
    marks: tuple[str, ...] = ()  # decorators, attributes, or modifiers such as `skip` and `only`
    group: str = ""  # the class, in Python


def find_tests(source: Source) -> list[TestCase]:
    """Whether the file is one that a runner collects is the caller's question: see `Source.role`."""
    finder = {"javascript": _javascript, "python": _python, "go": _go, "rust": _rust}.get(source.language.name)
    return list(finder(source)) if finder else []


def is_test_code(node: SgNode, source: Source) -> bool:
    """Rust keeps tests beside the code, so there the file's role does not settle it."""
    if source.role == "test" or source.language.name != "rust":
        return source.role == "test"
    items = (each for each in (node, *node.ancestors()) if each.kind() in ("mod_item", "function_item"))
    return any(_RUST_TEST.match(mark) or _RUST_TEST_ONLY.match(mark) for it in items for mark in rust_attributes(it))


def _javascript(source: Source) -> Iterator[TestCase]:
    for call in source.nodes("call_expression"):
        callee = field_text(call, "function")
        if not (match := _JAVASCRIPT_TEST.match(callee)):
            continue
        given = arguments(call)
        callback = next((each for each in given[1:] if each.kind() in FUNCTIONS), None)
        if callback and (body := callback.field("body")):
            prefix = {"x": ["skip"], "f": ["only"]}.get(callee[0], [])
            yield TestCase(unquote(given[0]), call, body, (*prefix, *match["marks"].split(".")[1:]))


def _python(source: Source) -> Iterator[TestCase]:
    for function in source.nodes("function_definition"):
        name, body = field_text(function, "name"), function.field("body")
        if not name.startswith("test") or not body or enclosing(function, FUNCTIONS):
            continue
        owner = enclosing(function, ("class_definition",))
        marks = (*_decorators(function), *(_decorators(owner) if owner else ()))
        if (owner is None or _is_test_class(owner)) and not any("fixture" in mark.split("(")[0] for mark in marks):
            yield TestCase(name, function, body, marks, field_text(owner, "name") if owner else "")


def _is_test_class(owner: SgNode) -> bool:
    return "Test" in field_text(owner, "name") + field_text(owner, "superclasses")


def _decorators(definition: SgNode) -> list[str]:
    parent = definition.parent()
    siblings = parts(parent) if parent and parent.kind() == "decorated_definition" else []
    return [each.text() for each in siblings if each.kind() == "decorator"]


def _go(source: Source) -> Iterator[TestCase]:
    for function in parts(source.root):
        name, body = field_text(function, "name"), function.field("body")
        if body and function.kind() in FUNCTIONS and _GO_TEST.match(name) and name != "TestMain":
            yield TestCase(name, function, body)


def _rust(source: Source) -> Iterator[TestCase]:
    if not any(_RUST_TEST.match(each.text()) for each in source.nodes("attribute_item")):
        return
    for function in source.nodes("function_item"):
        marks, body = rust_attributes(function), function.field("body")
        if body and any(_RUST_TEST.match(mark) for mark in marks):
            yield TestCase(field_text(function, "name"), function, body, tuple(marks))
