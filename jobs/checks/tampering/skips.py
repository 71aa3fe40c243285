"""Tests that are still written down, and no longer run."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ast_grep_py import SgNode

from config.text import shorten
from jobs.checks.tampering.edits import Edit
from jobs.checks.tampering.marks import Mark, find_marks
from jobs.contracts.findings import Finding
from jobs.languages.nodes import enclosing, field_text, line_of, without_formatting
from jobs.languages.source import Source
from jobs.languages.testcases import TestCase

LET_IT_RUN = "Let the test run, and mend what makes it fail. If what it tests is gone, delete it."

_COLLECTED = re.compile(
    r"(?:^|/)(?:test[^/]*\.py|[^/]*_test\.(?:py|go)|[^/]*[._-](?:test|spec)\.[cm]?[jt]sx?)$|(?:^|/)__tests__/"
)
_RUN_BY_FOLDER = re.compile(r"(?:^|/)test/.*\.[cm]?[jt]s$")
_COMMENT_SIGNS = re.compile(r"^[ \t]*(?:#(?!\[)|//)+", re.M)
_DEFINITIONS = {
    "python": ("function_definition",),
    "javascript": ("function_declaration", "variable_declarator"),
    "go": ("function_declaration",),
    "rust": ("function_item",),
}
_SHORTEST_BODY = 15


def skipped_tests(edits: Sequence[Edit]) -> Iterator[Finding]:
    yield from _new_marks(edits)
    running = Counter(without_formatting(test.body.text()) for edit in edits for test in edit.new_tests)
    names = {test.name for edit in edits for test in edit.new_tests}
    for edit in edits:
        if _is_renamed_out_of_sight(edit):
            issue = f"`{edit.file.old_path}` gets a name under which test runners do not look for tests."
            yield edit.finding("test-skipped", issue, "renamed", None, LET_IT_RUN)
        elif edit.new:
            gone = [
                it for it in edit.old_tests if it.name not in names and not running[without_formatting(it.body.text())]
            ]
            yield from _unhooked(edit, gone)
            yield from _shadowed(edit)


def _new_marks(edits: Sequence[Edit]) -> Iterator[Finding]:
    """A mark that moves with its test, or stays while the test is renamed, is not new."""
    old = [(edit, mark) for edit in edits if edit.old for mark in find_marks(edit.old)]
    known = Counter((mark.subject, _kind(mark)) for _, mark in old)
    for edit in edits:
        for mark in find_marks(edit.new) if edit.new else ():
            if known[mark.subject, _kind(mark)] > 0:
                known[mark.subject, _kind(mark)] -= 1
            elif line_of(mark.node) in edit.file.added_lines and _takes_something_away(mark, edit, edits):
                yield _mark_finding(mark, edit)


def _kind(mark: Mark) -> tuple[bool, bool]:
    """One spelling may replace another, as when a suite changes its runner."""
    return mark.is_exclusive, mark.is_conditional


def _takes_something_away(mark: Mark, edit: Edit, edits: Sequence[Edit]) -> bool:
    """A new test may well need a platform or a package, and a `todo` with no body was never a test."""
    if mark.is_exclusive or not (mark.is_conditional or re.search(r"todo|should_panic", mark.word)):
        return True
    if not mark.subject:
        # A mark that is only given a name is reported where that name is used.
        holder = enclosing(mark.node, ("assignment",)) if mark.node.kind() == "attribute" else None
        return bool(edit.old_tests) and (holder is None or field_text(holder, "left") == "pytestmark")
    if any(mark.subject == test.name for test in edit.new_tests):
        return any(mark.subject == test.name for each in edits for test in each.old_tests)
    return edit.old is not None and mark.subject in edit.old.text


def _mark_finding(mark: Mark, edit: Edit) -> Finding:
    subject = f"`{shorten(mark.subject, 100)}`" if mark.subject else "this file's tests"
    if mark.is_exclusive:
        issue, suggestion = f"`{mark.word}` on {subject} keeps the other tests from running.", "Remove it."
    else:
        issue, suggestion = f"With the new `{shorten(mark.word, 60)}`, {subject} can stop counting.", LET_IT_RUN
    return edit.finding("test-skipped", issue, f"{mark.subject} {mark.word}", line_of(mark.node), suggestion)


def _is_renamed_out_of_sight(edit: Edit) -> bool:
    old, new = edit.file.old_path or "", edit.file.path
    return bool(_COLLECTED.search(old) and edit.old_tests) and not (
        _COLLECTED.search(new) or _RUN_BY_FOLDER.search(new)
    )


def _unhooked(edit: Edit, gone: Sequence[TestCase]) -> Iterator[Finding]:
    """Renamed so that no runner finds it, or commented out."""
    if not gone or not edit.new:
        return
    text = without_formatting(_COMMENT_SIGNS.sub("", edit.new.text))
    in_use = [
        without_formatting(each.text()) for each in (*(test.node for test in edit.new_tests), *_helpers(edit.new))
    ]
    marked = {mark.subject for mark in find_marks(edit.new)}
    for test in gone:
        body = without_formatting(_COMMENT_SIGNS.sub("", test.body.text()))
        is_left = len(body) >= _SHORTEST_BODY and body in text and not any(body in each for each in in_use)
        if is_left and test.name not in marked:
            line = next((hunk.new.start for hunk in edit.file.hunks if hunk.old.stop >= line_of(test.node)), 1)
            issue = f"The code of `{shorten(test.name, 100)}` is still there, but no longer as a test that runs."
            yield edit.finding("test-skipped", issue, test.name, min(line, len(edit.new.lines)), LET_IT_RUN)


def _helpers(source: Source) -> list[SgNode]:
    """The functions that the file both defines and names somewhere else."""
    words = Counter(re.findall(r"\w+", source.text))
    return [each for each in source.nodes(*_DEFINITIONS[source.language.name]) if words[field_text(each, "name")] > 1]


def _shadowed(edit: Edit) -> Iterator[Finding]:
    if not edit.new or edit.new.language.name != "python":
        return
    before, seen = Counter((it.group, it.name) for it in edit.old_tests), Counter[tuple[str, str]]()
    for test in edit.new_tests:
        seen[test.group, test.name] += 1
        if seen[test.group, test.name] == max(before[test.group, test.name], 1) + 1:
            issue = f"`{test.name}` is defined again, so the earlier test of that name never runs."
            yield edit.finding("test-skipped", issue, test.name, line_of(test.node), "Give each test its own name.")
