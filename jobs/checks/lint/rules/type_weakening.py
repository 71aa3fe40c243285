"""Code that switches the type checker off."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.checks.lint.rule import Hit, Rule
from jobs.languages.nodes import arguments, enclosing, field_text, line_of, parent_kind, parts, squeeze
from jobs.languages.source import Source
from jobs.languages.testcases import is_test_code

_TS_DIRECTIVE = re.compile(r"^[\s/*]*(@ts-(?:ignore|expect-error|nocheck))\b")
_PYTHON_DIRECTIVE = re.compile(r"#\s*((?:type|pyright|ty):\s*ignore\b|mypy:\s*ignore-errors)")
_PYTHON_ANY = re.compile(r"(?:(?:t|typing|typing_extensions)\.)?Any")
# `dict[str, Any]` is how JSON is typed, and the others have slots that most callers have no use for.
_PYTHON_OPEN_GENERICS = re.compile(r"(?:[dD]ict|Mapping|Callable|Coroutine|Generator|Literal)$")
_PYTHON_ANNOTATED = ("typed_parameter", "typed_default_parameter", "assignment", "function_definition")
_OVERLOAD = re.compile(r"@(?:\w+\.)?overload\b")
_MEND_THE_ERROR = "Mend the type error instead of hiding it."


def _javascript(source: Source) -> Iterator[Hit]:
    for comment in source.comments:
        # The compiler reads only the last line of a block comment.
        if "@ts-" in (text := comment.text()) and (match := _TS_DIRECTIVE.match(text.rpartition("\n")[2])):
            line = line_of(comment) + text.count("\n")
            yield Hit(line, match[1], range(line, line + 1), f"`{match[1]}` hides type errors.", _MEND_THE_ERROR)
    if source.grammar == "javascript":
        return
    for node in source.nodes("predefined_type"):
        if node.text() == "any":
            issue = "`any` switches type checking off for this value."
            yield Hit.at(node, issue, "Name the real type, or use `unknown` and narrow it.", code=_typed_thing(node))
        elif node.text() == "unknown" and (cast := _double_cast(node)):
            issue = "`as unknown as` forces a cast that the compiler would refuse."
            yield Hit.at(node, issue, "Check the value with a type guard, or mend the types.", code=cast.text())


def _typed_thing(node: SgNode) -> str:
    """`data: any` for an annotation, and otherwise the smallest type or cast around the node."""
    parent = node.parent() or node
    owner = parent.parent() if parent.kind() == "type_annotation" else None
    return field_text(owner, "pattern") + field_text(owner, "name") + parent.text() if owner else parent.text()[-80:]


def _double_cast(unknown: SgNode) -> SgNode | None:
    inner = unknown.parent()
    if inner is None or inner.kind() != "as_expression":
        return None
    outer = next(each for each in inner.ancestors() if each.kind() != "parenthesized_expression")
    return parts(outer)[-1] if outer.kind() == "as_expression" else None


def _python(source: Source) -> Iterator[Hit]:
    for comment in source.comments:
        if match := _PYTHON_DIRECTIVE.search(comment.text()):
            yield Hit.at(comment, f"`# {match[1]}` hides type errors.", _MEND_THE_ERROR, code=match[1])
    if "Any" not in source.text:
        return
    issue, suggestion = "`Any` switches type checking off for this value.", "Name the real type, or use `object`."
    for annotation in source.nodes("type"):
        owner = annotation.parent() if "Any" in annotation.text() else None
        if owner and owner.kind() in _PYTHON_ANNOTATED and not _is_untyped_by_custom(owner, source):
            name = field_text(owner, "name") or parts(owner)[0].text()
            yield from (Hit.at(each, issue, suggestion, code=f"{name}: Any") for each in _python_anys(annotation))
    for call in source.nodes("call"):
        if field_text(call, "function").rpartition(".")[2] == "cast":
            yield from (
                Hit.at(each, issue, suggestion) for first in arguments(call)[:1] for each in _python_anys(first)
            )


def _is_untyped_by_custom(annotated: SgNode, source: Source) -> bool:
    """`*args`, and the signature that implements a run of overloads, which no caller sees."""
    if annotated.text().startswith("*"):
        return True
    if annotated.kind() == "assignment" or "overload" not in source.text:
        return False
    function = next((it for it in (annotated, *annotated.ancestors()) if it.kind() == "function_definition"), annotated)
    statement = function.parent() if parent_kind(function) == "decorated_definition" else function
    above = statement.prev() if statement else None
    overload = above.field("definition") if above and _OVERLOAD.search(above.text()) else None
    if statement is None or overload is None or _OVERLOAD.search(statement.text()):
        return False
    return field_text(overload, "name") == field_text(function, "name")


def _python_anys(annotation: SgNode) -> Iterator[SgNode]:
    pending = [annotation]
    while pending:
        node = pending.pop()
        if _PYTHON_ANY.fullmatch(node.text().strip("\"'")):
            yield node
        elif node.kind() in ("generic_type", "subscript"):
            generic, *slots = parts(node)
            pending += [] if _PYTHON_OPEN_GENERICS.search(generic.text()) else slots
        elif node.kind() not in ("attribute", "string"):
            pending += parts(node)


def _go(source: Source) -> Iterator[Hit]:
    for declaration in source.nodes("parameter_declaration", "field_declaration"):
        if squeeze(field_text(declaration, "type")) in ("any", "interface{}"):
            issue = "An empty interface leaves this value's type unchecked until run time."
            code = field_text(declaration, "name") + " any"
            yield Hit.at(declaration, issue, "Use a concrete type, an interface or a type parameter.", code=code)


def _rust(source: Source) -> Iterator[Hit]:
    for call in source.nodes("call_expression") if "transmute" in source.text else ():
        name = field_text(call, "function").partition("::<")[0]
        if name.rpartition("::")[2] == "transmute" and not is_test_code(call, source):
            yield Hit.at(call, "`transmute` bypasses the type system.", "Convert with `From`, `TryFrom` or `as`.")
    for node in source.nodes("dynamic_type"):
        is_any = field_text(node, "trait").rpartition("::")[2] == "Any"
        # `Box<dyn Any + Send>` is a panic's payload, which has no better type.
        if is_any and not enclosing(node, ("bounded_type",)) and not is_test_code(node, source):
            yield Hit.at(node, "`dyn Any` leaves the type unchecked until run time.", "Use an enum or a trait.")


# Tests pass wrong types on purpose.
RULE = Rule(
    "type-weakening",
    {"javascript": _javascript, "python": _python, "go": _go, "rust": _rust},
    roles=("source", "script"),
)
