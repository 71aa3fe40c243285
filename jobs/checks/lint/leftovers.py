"""The rules about what is left over from writing code: TODO comments, debug output, dead code and unused exports."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from ast_grep_py import SgNode

from jobs.checks.lint.results import LintResult
from jobs.languages.lint import FINISH_THE_WORK, WORD, LintPatterns, Violation
from jobs.languages.nodes import always_leaves, field_text, line_of, next_statement, parent_kind
from jobs.languages.registry import language_of
from jobs.languages.source import Source, read_source
from jobs.workspace.snapshot import Snapshot

# A mark opens a line of a comment, or has a colon or an owner after it. "A todo list" and `XXX-XXXX` are prose.
_TODO_MARK = re.compile(
    r"(?:^[\s/*#!-]*|\s(?://|#) ?)(?:(TODO|FIXME|XXX)(?![\w-]|\.\w)|(?i:@(todo|fixme)\b|(todo|fixme) ?(?:[:(]|$)))"
    r"|\s(TODO|FIXME)[:(]"
)
_TODO_WORD = re.compile("todo|fixme|xxx", re.IGNORECASE)

_SHEBANG = re.compile(r"#!(?!\[)")
_COMMAND_LINE = re.compile(r"(?:^|[/_-])(?:cli|commands?)(?:/|\.\w+$)")
_MANY_PRINTS = 3

_SEQUENCES = ("block", "statement_block", "statement_list", "switch_case", "switch_default", "program", "module")
_ALTERNATIVES = ("else_clause", "catch_clause", "except_clause")
_NOT_MEANT_TO_RUN = ("yield", "from ", "import ")  # they make a generator, or inform a type checker or a bundler
_NEVER = ("false", "(false)", "False")

_CALLED_BY_NAME = re.compile(r"main|\w*handler")
_MAX_NAMES_TO_GREP = 20  # git grep reads every line once for each pattern


def find_todos(source: Source) -> Iterator[Violation]:
    for comment in source.comments:
        if not _TODO_WORD.search(text := comment.text()):
            continue
        for number, line in enumerate(text.split("\n"), line_of(comment)):
            if match := _TODO_MARK.search(line):
                mark = next(filter(None, match.groups())).upper()
                issue = f"A {mark} comment is left in."
                yield Violation(number, line, range(number, number + 1), issue, FINISH_THE_WORK)
    yield from source.language.lint.unfinished_code(source)


def find_debug_output(source: Source) -> Iterable[Violation]:
    """A breakpoint is wrong anywhere, but printing is the job of a script or a command line."""
    is_library = source.role == "source" and not _SHEBANG.match(source.text) and not _COMMAND_LINE.search(source.path)
    return source.language.lint.debug_output(source, is_library)


def confirm_debug_output(results: Sequence[LintResult], head: Snapshot) -> Iterator[LintResult]:
    """In a program, a printed error is a message, and a file with many prints is talking to its user."""

    @cache
    def messages_in(path: str) -> tuple[str, ...]:
        language = language_of(path)
        source = read_source(head, path) if language and language.syntax.ships_a_program(head, path) else None
        if source is None:
            return ()
        lint = source.language.lint
        count = sum(violation.code in lint.plain_prints for violation in find_debug_output(source))
        return lint.plain_prints if count >= _MANY_PRINTS else lint.error_prints

    return (result for result in results if result.violation.code not in messages_in(result.path))


def find_dead_code(source: Source) -> Iterator[Violation]:
    lint, suggestion = source.language.lint, "Remove it, or fix the logic that cuts it off."
    if not source.language.jump_kinds:
        return
    for jump in source.nodes(*source.language.jump_kinds):
        dead = _first_to_run(_cut_off_by(jump), lint)
        if dead and not _is_uncertain(jump, lint):
            code = dead.text().partition("\n")[0]
            yield Violation.at(dead, "This code can never run.", suggestion, scope=dead.parent(), code=code)
    for branch in source.nodes(lint.if_kind) if "alse" in source.text else ():
        condition, body = branch.field("condition"), field_text(branch, "consequence")
        if condition and condition.text() in _NEVER and not body.startswith(_NOT_MEANT_TO_RUN):
            yield Violation.at(condition, "This branch can never run.", suggestion)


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


def find_unused_exports(source: Source) -> Iterator[Violation]:
    exports = list(source.language.lint.exports_that_need_a_user(source))
    if not exports:
        return
    uses = Counter(WORD.findall(source.text))
    uses.subtract(WORD.findall("\n".join(comment.text() for comment in source.comments)))
    for export in exports:
        if uses[export.name] == 1 and not _CALLED_BY_NAME.fullmatch(export.name):
            suggestion = "Use it or remove it. If it is public API, test or document it."
            yield Violation.at(export.name_node, f"`{export.name}` is exported, but nothing uses it.", suggestion)


def confirm_unused_exports(results: Sequence[LintResult], head: Snapshot) -> Iterator[LintResult]:
    """Any other mention, even in a test or a manual, counts as a use: a missed nit costs less than a wrong one."""
    files_naming = _count_files_naming({result.violation.code for result in results}, head)
    unused = [result for result in results if files_naming[result.violation.code] <= 1]
    for language in filter(None, dict.fromkeys(language_of(result.path) for result in unused)):
        own = [result for result in unused if language_of(result.path) is language]
        public = set(language.lint.public_files(head, {result.path for result in own}))
        for result in own:
            if result.path not in public and not language.lint.is_public(head, result.path, result.line_text):
                yield result


def _count_files_naming(names: set[str], head: Snapshot) -> Counter[str]:
    texts: Iterable[tuple[str, str]]
    if len(names) <= _MAX_NAMES_TO_GREP:
        texts = ((match.path, match.text) for match in head.search(sorted(names)))
    else:
        texts = ((path, head.text(path) or "") for path in head.entries)
    pairs = {(path, name) for path, text in texts for name in names.intersection(WORD.findall(text))}
    return Counter(name for _, name in pairs)
