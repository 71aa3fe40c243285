"""Error paths that go on as if nothing had happened."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.checks.lint.rule import Hit, Rule
from jobs.languages.nodes import (
    FUNCTIONS,
    enclosing,
    expression_of,
    field_text,
    next_statement,
    parts,
    squeeze,
    statements,
)
from jobs.languages.source import Source

_ERROR_CLASS = re.compile(r"(?:[A-Z]\w*)?(?:Error|Exception)")
_JAVASCRIPT_ERROR_CHECK = re.compile(r"\((err|error|e)(?:!==?null)?\)")
_JAVASCRIPT_REPORT = re.compile(
    r"reject\(|(?:cb|callback|done|next)\((?:err(?:or)?\b|e\)|new\w*Error)"
    r"|(?:res|response|reply)\.(?:(?:status|code)\([45]\d\d\)\.(?:json|send|end)\(|sendStatus\([45])"
)
_GO_ERROR_CHECK = re.compile(r"(err|\w+Err)!=nil")
_GO_REPORT = re.compile(r"http\.(?:Error|NotFound)\(|\w+\.AbortWith\w+\(")
_LOG = re.compile(
    r"(?:[\w.]*\.)?(?:console|_?log|_?logger|logging|slog|fmt|traceback)\.(?![fF]atal|Panic|critical)\w+\(|print\(",
)
_WORD = re.compile(r"[\w$]+")
_FALLS_THROUGH = "This error branch does not return, so the code after it runs too."
_RETURN = "Return at the end of the branch, or put the rest in an `else`."


def _javascript(source: Source) -> Iterator[Hit]:
    for branch, steps, following in _open_branches(source):
        if _JAVASCRIPT_REPORT.match(squeeze(steps[-1].text())):
            yield _falls_through(branch)
        elif check := _JAVASCRIPT_ERROR_CHECK.fullmatch(squeeze(field_text(branch, "condition"))):
            callback = enclosing(branch, FUNCTIONS)
            first, *results = [each.text() for each in parts(callback and callback.field("parameters"))] or [""]
            names = [each.partition(":")[0] for each in results]
            if first.partition(":")[0] == check[1] and _only_logs(steps) and _uses(following, names):
                yield _falls_through(branch)
    for statement in source.nodes("expression_statement") if "Error" in source.text else ():
        made = statement.child(0)
        if made and made.kind() == "new_expression" and _ERROR_CLASS.fullmatch(field_text(made, "constructor")):
            yield Hit.at(made, "This error is made but never thrown.", "Put `throw` before it.")


def _go(source: Source) -> Iterator[Hit]:
    for branch, steps, following in _open_branches(source):
        if _GO_REPORT.match(steps[-1].text()):
            yield _falls_through(branch)
        elif _GO_ERROR_CHECK.fullmatch(squeeze(field_text(branch, "condition"))) and _only_logs(steps):
            assignment = None if branch.field("initializer") else branch.prev()
            results = [each.text() for each in parts(assignment and assignment.field("left"))[:-1]]
            if _uses(following, results):
                yield _falls_through(branch)
    for statement in source.nodes("expression_statement"):
        if statement.text().startswith(("fmt.Errorf(", "errors.New(", "errors.Wrap(", "errors.Wrapf(")):
            yield Hit.at(statement, "This error is made but never returned.", "Return it.")


def _python(source: Source) -> Iterator[Hit]:
    for statement in source.nodes("expression_statement"):
        made = statement.child(0)
        if made and made.kind() == "call" and _ERROR_CLASS.fullmatch(field_text(made, "function")):
            yield Hit.at(made, "This exception is made but never raised.", "Put `raise` before it.")
    for clause in source.nodes("except_clause"):
        attempt = clause.parent()
        if attempt and _only_logs(statements(parts(clause)[-1])) and (name := _left_unbound(attempt, source)):
            issue = f"This handler goes on to code that needs `{name}`, which the failure left unset."
            suggestion = f"Return or raise in the handler, or give `{name}` a value there."
            yield Hit.at(clause, issue, suggestion, scope=attempt, code=name)


def _left_unbound(attempt: SgNode, source: Source) -> str | None:
    """A name that first appears as a target in the `try`, and that the next statement reads."""
    following = next_statement(attempt)
    if following is None:
        return None
    start = attempt.range().start.index
    before = source.text[(enclosing(attempt, FUNCTIONS) or source.root).range().start.index : start]
    targets = (field_text(expression_of(each), "left") for each in statements(attempt.field("body")))
    unset = (name for name in targets if name.isidentifier() and name not in _WORD.findall(before))
    return next((name for name in unset if _uses(following, [name])), None)


def _rust(source: Source) -> Iterator[Hit]:
    for statement in source.nodes("expression_statement") if "Err(" in source.text else ():
        made = statement.child(0)
        if made and made.kind() == "call_expression" and field_text(made, "function") == "Err":
            yield Hit.at(made, "This error is made but never returned.", "Put `return` before it.")


def _open_branches(source: Source) -> Iterator[tuple[SgNode, list[SgNode], SgNode]]:
    """Each `if` with no `else` and with code after it: the `if`, its statements, and the statement that follows."""
    for branch in source.nodes("if_statement"):
        if branch.field("alternative") is None and (steps := statements(branch.field("consequence"))):
            following = next_statement(branch) if steps[-1].kind() == "expression_statement" else None
            if following and following.kind() != "else_clause" and not _is_end(following):
                yield branch, steps, following


def _is_end(statement: SgNode) -> bool:
    is_hoisted = statement.kind() == "function_declaration"
    return is_hoisted or statement.text().removesuffix(";") in ("return", "break", "return nil")


def _only_logs(steps: list[SgNode]) -> bool:
    return all(_LOG.match(each.text()) for each in steps)


def _uses(statement: SgNode, names: list[str]) -> bool:
    """Whether it reads one of them, other than to test it, set it or hand it back beside the error."""
    if statement.kind().startswith(("if_", "try_")) or field_text(expression_of(statement), "left") in names:
        return False
    words = set(_WORD.findall(statement.text())) - {"_"}
    return not words.isdisjoint(names) and words.isdisjoint(("err", "error"))


def _falls_through(branch: SgNode) -> Hit:
    return Hit.at(branch, _FALLS_THROUGH, _RETURN, scope=branch.parent(), code=field_text(branch, "condition"))


# Tests make errors for their own sake, and go on after a failure to report the next one.
RULE = Rule(
    "missing-error-return",
    {"javascript": _javascript, "python": _python, "go": _go, "rust": _rust},
    roles=("source", "script"),
)
