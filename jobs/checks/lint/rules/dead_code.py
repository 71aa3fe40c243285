"""Statements that can never run."""

from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.checks.lint.rule import Rule
from jobs.languages.flow import always_leaves
from jobs.languages.lint import LintPatterns, Violation
from jobs.languages.nodes import field_text, next_statement, parent_kind
from jobs.languages.source import Source

_SEQUENCES = ("block", "statement_block", "statement_list", "switch_case", "switch_default", "program", "module")
_ALTERNATIVES = ("else_clause", "catch_clause", "except_clause")
_NOT_MEANT_TO_RUN = ("yield", "from ", "import ")  # they make a generator, or inform a type checker or a bundler
_NEVER = ("false", "(false)", "False")
_SUGGESTION = "Remove it, or fix the logic that cuts it off."


def _find(source: Source) -> Iterator[Violation]:
    lint = source.language.lint
    if not source.language.jump_kinds:
        return
    for jump in source.nodes(*source.language.jump_kinds):
        dead = _first_to_run(_cut_off_by(jump), lint)
        if dead and not _is_uncertain(jump, lint):
            code = dead.text().partition("\n")[0]
            yield Violation.at(dead, "This code can never run.", _SUGGESTION, scope=dead.parent(), code=code)
    if "alse" in source.text:
        for branch in source.nodes(lint.if_kind):
            condition = branch.field("condition")
            if (
                condition
                and condition.text() in _NEVER
                and not field_text(branch, "consequence").startswith(_NOT_MEANT_TO_RUN)
            ):
                yield Violation.at(condition, "This branch can never run.", _SUGGESTION)


def _cut_off_by(jump: SgNode) -> SgNode | None:
    """The first statement that the jump, or an `if` or `try` that it completes, keeps from running."""
    parent = jump.parent()
    statement: SgNode | None = parent if parent and parent.kind() == "expression_statement" else jump
    while statement:
        following = next_statement(statement)
        if following and parent_kind(statement) in _SEQUENCES:
            return following
        statement = _completed_by(statement)
    return None


def _completed_by(last: SgNode) -> SgNode | None:
    """The `if` or `try` whose last branch this ends, if every branch of it leaves."""
    parent = last.parent()
    inner = last
    while parent and parent.kind() in ("block", "statement_block", "statement_list"):
        inner = parent
        parent = parent.parent()
    if parent and parent.kind() in _ALTERNATIVES and next_statement(parent) is None:
        parent = parent.parent()
    elif parent is None or parent.field("alternative") != inner:
        return None
    if parent is None or not always_leaves(parent):
        return None
    return parent.parent() if parent_kind(parent) == "expression_statement" else parent


def _first_to_run(statement: SgNode | None, lint: LintPatterns) -> SgNode | None:
    while statement and (statement.kind() == "ERROR" or lint.needs_no_running(statement)):
        statement = next_statement(statement)
    # A label can be reached by `goto`.
    return None if statement is None or statement.kind() == "labeled_statement" else statement


def _is_uncertain(jump: SgNode, lint: LintPatterns) -> bool:
    """Around a parse error, the order of statements is a guess."""
    statement = next(node for node in (jump, *jump.ancestors()) if parent_kind(node) in (*_SEQUENCES, ""))
    return lint.may_be_compiled_out(statement) or (statement.parent() or statement).find(kind="ERROR") is not None


RULE = Rule("dead-code", _find)
