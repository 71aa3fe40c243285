"""Errors that are caught and then dropped without a word."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.checks.lint.rule import ANY_LANGUAGE, Hit, Rule
from jobs.languages.nodes import (
    FUNCTIONS,
    arguments,
    field_text,
    has_comment,
    line_of,
    parts,
    squeeze,
    statements,
)
from jobs.languages.source import Source

_GO_ERROR_CHECK = re.compile(r"(err|\w+Err)!=nil")
_CATCH_KINDS = {
    **dict.fromkeys(("javascript", "java", "csharp", "cpp", "php"), "catch_clause"),
    **dict.fromkeys(("kotlin", "swift"), "catch_block"),
}
_EMPTY_BRACES = re.compile(r"\{;?\}")
_PYTHON_CATCH_ALL = re.compile(r"(?<![\w.])(?:builtins\.)?(?:Base)?Exception\b")
_RUST_ANY_ERROR = re.compile(r"Err\((?:_?[a-z]\w*|_|\.\.)\)")
_HELD_PROMISE = re.compile(r"([\w$]+)\s*\.(?:catch|finally)\(")
_SUGGESTION = "Handle it, log it or pass it on. If it is safe to ignore, say why in a comment there."


def _empty_catch(source: Source) -> Iterator[Hit]:
    kind = _CATCH_KINDS.get(source.language.name)
    for clause in source.nodes(kind) if kind else ():
        code = squeeze(clause.text())
        if _EMPTY_BRACES.fullmatch(code, code.rfind("{")):
            yield Hit.at(clause, "An empty `catch` swallows the error.", _SUGGESTION, code="catch {}")


def _javascript(source: Source) -> Iterator[Hit]:
    yield from _empty_catch(source)
    if ".catch" not in source.text:
        return
    heard = _promises_heard(source)
    for call in source.nodes("call_expression"):
        callee = call.field("function")
        method = callee.field("property") if callee else None
        if method and method.text() == "catch" and (handlers := arguments(call)) and _does_nothing(handlers[0]):
            if (held := _HELD_PROMISE.match(call.text())) and (_outer_function_line(call), held[1]) in heard:
                continue
            issue = "This `.catch` handler swallows the rejection."
            yield Hit.at(method, issue, _SUGGESTION, scope=call, code=".catch(() => {})")


def _promises_heard(source: Source) -> set[tuple[int, str]]:
    """Names that are awaited, returned or raced. An empty handler on one only keeps it from counting as unhandled."""
    users = source.nodes("await_expression", "return_statement", "array")
    names = (each for user in users for each in parts(user) if each.kind() == "identifier")
    return {(_outer_function_line(name), name.text()) for name in names}


def _outer_function_line(node: SgNode) -> int:
    return next((line_of(each) for each in reversed(node.ancestors()) if each.kind() in FUNCTIONS), 0)


def _does_nothing(handler: SgNode) -> bool:
    body = handler.field("body") if handler.kind() in FUNCTIONS else None
    if body and body.kind() != "statement_block":
        # `const user = await find().catch(() => undefined)` is a fallback, not a silence.
        return body.text() in ("undefined", "null", "void 0") and _is_result_dropped(handler)
    return _is_empty(body)


def _is_result_dropped(handler: SgNode) -> bool:
    above = (each.kind() for each in handler.ancestors()[2:])
    return (
        next(kind for kind in above if kind not in ("await_expression", "unary_expression")) == "expression_statement"
    )


def _is_empty(block: SgNode | None) -> bool:
    return block is not None and not statements(block) and not has_comment(block)


def _python(source: Source) -> Iterator[Hit]:
    for clause in source.nodes("except_clause"):
        *caught, body = parts(clause) or [clause]
        catches_all = not caught or any(_PYTHON_CATCH_ALL.search(each.text()) for each in caught)
        if catches_all and all(each.text() in ("pass", "...", "continue") for each in statements(body)):
            suggestion = "Catch only the exception that you expect, or log it."
            yield Hit.at(clause, "This `except` swallows every error.", suggestion, code="except: pass")


def _go(source: Source) -> Iterator[Hit]:
    for branch in source.nodes("if_statement"):
        if _GO_ERROR_CHECK.fullmatch(squeeze(field_text(branch, "condition"))) and _is_empty(
            branch.field("consequence")
        ):
            yield Hit.at(branch, "The error is checked and then ignored.", _SUGGESTION, code="if err != nil {}")
    for assignment in source.nodes("assignment_statement"):
        if squeeze(assignment.text()) == "_=err":
            yield Hit.at(assignment, "`_ = err` throws the error away.", "Handle it, log it or return it.")


def _rust(source: Source) -> Iterator[Hit]:
    for arm in source.nodes("match_arm"):
        if _RUST_ANY_ERROR.fullmatch(field_text(arm, "pattern")) and squeeze(field_text(arm, "value")) in ("{}", "()"):
            yield Hit.at(arm, "This arm swallows every error.", _SUGGESTION, code="Err(_) => {}")
    for branch in source.nodes("if_expression"):
        condition = branch.field("condition")
        pattern = field_text(condition, "pattern") if condition else ""
        if _RUST_ANY_ERROR.fullmatch(pattern) and _is_empty(branch.field("consequence")):
            yield Hit.at(branch, "The error is matched and then ignored.", _SUGGESTION, code="if let Err(_) {}")


RULE = Rule(
    "swallowed-error",
    {"javascript": _javascript, "python": _python, "go": _go, "rust": _rust, ANY_LANGUAGE: _empty_catch},
)
