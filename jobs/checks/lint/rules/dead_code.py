"""Statements that can never run."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.checks.lint.rule import Hit, Rule
from jobs.languages.flow import always_leaves
from jobs.languages.nodes import expression_of, field_text, next_statement, parent_kind, parts
from jobs.languages.source import Source

_SEQUENCES = ("block", "statement_block", "statement_list", "switch_case", "switch_default", "program", "module")
_ALTERNATIVES = ("else_clause", "catch_clause", "except_clause")
# Declarations are hoisted, and a bare `yield` makes a Python function a generator.
_NEEDS_NO_RUNNING = re.compile(
    r"\w*(?:function|interface|type_alias)_\w*(?:declaration|signature)|\w+_item|yield|ERROR"
)
_NEVER = ("false", "(false)", "False")
_SUGGESTION = "Remove it, or mend the logic that cuts it off."


def _find(source: Source) -> Iterator[Hit]:
    for jump in source.nodes(*source.language.jump_kinds):
        dead = _cut_off_by(jump)
        if dead and not _is_misread(jump):
            code = dead.text().partition("\n")[0]
            yield Hit.at(dead, "This code can never run.", _SUGGESTION, scope=dead.parent(), code=code)
    if "alse" in source.text:
        for branch in source.nodes("if_expression" if source.language.name == "rust" else "if_statement"):
            condition = branch.field("condition")
            if condition and condition.text() in _NEVER and not _only_yields(branch):
                yield Hit.at(condition, "This branch can never run.", _SUGGESTION)


def _cut_off_by(jump: SgNode) -> SgNode | None:
    """The first statement that the jump, or an `if` or `try` that it completes, keeps from running."""
    parent = jump.parent()
    statement: SgNode | None = parent if parent and parent.kind() == "expression_statement" else jump
    while statement:
        following = next_statement(statement)
        if following and parent_kind(statement) in _SEQUENCES:
            return _first_to_run(following)
        statement = _completed_by(statement)
    return None


def _completed_by(last: SgNode) -> SgNode | None:
    """The `if` or `try` whose last branch this ends, if every branch of it leaves."""
    holder = last.parent()
    inner = last
    while holder and holder.kind() in ("block", "statement_block", "statement_list"):
        inner = holder
        holder = holder.parent()
    if holder and holder.kind() in _ALTERNATIVES and next_statement(holder) is None:
        holder = holder.parent()
    elif holder is None or holder.field("alternative") != inner:
        return None
    if holder is None or not always_leaves(holder):
        return None
    return holder.parent() if parent_kind(holder) == "expression_statement" else holder


def _first_to_run(statement: SgNode | None) -> SgNode | None:
    while statement and _needs_no_running(statement):
        statement = next_statement(statement)
    # Go reaches a label by `goto`.
    return None if statement is None or statement.kind() == "labeled_statement" else statement


def _needs_no_running(statement: SgNode) -> bool:
    if statement.kind() == "variable_declaration":
        return not any(each.field("value") for each in parts(statement))
    return _NEEDS_NO_RUNNING.fullmatch(expression_of(statement).kind()) is not None


def _is_misread(jump: SgNode) -> bool:
    """A Rust attribute can compile the jump out, and around a parse error the order of statements is a guess."""
    statement = next(each for each in (jump, *jump.ancestors()) if parent_kind(each) in (*_SEQUENCES, ""))
    above, block = statement.prev(), statement.parent() or statement
    return (above is not None and above.kind() == "attribute_item") or block.find(kind="ERROR") is not None


def _only_yields(branch: SgNode) -> bool:
    return field_text(branch, "consequence").startswith(("yield", "from ", "import "))


RULE = Rule("dead-code", dict.fromkeys(("javascript", "python", "go", "rust"), _find))
