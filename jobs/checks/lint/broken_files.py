"""Conflict markers and syntax errors, in any text file that a change leaves behind."""

import re
from collections.abc import Iterator

from config.globs import matches
from config.policy import Policy
from config.text import shorten, split_lines
from jobs.contracts.findings import Finding
from jobs.formats.conflicts import conflict_markers
from jobs.formats.markdown import fenced_blocks
from jobs.formats.validity import ParseError, data_error, is_data_file
from jobs.languages.roles import is_fixture, is_template, role_of
from jobs.languages.source import Source, read_source
from jobs.languages.syntax_errors import new_syntax_error, text_lines
from jobs.workspace.change import Change, FileChange

_TEMPLATE_TAG = re.compile(r"\{%|<%|(?<![=$])\{\{[ #/-]*[\w.][^{}:]*\}\}")


def find_broken_files(change: Change, policy: Policy) -> Iterator[Finding]:
    """At most one finding a file."""
    for file in change.files:
        if file.content != "text" or file.status == "deleted" or not file.hunks or matches(file.path, policy.ignore):
            continue
        finding = _rejected_patch(change, file) or _conflict(change, file) or _syntax_error(change, file)
        if finding and policy.is_on(finding.rule):
            yield finding


def _rejected_patch(change: Change, file: FileChange) -> Finding | None:
    target = file.path.removesuffix(".rej")
    if target == file.path or file.old_path or target not in change.base or is_fixture(file.path):
        return None
    return Finding.of(
        "conflict-marker",
        f"This file holds the parts of a patch that could not be applied to `{shorten(target, 120)}`.",
        anchor="rejected",
        path=file.path,
        line=1,
        suggestion="Apply them by hand, and delete this file.",
    )


def _conflict(change: Change, file: FileChange) -> Finding | None:
    text = change.new_text(file)
    if not re.search(r"^(?:<{7}|>{7}|\|{7})", text, re.MULTILINE) or _is_sample_of_a_conflict(change, file):
        return None
    lines = split_lines(text)
    markers = sorted(file.added_lines.intersection(conflict_markers(lines)) - _quoted_lines(change, file))
    if not markers:
        return None
    return Finding.of(
        "conflict-marker",
        "A merge conflict's markers are left in the file.",
        anchor=lines[markers[0] - 1],
        path=file.path,
        line=markers[0],
        evidence="\n".join(shorten(line, 120) for line in lines[markers[0] - 1 : markers[:2][-1]][:12]),
        suggestion="Resolve the conflict, and delete the marker lines.",
    )


def _is_sample_of_a_conflict(change: Change, file: FileChange) -> bool:
    """Git puts no markers in a new file. In a test's data that had none, they come from a merge like any other."""
    is_data = is_fixture(file.path) or file.path.endswith((".snap", ".patch", ".diff", ".rej"))
    is_about_conflicts = re.search(r"(?i)conflict|merge", file.path) or conflict_markers(
        split_lines(change.old_text(file))
    )
    return is_data and (file.old_path is None or bool(is_about_conflicts))


def _quoted_lines(change: Change, file: FileChange) -> set[int]:
    """Those in the code blocks, strings and comments of a file that may show a conflict as an example."""
    is_on_the_subject = re.search(r"(?i)conflict|merge|marker|rebase", f"{file.path} {change.new_text(file)}")
    if not is_on_the_subject and file.old_path and role_of(file.path) != "test":
        return set()
    if role_of(file.path) == "docs":
        text = re.sub(
            r"(?m)^(?:-{4}|\.{4})$", "```" if file.path.endswith(".adoc") else r"\g<0>", change.new_text(file)
        )
        fences = fenced_blocks(text)
        return {fence.line + 1 + offset for fence in fences for offset in range(fence.text.count("\n") + 1)}
    source = _parsed(read_source(change.head, file.path))
    return text_lines(source) if source else set()


def _syntax_error(change: Change, file: FileChange) -> Finding | None:
    if is_fixture(file.path) or role_of(file.path) == "vendored":
        return None
    error = _data_error(change, file) if is_data_file(file.path) else _code_error(change, file)
    lines = split_lines(change.new_text(file)) if error else []
    if not error or not lines or (is_template(file.path) and file.old_path is None):
        return None
    line = min(error.line, len(lines))
    message = shorten(error.message, 160).rstrip(".")
    return Finding.of(
        "syntax-error",
        f"The file cannot be parsed: {message}." if error.is_certain else f"The file seems not to parse: {message}.",
        anchor=str(error.is_certain),
        severity=None if error.is_certain else "major",
        path=file.path,
        line=line,
        evidence=shorten(lines[line - 1], 240),
        suggestion="Fix the syntax. If it is a template or broken on purpose, add it to `ignore` in the policy.",
    )


def _data_error(change: Change, file: FileChange) -> ParseError | None:
    error = data_error(file.path, change.new_text(file))
    if error is None or (file.old_path and data_error(file.path, change.old_text(file))):
        return None
    return error if error.is_certain or file.old_path else None


def _code_error(change: Change, file: FileChange) -> ParseError | None:
    source = _parsed(read_source(change.head, file.path))
    if source is None or source.role == "generated":
        return None
    error = new_syntax_error(source, _parsed(read_source(change.base, file.old_path)) if file.old_path else None)
    is_template = error and _TEMPLATE_TAG.search("\n".join(source.lines[max(0, error.line - 2) : error.line + 1]))
    return None if is_template else error


def _parsed(source: Source | None) -> Source | None:
    return None if source is None or source.minified_line else source
