"""The test code that a change edits, parsed on both sides."""

from dataclasses import dataclass
from functools import cached_property

from jobs.contracts.findings import Finding
from jobs.languages.registry import FULLY_SUPPORTED, dialect_of, language_of
from jobs.languages.roles import is_test_data, role_of
from jobs.languages.source import Source, read_source
from jobs.languages.testcases import TestCase, find_tests
from jobs.workspace.change import Change, FileChange


@dataclass(frozen=True)
class Edit:
    file: FileChange
    old: Source | None
    new: Source | None

    @cached_property
    def old_tests(self) -> list[TestCase]:
        return find_tests(self.old) if self.old else []

    @cached_property
    def new_tests(self) -> list[TestCase]:
        return find_tests(self.new) if self.new else []

    def finding(self, rule: str, issue: str, anchor: str, line: int | None, suggestion: str) -> Finding:
        return Finding.of(rule, issue, anchor=anchor, path=self.file.path, line=line, suggestion=suggestion)


def edited_tests(change: Change) -> list[Edit]:
    return [edit for file in change.files if _holds_tests(change, file) and (edit := read_edit(change, file))]


def read_edit(change: Change, file: FileChange) -> Edit | None:
    """None for what is too dense to search, which the checklist reports."""
    old = read_source(change.base, file.old_path) if file.old_path else None
    new = read_source(change.head, file.path) if language_of(file.path) in FULLY_SUPPORTED else None
    return None if any(each and each.minified_line for each in (old, new)) else Edit(file, old, new)


def _holds_tests(change: Change, file: FileChange) -> bool:
    path = file.old_path or file.path
    if file.content != "text" or language_of(path) not in FULLY_SUPPORTED or is_test_data(path):
        return False
    if dialect_of(path) == "rust":
        return role_of(path) != "vendored" and "test]" in change.old_text(file) + change.new_text(file)
    return "test" in (role_of(path), role_of(file.path))
