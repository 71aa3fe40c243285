"""Runs the checklist on a change."""

from collections.abc import Iterator, Sequence
from functools import partial

from config.policy import Policy
from jobs.checks.base import Check
from jobs.checks.lint import leftovers, lost_errors, undeclared_dependency
from jobs.checks.lint.files import is_checked, unread_content, unread_minified, unread_syntax
from jobs.checks.lint.import_boundary import find_forbidden_imports, import_rules
from jobs.checks.lint.results import FileResults, LintResult, Rule, new_results
from jobs.checks.lint.vacuous_test import find_vacuous_tests
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.languages.nodes import without_formatting
from jobs.languages.registry import FULLY_SUPPORTED, dialect_of, language_of
from jobs.languages.roles import Role, is_marked_generated, role_of
from jobs.languages.source import ImportGraph, has_grammar, read_source
from jobs.workspace.change import Change, FileChange
from jobs.workspace.hunks import touches

_NAMED_FILES = 5


def syntax_rules(policy: Policy, instructions: Sequence[Document]) -> list[Rule]:
    """Every rule that works on syntax trees, for one review: some remember what they have read of its commits."""
    imports = ImportGraph()
    # Tests pass wrong types and make errors on purpose, and go on after a failure to report the next one.
    not_tests: tuple[Role, ...] = ("source", "script")
    return [
        Rule("type-weakening", lambda source: source.language.lint.weak_types(source), not_tests),
        Rule("swallowed-error", lost_errors.find_swallowed_errors),
        Rule("debug-output", leftovers.find_debug_output, confirm=leftovers.confirm_debug_output),
        Rule("todo", leftovers.find_todos),
        Rule("vacuous-test", find_vacuous_tests),
        Rule("missing-await", lost_errors.MissingAwait(imports).find),
        Rule("missing-error-return", lost_errors.find_missing_returns, not_tests),
        Rule("dead-code", leftovers.find_dead_code),
        Rule("unused-export", leftovers.find_unused_exports, ("source",), confirm=leftovers.confirm_unused_exports),
        Rule("import-boundary", partial(find_forbidden_imports, import_rules(policy, instructions), imports)),
    ]


def run_checklist(change: Change, policy: Policy, *, mentions: str, instructions: Sequence[Document]) -> CheckResult:
    """`mentions` is all the text that may declare a dependency. `instructions` must come from the trusted branch."""
    rules = [rule for rule in syntax_rules(policy, instructions) if policy.is_on(rule.id)]
    files = [file for file in change.files if is_checked(file, policy)]
    present = [file for file in files if file.status != "deleted"]

    on_head: list[tuple[FileChange, LintResult]] = []
    undecided = []
    for file in present:
        results, unread = _scan_head(change, file, rules)
        on_head += [(file, result) for result in results]
        undecided += [unread] if unread else []
    new = new_results(on_head, list(_scan_base(change, files, rules, on_head)))

    findings = [result.as_finding() for result in _confirmed(new, rules, change)]
    findings.sort(key=lambda finding: (finding.path or "", finding.line or 0))
    checked = [CheckResult(tuple(findings), tuple(undecided), (*_notes(present), *_new_and_unread(change)))]
    if policy.is_on(undeclared_dependency.RULE_ID):
        checked.append(undeclared_dependency.find_undeclared(change, policy, mentions))
    return CheckResult.join(checked)


def _scan_head(change: Change, file: FileChange, rules: Sequence[Rule]) -> tuple[list[LintResult], Undecided | None]:
    """The violations that the change may have added to this file, and why it could not be read, if so."""
    if file.content != "text":
        return [], unread_content(change, file)
    source = read_source(change.head, file.path)
    if source is None or is_marked_generated(change, file):
        return [], None
    if line := source.minified_line:
        return [], unread_minified(file, line) if file.hunks else None
    # A rename can take unchanged lines across an import boundary.
    results = [
        result
        for rule in rules
        for result in rule.apply(source)
        if file.status == "renamed" or touches(file.hunks, result.violation.scope, "new")
    ]
    return results, unread_syntax(file, source)


def _scan_base(
    change: Change, files: Sequence[FileChange], rules: Sequence[Rule], on_head: FileResults
) -> Iterator[tuple[FileChange, LintResult]]:
    """The violations on the base, in those files where one on the head may have been before."""
    rule_ids = {result.rule for _, result in on_head}
    paths = {file.path for file, _ in on_head}
    lines = {without_formatting(result.line_text) for _, result in on_head}
    for file in files if on_head else ():
        source = read_source(change.base, file.old_path, role_of(file.path)) if file.old_path else None
        if source is None or source.minified_line:
            continue
        removed = (without_formatting(source.lines[number - 1]) for number in file.removed_lines)
        if file.path in paths or not lines.isdisjoint(removed):
            yield from ((file, result) for rule in rules if rule.id in rule_ids for result in rule.apply(source))


def _confirmed(new: Sequence[LintResult], rules: Sequence[Rule], change: Change) -> Iterator[LintResult]:
    """Those that their rule confirms, and no more than one for each rule and line."""
    for rule in rules:
        own = [result for result in new if result.rule == rule.id]
        confirmed = list(rule.confirm(own, change.head))
        yield from {(result.path, result.violation.line): result for result in reversed(confirmed)}.values()


def _notes(files: Sequence[FileChange]) -> tuple[str, ...]:
    others = [file.path for file in files if language_of(file.path) not in FULLY_SUPPORTED]
    if not others:
        return ()
    *titles, last = (title for language in FULLY_SUPPORTED for title in language.titles)
    note = f"The full checklist covers {', '.join(titles)} and {last}."
    if partly := sorted({dialect_of(path) or "" for path in others if has_grammar(path)}):
        note += f" For {', '.join(partly)} it looked only for TODO comments and empty catch blocks."
    if skipped := sorted({dialect_of(path) or "" for path in others if not has_grammar(path)}):
        note += f" It has no parser for {', '.join(skipped)}."
    return (note,)


def _new_and_unread(change: Change) -> tuple[str, ...]:
    """Anyone can give a new file a mark or a folder that keeps it from being read, so the reader is told."""
    paths = [
        f"`{file.path}`"
        for file in change.files
        if file.status == "added"
        and language_of(file.path)
        and (role_of(file.path) in ("generated", "vendored") or is_marked_generated(change, file))
    ]
    named = ", ".join(paths[:_NAMED_FILES]) + (" and others" if len(paths) > _NAMED_FILES else "")
    return (f"New code that passes for generated or vendored was not read: {named}.",) if paths else ()


def _run(context: ReviewContext) -> CheckResult:
    mentions, instructions = context.inputs.authors_words, context.inputs.instructions
    return run_checklist(context.change, context.policy, mentions=mentions, instructions=instructions)


CHECK = Check("lint", _run)
