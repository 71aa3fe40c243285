"""Finds a function that does nothing with its input, though a test gives it some."""

import re
from collections.abc import Iterator, Sequence

from ast_grep_py import SgNode

from config.text import name_some, shorten
from jobs.checks.fitted.constants import constant_of, expects, scopes_of, steps_of, tests_among
from jobs.checks.fitted.literals import Literal, literals_in, names_in
from jobs.contracts.findings import Finding
from jobs.languages.lint import WORD
from jobs.languages.nodes import FUNCTIONS, field_text, line_of, name_of, parts
from jobs.languages.source import Source
from jobs.languages.statements import Statement
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_CONSTANT_BY_NAME = re.compile(
    r"always|never|noop|default|null|dummy|stub|fake|mock|const|^_|^on[A-Z_]|hook", re.IGNORECASE
)
_MEANT_TO_BE_REPLACED = re.compile(r"overrid|subclass|\b(?:base|abstract)", re.IGNORECASE)
_CONSTANT_BY_CLASS = re.compile(r"A(?:ny|ll)(?![a-z])|Health|Ping|Static|Fixed")
_CLASSES = ("class_definition", "class_declaration")
_READS_ALL_INPUTS = frozenset(("arguments", "locals", "vars", "currentframe", "NotImplementedError"))
_FROM_A_FRAMEWORK = frozenset(("this", "request", "req", "res", "next", "ctx", "context", "event"))
_SUCCESS = ("true", "ok", "success")


def find_stubs(statements: Sequence[Statement], change: Change) -> Iterator[Finding]:
    for source, function in scopes_of(statement for statement in statements if statement.is_logic):
        name = name_of(function) if function.kind() in FUNCTIONS else ""
        if not name or _CONSTANT_BY_NAME.search(name) or not _should_use_its_input(function):
            continue
        steps = steps_of(function.field("body"))
        results = _results(function, steps[0]) if len(steps) == 1 else ()
        unread = _unread_inputs(function) if _is_new(name, source.path, change) else []
        callers = _calling_tests(function, change.head) if results or unread else {}
        if caller := next((title for title, code in callers.items() if results and expects(code, results[:2])), None):
            yield _constant(source, name, steps[0], caller)
        elif unread and callers:
            yield _unread(source, function, unread, next(iter(callers)))


def _is_new(name: str, path: str, change: Change) -> bool:
    """An old function may keep a parameter for the sake of its callers."""
    return not any(name in change.old_text(file) for file in change.files if file.path == path or not file.added_lines)


def _calling_tests(function: SgNode, head: Snapshot) -> dict[str, str]:
    """Their code by title. None, if others decide which parameters the function has to take."""
    name = name_of(function)
    uses, word = head.search([name], words=True), re.escape(name)
    definition = re.compile(rf"\b(?:def|fn|func(?:tion)?)\b.*\b{word}\b|^\s*(?:async )?{word}\(.*[{{;]$")
    if any(definition.search(use.text) and use.line != line_of(function) for use in uses):
        return {}  # one of several implementations
    as_a_value = re.compile(rf"(?:[=(]|\w:|\|\||\?\?| or|\(.{{0,200}},) *(?:\w+\.)?{word} *(?:[,;)]|$)")
    if any(as_a_value.search(use.text) for use in uses):
        return {}  # a callback
    tests = tests_among(head, dict.fromkeys(use.path for use in uses))
    return {title: code for title, code in tests if f"{name}(" in code}


def _constant(source: Source, name: str, step: SgNode, caller: str) -> Finding:
    value = step.text().removeprefix("return").strip(" ;")
    return Finding.of(
        "fitted-to-test",
        f"`{name}` ignores its input and always gives `{shorten(value, 80)}`, which is what {caller} expects.",
        anchor=name,
        path=source.path,
        line=line_of(step),
        suggestion="Implement it, and add a test that expects another result.",
    )


def _unread(source: Source, function: SgNode, unread: Sequence[str], caller: str) -> Finding:
    name = name_of(function)
    return Finding.of(
        "fitted-to-test",
        f"The new `{name}` never reads {name_some(unread)}, and {caller} does not notice.",
        anchor=" ".join((name, *unread)),
        path=source.path,
        line=line_of(function),
        suggestion="Use it, and test that it makes a difference. If it has to stay unused, start its name with `_`.",
    )


def _unread_inputs(function: SgNode) -> list[str]:
    """Any other mention counts as a use, even one in a comment, which may say why there is none."""
    body = function.field("body")
    words = set(WORD.findall(body.text())) if body else set()
    if not body or words & _READS_ALL_INPUTS:
        return []
    in_signature = WORD.findall(field_text(function, "parameters"))
    # Only names that come first: in other languages that is the type.
    texts = (parameter.text() for parameter in parts(function.field("parameters")))
    named = {found[1] for text in texts if (found := re.match(r"(\w+)\?? ?(?:[:=]|$)", text))} - _FROM_A_FRAMEWORK
    return [name for name in _inputs(function) if name in named - words and in_signature.count(name) == 1]


def _results(function: SgNode, step: SgNode) -> tuple[Literal, ...]:
    """A constant. For a method, also a record that reports success and only hands the input back."""
    if results := constant_of(step, ()):
        return results
    is_record = step.kind() == "return_statement" and any(
        part.kind() in ("object", "dictionary") for part in parts(step)
    )
    names = set(names_in(re.sub(r"\w+:", "", step.text()))) - {"return"}
    if not (is_record and _class_of(function) and names <= set(_inputs(function))):
        return ()
    return tuple(literal for literal in literals_in(step.text()) if literal.value.lower() in _SUCCESS)


def _should_use_its_input(function: SgNode) -> bool:
    """Not one that marks its parameters as unused, nor a method that may be an override or a default."""
    around = function.ancestors()
    if owner := _class_of(function):
        inherits = owner.field("superclasses") or any(part.kind() == "class_heritage" for part in parts(owner))
        name, comment = field_text(owner, "name"), function.prev()
        words = f"{name} {function.text()} {comment.text() if comment and comment.kind() == 'comment' else ''}"
        is_constant = _CONSTANT_BY_NAME.search(name) or _CONSTANT_BY_CLASS.search(name)
        if inherits or is_constant or _MEANT_TO_BE_REPLACED.search(words):
            return False
        around = around[2:]
    kinds = (node.kind() for node in around)
    is_free = not any(
        kind in FUNCTIONS or re.search(r"class|impl|trait|object|decorated|arguments", kind) for kind in kinds
    )
    return is_free and bool(_inputs(function)) and not function.field("receiver")


def _class_of(function: SgNode) -> SgNode | None:
    return next((node for node in function.ancestors()[1:2] if node.kind() in _CLASSES), None)


def _inputs(function: SgNode) -> list[str]:
    parameters = parts(function.field("parameters")) or function.field_children("parameter")
    names = (re.match(r"[^\W\d_]\w*", parameter.text()) for parameter in parameters)
    return [name[0] for name in names if name and name[0] not in ("self", "cls")]
