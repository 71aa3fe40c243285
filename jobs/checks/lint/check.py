"""Runs the checklist on a change."""

from collections.abc import Iterator, Sequence

from config.policy import Policy
from jobs.checks.base import Check
from jobs.checks.lint import reading
from jobs.checks.lint.catalogue import syntax_rules
from jobs.checks.lint.novelty import Placed, newly_brought, plain, touches
from jobs.checks.lint.rule import Rule, Sighting
from jobs.checks.lint.rules import undeclared_dependency
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.languages.registry import FULLY_SUPPORTED, dialect_of, language_of
from jobs.languages.roles import is_marked_generated, role_of
from jobs.languages.source import has_grammar, read_source
from jobs.workspace.change import Change, FileChange

_NAMED_FILES = 5


def run_checklist(change: Change, policy: Policy, *, mentions: str, instructions: Sequence[Document]) -> CheckResult:
    """`mentions` is all the text that may declare a dependency. `instructions` must come from the trusted branch."""
    rules = [rule for rule in syntax_rules(policy, instructions) if policy.is_on(rule.id)]
    files = [file for file in change.files if reading.is_checked(file, policy)]
    present = [file for file in files if file.status != "deleted"]

    suspects: list[Placed] = []
    undecided = []
    for file in present:
        sightings, unread = _scan_head(change, file, rules)
        suspects += [(file, each) for each in sightings]
        undecided += [unread] if unread else []
    new = newly_brought(suspects, list(_scan_base(change, files, rules, suspects)))

    findings = [each.as_finding() for each in _confirmed(new, rules, change)]
    findings.sort(key=lambda finding: (finding.path or "", finding.line or 0))
    stages = [CheckResult(tuple(findings), tuple(undecided), (*_notes(present), *_new_and_unread(change)))]
    if policy.is_on(undeclared_dependency.RULE_ID):
        stages.append(undeclared_dependency.find_undeclared(change, policy, mentions))
    return CheckResult.join(stages)


def _scan_head(change: Change, file: FileChange, rules: Sequence[Rule]) -> tuple[list[Sighting], Undecided | None]:
    """The faults that the change may have brought to this file, and why it could not be read, if so."""
    if file.content != "text":
        return [], reading.unread_content(change, file)
    source = read_source(change.head, file.path)
    if source is None or is_marked_generated(change, file):
        return [], None
    if minified := reading.unread_minified(file, source):
        return [], minified if file.hunks else None
    # A new name can make a fault of lines that did not change, by taking them across a boundary.
    sightings = [
        each
        for rule in rules
        for each in rule.apply(source)
        if file.status == "renamed" or touches(file.hunks, each.hit.scope, "new")
    ]
    return sightings, reading.unread_syntax(file, source)


def _scan_base(
    change: Change, files: Sequence[FileChange], rules: Sequence[Rule], suspects: Sequence[Placed]
) -> Iterator[Placed]:
    """The faults of the base, in those files where a suspect may have been before."""
    suspected_rules = {each.rule for _, each in suspects}
    suspected_paths = {file.path for file, _ in suspects}
    suspected_lines = {plain(each.line_text) for _, each in suspects}
    for file in files if suspects else ():
        source = read_source(change.base, file.old_path, role_of(file.path)) if file.old_path else None
        if source is None or reading.unread_minified(file, source):
            continue
        removed = (plain(source.lines[number - 1]) for number in file.removed_lines)
        if file.path in suspected_paths or not suspected_lines.isdisjoint(removed):
            yield from ((file, each) for rule in rules if rule.id in suspected_rules for each in rule.apply(source))


def _confirmed(new: Sequence[Sighting], rules: Sequence[Rule], change: Change) -> Iterator[Sighting]:
    """Those that their rule stands by, and no more than one a rule and line."""
    for rule in rules:
        own = [each for each in new if each.rule == rule.id]
        standing = rule.confirm(own, change.head) if own and rule.confirm else own
        yield from {(each.path, each.hit.line): each for each in reversed(list(standing))}.values()


def _notes(files: Sequence[FileChange]) -> tuple[str, ...]:
    others = [file.path for file in files if language_of(file.path) not in FULLY_SUPPORTED]
    partly = _languages([path for path in others if has_grammar(path)])
    skipped = _languages([path for path in others if not has_grammar(path)])
    sentences = [
        *([f"For {partly} it looked only for TODO comments and empty catch blocks."] if partly else []),
        *([f"It has no parser for {skipped}."] if skipped else []),
    ]
    lead = "The full checklist covers TypeScript, JavaScript, Python, Go and Rust."
    return (" ".join([lead, *sentences]),) if sentences else ()


def _languages(paths: Sequence[str]) -> str:
    return ", ".join(sorted({dialect_of(path) or "" for path in paths}))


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
    inputs = context.inputs
    return run_checklist(
        context.change, context.policy, mentions=inputs.authors_words, instructions=inputs.instructions
    )


CHECK = Check("lint", _run)
