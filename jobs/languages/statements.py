"""The statements of a file, and which of them a test should be expected to run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ast_grep_py import SgNode

from jobs.languages.nodes import (
    BLOCKS,
    FUNCTIONS,
    always_leaves,
    expression_of,
    field_text,
    is_comment,
    line_of,
    lines_of,
    parent_kind,
    parts,
)
from jobs.languages.nodes import statements as statements_in
from jobs.languages.source import Source

_CONTAINERS = (*BLOCKS, "class_body", "declaration_list")
_TYPES = ("type", "type_annotation", "type_arguments", "type_parameters")
_TAKES_ANY_VALUE = ("_statement", "assignment", "declarator", "argument", "argument_list", "arguments", "pair")
_VARIABLE = re.compile(r"(?:lexical|variable|var|let|const|property)_declaration$|^declaration$")
_DECLARATION = re.compile(
    r"import|export|package|namespace|_(?:declaration|definition|item|signature)$|^(?:class|module|\w*method)$"
    r"|^(?:pass|global|nonlocal|type_alias|empty|try|labeled)_|case_clause|block$|preproc|_tag$|ERROR"
)
_CONTROL_FLOW = re.compile(r"(?:if|elif|for|while|do|switch|match|with|raise|throw)_")
_LOGGING = re.compile(
    r"(?:[\w$]+\??\.)*(?:\w*_)?(?i:s?log|\w{0,60}logger|logging|console)(?:\(\))?\??(?:\.|->|::)"
    r"(?i:trace|debug|info|log|warn|error|exception|critical|print)\w*\("
    r"|(?:warnings\.warn|process\.emitWarning|_?debug(?:log)?|(?:\w+::)?(?:trace|debug|info|warn|error)!)\("
)
_PLATFORM_FILE = re.compile(r"(?:^|[/_.-])(?:win32|windows|darwin|macos|osx|ios|android|\w{0,20}bsd|wasm)(?:[/_.-])")
_EXCLUDED = re.compile(r"pragma: no cover|\b(?:[cv]8|istanbul) ignore|node:coverage (?:ignore|disable)|:nocov:")
_ASSIGNED = re.compile(r"(?<![\w$])([\w$]+)(?:: [^=\n]{1,200})? = ")
_CODE_CHARACTERS = 500
_NO_LINE = 0  # for optional code of which no line shows that it is meant for this machine


@dataclass(frozen=True, eq=False)
class Statement:
    """`lines` and `tokens` are its own, without those of the statements inside it."""

    source: Source
    node: SgNode
    lines: tuple[int, ...]
    tokens: tuple[str, ...]  # without types, comments and what a formatter changes
    is_logic: bool  # false for logging, declarations, and errors that are only passed on
    optional_from: int | None  # the first line of the branch around it, if only some platforms or installs take that
    excluded_at: int | None  # the line of a comment that keeps it out of the project's own coverage

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def is_optional(self) -> bool:
        return self.optional_from is not None

    @property
    def line(self) -> int:
        return line_of(self.node)


class _Place(NamedTuple):
    node: SgNode
    in_function: bool
    optional_from: int | None
    excluded_at: int | None = None


def statements_of(source: Source, within: frozenset[int] | None = None) -> list[Statement]:
    """In the order of the text. With `within`, only those that have one of these lines."""
    optional_from = _NO_LINE if _PLATFORM_FILE.search(source.path) else None
    pending = list(_children(source, _Place(source.root, False, optional_from)))
    found = []
    while pending:
        place = pending.pop()
        if within is None or not within.isdisjoint(lines_of(place.node)):
            statement, inner = _read(source, place)
            found.append(statement)
            pending += inner
    wanted = (statement for statement in found if within is None or not within.isdisjoint(statement.lines))
    return sorted(wanted, key=lambda statement: statement.node.range().start.index)


def _read(source: Source, start: _Place) -> tuple[Statement, list[_Place]]:
    """The statement, and those directly inside it."""
    lines, tokens, inner = {line_of(start.node)}, list[str](), list[_Place]()
    has_function = False
    pending = [start]
    while pending:
        place = pending.pop()
        node, kind = place.node, place.node.kind()
        if place is not start and _is_statement(node):
            inner.append(place)
        elif plain := source.language.syntax.plain_form(node):
            tokens += plain.tokens
            lines.update(lines_of(node))
            pending += (place._replace(node=operand) for operand in reversed(plain.operands))
        elif node.is_leaf() or kind.endswith(("string", "string_literal")):
            tokens += [_token(node)] if _is_token(node) else []
            lines.update(lines_of(node) if node.is_named() else ())
        elif kind not in _TYPES:
            has_function |= kind in FUNCTIONS and (body := node.field("body")) is not None and body.kind() not in BLOCKS
            pending += reversed(list(_children(source, place, with_tokens=True)))
    is_logic = _is_logic(source, start.node, tokens, in_function=start.in_function or has_function)
    own = tuple(sorted(lines))
    return Statement(source, start.node, own, tuple(tokens), is_logic, start.optional_from, start.excluded_at), inner


def _token(leaf: SgNode) -> str:
    text = leaf.text().replace("'", '"')
    return re.sub(r'"\s*"', "", text) if leaf.kind() == "concatenated_string" else text


def _is_token(leaf: SgNode) -> bool:
    """Not what a formatter adds, or what leads to a type."""
    if leaf.kind() in ("(", ")") and (group := leaf.parent()) and group.kind() == "parenthesized_expression":
        return not (parent_kind(group).endswith(_TAKES_ANY_VALUE) or all(map(_binds_tightest, parts(group))))
    following = leaf.next() if leaf.text() == ":" else None
    return leaf.text() not in (",", ";") and not (following and following.kind() in _TYPES)


def _binds_tightest(node: SgNode) -> bool:
    return node.kind().endswith(("call", "identifier", "attribute", "string"))


def _is_statement(node: SgNode) -> bool:
    parent, kind = node.parent(), node.kind()
    if not node.is_named() or parent is None or kind in BLOCKS:
        return False
    return parent.kind() in _CONTAINERS or kind.endswith("_statement") or kind == "elif_clause"


def _children(source: Source, place: _Place, *, with_tokens: bool = False) -> Iterator[_Place]:
    node = place.node
    in_function = place.in_function or node.kind() in FUNCTIONS
    optional_from = _NO_LINE if _handles_missing_import(source, node) else place.optional_from
    branches = _branches(node) if _is_machine_branch(source, node) else []
    follows_an_exit = False
    for child in node.children():
        if not is_comment(child) and (with_tokens or child.is_named()):
            if follows_an_exit:  # what comes after `if not WINDOWS: return` is a platform branch too
                optional_from = line_of(child)
            is_choice = _is_machine_branch(source, child)
            start = _first_line(child) if is_choice or child in branches else optional_from
            yield _Place(child, in_function, start, place.excluded_at or _exclusion(source, child))
            follows_an_exit = is_choice and always_leaves(child.field("consequence") or child)


def _branches(choice: SgNode) -> list[SgNode]:
    return [*choice.field_children("consequence"), *choice.field_children("alternative")]


def _first_line(node: SgNode) -> int:
    while node.kind() in (*BLOCKS, "else_clause") and parts(node):
        node = parts(node)[0]
    return line_of(node)


def _is_machine_branch(source: Source, node: SgNode) -> bool:
    """Whether it is an `if` on the platform, on a version, or on what is installed."""
    if not (node.kind().startswith(("if", "elif")) and (condition := node.field("condition"))):
        return False
    return depends_on_the_machine(source, condition.text())


def depends_on_the_machine(source: Source, condition: str) -> bool:
    code = condition[:_CODE_CHARACTERS]
    is_direct = re.search(source.language.platform_test, code) is not None
    return is_direct or not _machine_flags(source).isdisjoint(re.findall(r"[\w$]+(?![\w$.(])", code))


@lru_cache(maxsize=8)
def _machine_flags(source: Source) -> set[str]:
    """The names that the top level of the file sets by an optional import, or by a question about the platform."""
    flags: set[str] = set()
    for node in parts(source.root):
        code = node.text()[:_CODE_CHARACTERS]
        is_question = "\n" not in code and "=>" not in code and re.search(source.language.platform_test, code)
        if is_question or _handles_missing_import(source, node):
            flags.update(_ASSIGNED.findall(code))
        elif node.kind() == "if_statement" and re.search(source.language.platform_test, field_text(node, "condition")):
            flags.update(filter(str.isupper, _ASSIGNED.findall(code)))  # a variable there may be a script's own
    return flags


def _handles_missing_import(source: Source, node: SgNode) -> bool:
    if node.kind() != "try_statement":
        return False
    tried = (statement.text()[:_CODE_CHARACTERS] for statement in statements_in(node.field("body")))
    return any(re.search(source.language.import_statement, code) for code in tried)


def _exclusion(source: Source, node: SgNode) -> int | None:
    """Such a comment ends the first line of what it excludes, or has the line above to itself."""
    if not node.is_named() or node.kind() in BLOCKS:
        return None
    line = line_of(node)
    if _EXCLUDED.search(source.lines[line - 1][-_CODE_CHARACTERS:]):
        return line
    above = source.lines[line - 2].strip() if line > 1 else ""
    return line - 1 if above.startswith(("//", "/*")) and _EXCLUDED.search(above[:_CODE_CHARACTERS]) else None


def _is_logic(source: Source, node: SgNode, tokens: list[str], *, in_function: bool) -> bool:
    inner, kind = expression_of(node), node.kind()
    if only_logs(node) or _needs_no_test(source, node):
        return False
    if _VARIABLE.search(kind) or kind == "export_statement" or inner.kind() == "assignment":
        return in_function and any(token in ("=", ":=") for token in tokens)
    if _DECLARATION.search(kind) or (kind == "expression_statement" and inner.kind() in ("string", "ellipsis")):
        return False
    return in_function or "call" in inner.kind() or _CONTROL_FLOW.match(kind) is not None


def _needs_no_test(source: Source, node: SgNode) -> bool:
    """An error after a statement that cannot be reached cannot be either."""
    is_error = node.kind().startswith(("raise", "throw"))
    before = node.prev() if is_error else None
    codes = [part.text()[:_CODE_CHARACTERS] for part in (node, before) if part]
    says_so = is_error and "unreachable" in codes[0].lower()
    return says_so or any(re.match(source.language.needs_no_test, code) for code in codes)


def only_logs(node: SgNode) -> bool:
    if node.kind() == "if_statement" and not node.field("alternative"):
        body = statements_in(node.field("consequence"))
        return bool(body) and all(map(only_logs, body))
    return bool(parts(node)) and _LOGGING.match(node.text()[:_CODE_CHARACTERS]) is not None
