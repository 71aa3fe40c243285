"""Whether control can pass a statement."""

from ast_grep_py import SgNode

from jobs.languages.nodes import expression_of, parts, statements
from jobs.languages.registry import LANGUAGES

_JUMP_KINDS = frozenset(kind for language in LANGUAGES.values() for kind in language.jump_kinds)
_CLAUSES = ("else_clause", "elif_clause", "catch_clause", "except_clause")


def always_leaves(statement: SgNode) -> bool:
    """Whether every way through it ends in a jump. If unsure, no."""
    pending = [statement]
    for node in pending:
        if expression_of(node).kind() not in _JUMP_KINDS:
            if not (ways := _ways_through(expression_of(node))):
                return False
            pending += ways
    return True


def _ways_through(node: SgNode) -> list[SgNode]:
    kind = node.kind()
    if kind in ("if_statement", "if_expression"):
        alternatives, consequence = node.field_children("alternative"), node.field("consequence")
        is_complete = alternatives and alternatives[-1].kind() != "elif_clause"
        return [consequence, *alternatives] if consequence and is_complete else []
    if kind == "try_statement":
        return [child for child in parts(node) if child.kind() != "finally_clause"]
    if kind in _CLAUSES:
        return parts(node)[-1:]
    return statements(node)[-1:] if kind.endswith("block") else []
