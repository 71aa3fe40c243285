"""Whether control can pass a statement."""

from ast_grep_py import SgNode

from jobs.languages.nodes import expression_of, parts, statements

JUMPS = {
    "javascript": ("return_statement", "throw_statement", "break_statement", "continue_statement"),
    "python": ("return_statement", "raise_statement", "break_statement", "continue_statement"),
    "go": ("return_statement", "goto_statement", "break_statement", "continue_statement"),
    "rust": ("return_expression", "break_expression", "continue_expression"),
}
_JUMP_KINDS = frozenset(kind for kinds in JUMPS.values() for kind in kinds)
_CLAUSES = ("else_clause", "elif_clause", "catch_clause", "except_clause")


def always_leaves(statement: SgNode) -> bool:
    """Whether every way through it ends in a jump. In doubt, no."""
    pending = [statement]
    for each in pending:
        if expression_of(each).kind() not in _JUMP_KINDS:
            if not (ways := _ways_through(expression_of(each))):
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
        return [each for each in parts(node) if each.kind() != "finally_clause"]
    if kind in _CLAUSES:
        return parts(node)[-1:]
    return statements(node)[-1:] if kind.endswith("block") else []
