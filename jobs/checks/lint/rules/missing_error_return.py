"""Error paths that go on as if nothing had happened."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.checks.lint.rule import Rule
from jobs.languages.lint import WORD, Violation
from jobs.languages.nodes import expression_of, field_text, next_statement, parts, squeeze, statements
from jobs.languages.source import Source

_LOG = re.compile(
    r"(?:[\w.]*\.)?(?:console|_?log|_?logger|logging|slog|fmt|traceback)\.(?![fF]atal|Panic|critical)\w+\(|print\(",
)


def _find(source: Source) -> Iterator[Violation]:
    yield from _branches_that_fall_through(source)
    yield from source.language.lint.unraised_errors(source)
    yield from _handlers_that_fall_through(source)


def _branches_that_fall_through(source: Source) -> Iterator[Violation]:
    lint = source.language.lint
    if lint.error_report is None:
        return
    for branch, steps, following in _open_branches(source):
        is_reported = lint.error_report.match(squeeze(steps[-1].text()))
        if is_reported or (_only_logs(steps) and _uses(following, lint.results_unset_in(branch))):
            issue = "This error branch does not return, so the code after it runs too."
            suggestion = "Return at the end of the branch, or put the rest in an `else`."
            yield Violation.at(branch, issue, suggestion, scope=branch.parent(), code=field_text(branch, "condition"))


def _handlers_that_fall_through(source: Source) -> Iterator[Violation]:
    for handler, unset in source.language.lint.names_unset_by_handlers(source):
        attempt = handler.ancestors()[0]
        following = next_statement(attempt) if _only_logs(statements(parts(handler)[-1])) else None
        if following and (name := next((name for name in unset if _uses(following, [name])), None)):
            issue = f"This handler goes on to code that needs `{name}`, which the failure left unset."
            suggestion = f"Return or raise in the handler, or give `{name}` a value there."
            yield Violation.at(handler, issue, suggestion, scope=attempt, code=name)


def _open_branches(source: Source) -> Iterator[tuple[SgNode, list[SgNode], SgNode]]:
    """Each `if` with no `else` and with code after it: the `if`, its statements, and the statement that follows."""
    for branch in source.nodes(source.language.lint.if_kind):
        if branch.field("alternative") is None and (steps := statements(branch.field("consequence"))):
            following = next_statement(branch) if steps[-1].kind() == "expression_statement" else None
            if following and following.kind() != "else_clause" and not _is_end(following):
                yield branch, steps, following


def _is_end(statement: SgNode) -> bool:
    is_hoisted = statement.kind() == "function_declaration"
    return is_hoisted or statement.text().removesuffix(";") in ("return", "break", "return nil")


def _only_logs(steps: list[SgNode]) -> bool:
    return all(_LOG.match(step.text()) for step in steps)


def _uses(statement: SgNode, names: list[str]) -> bool:
    """Whether it reads one of them, other than to test it, set it or hand it back beside the error."""
    if statement.kind().startswith(("if_", "try_")) or field_text(expression_of(statement), "left") in names:
        return False
    words = set(WORD.findall(statement.text())) - {"_"}
    return not words.isdisjoint(names) and words.isdisjoint(("err", "error"))


# Tests make errors for their own sake, and go on after a failure to report the next one.
RULE = Rule("missing-error-return", _find, roles=("source", "script"))
