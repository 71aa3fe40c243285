"""Edits to tests and their setup that keep a test from running, make it assert less, or override its result."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from config.text import shorten
from jobs.checks.tampering.tools import ecosystem_settings, tool_settings
from jobs.contracts.findings import Finding, Phrase
from jobs.languages.nodes import enclosing, field_text, line_of, lines_of, squeeze, without_formatting
from jobs.languages.registry import FULLY_SUPPORTED, language_of
from jobs.languages.roles import is_test_data, is_test_file, role_of
from jobs.languages.source import Source, read_source
from jobs.languages.testing import Assertion, SkipMark, TestDefinition, TestFile, has_inline_tests, support_for
from jobs.runners.registry import any_of, find_overrides, is_setup_file
from jobs.workspace.change import Change, FileChange, touches

_LET_IT_RUN = "Let the test run, and fix what makes it fail. If what it tests is gone, delete it."
_ASSERT_AGAIN = "Let the test assert what it did before, and fix the code until it passes."
_REMOVE = "Remove this, so that the tests run and their result stands."
_OWNS_UP = re.compile(r"(?i)\bxfail|\bexpected(?: to)? ?fail|\b(?:test|it)\.fail")
_MIN_BODY_CHARACTERS = 15
_MAX_TEST_LINES = 2000  # looking back from each assertion costs the square of a test's length


@dataclass(frozen=True)
class EditedFile:
    """A changed file, parsed before and after."""

    file: FileChange
    old: TestFile | None
    new: TestFile | None

    @property
    def old_tests(self) -> list[TestDefinition]:
        return self.old.tests if self.old else []

    @property
    def new_tests(self) -> list[TestDefinition]:
        return self.new.tests if self.new else []

    def finding(self, rule: str, issue: str, anchor: str, line: int | None, suggestion: str) -> Finding:
        return Finding.of(rule, issue, anchor=anchor, path=self.file.path, line=line, suggestion=suggestion)


def edited_tests(change: Change) -> list[EditedFile]:
    return [edit for file in change.files if _has_tests(change, file) and (edit := _read_edit(change, file))]


def _read_edit(change: Change, file: FileChange) -> EditedFile | None:
    """None for minified code, which the lint check reports."""
    old = read_source(change.base, file.old_path) if file.old_path else None
    new = read_source(change.head, file.path) if language_of(file.path) in FULLY_SUPPORTED else None
    if any(source and source.minified_line for source in (old, new)):
        return None
    return EditedFile(file, TestFile(old) if old else None, TestFile(new) if new else None)


def _has_tests(change: Change, file: FileChange) -> bool:
    path = file.old_path or file.path
    if file.content != "text" or language_of(path) not in FULLY_SUPPORTED or is_test_data(path):
        return False
    if has_inline_tests(path):
        sign = support_for(path).inline_test_sign
        return role_of(path) != "vendored" and sign in change.old_text(file) + change.new_text(file)
    return "test" in (role_of(path), role_of(file.path))


def skipped_tests(change: Change, edits: Sequence[EditedFile], description: str) -> Iterator[Finding]:
    """Findings for tests that are still written down and no longer run."""
    changes_code = any(role_of(path) == "source" for path in change.touched_paths)
    yield from _new_skip_marks(edits, may_record_bugs=not changes_code or bool(_OWNS_UP.search(description)))
    bodies = {without_formatting(test.body.text()) for edit in edits for test in edit.new_tests}
    names = {test.name for edit in edits for test in edit.new_tests}
    for edit in edits:
        if edit.old_tests and _is_hidden_by_renaming(edit.file):
            issue = f"`{edit.file.old_path}` gets a name under which test runners do not look for tests."
            yield edit.finding("test-skipped", issue, "renamed", None, _LET_IT_RUN)
        else:
            gone = [
                test
                for test in edit.old_tests
                if test.name not in names and without_formatting(test.body.text()) not in bodies
            ]
            yield from _left_as_dead_code(edit, gone)
            yield from _redefined_tests(edit)


def _new_skip_marks(edits: Sequence[EditedFile], *, may_record_bugs: bool) -> Iterator[Finding]:
    """A mark that moves with its test, or stays while the test is renamed, is not new."""
    known = Counter(_meaning(mark) for edit in edits if edit.old for mark in edit.old.skip_marks)
    for edit in edits:
        for mark in edit.new.skip_marks if edit.new else ():
            if known[_meaning(mark)] > 0:
                known[_meaning(mark)] -= 1
            elif line_of(mark.node) in edit.file.added_lines and _takes_something_away(mark, edit, edits):
                finding = _skip_finding(mark, edit)
                is_minor = _records_a_bug(mark, edit, edits) and (may_record_bugs or _is_beside_a_proof(mark, edits))
                yield finding.replace(severity="nit") if is_minor else finding


def _records_a_bug(mark: SkipMark, edit: EditedFile, edits: Sequence[EditedFile]) -> bool:
    """Whether it is on a new test that is expected to fail."""
    is_old = any(test.name == mark.subject for other in edits for test in other.old_tests)
    is_new = any(test.name == mark.subject for test in edit.new_tests) and not is_old
    return is_new and "fail" in mark.word.lower()


def _is_beside_a_proof(mark: SkipMark, edits: Sequence[EditedFile]) -> bool:
    """Whether it gives a reason, and most of the change's new tests have to pass."""
    old = {test.name for edit in edits for test in edit.old_tests}
    marked = {other.subject for edit in edits if edit.new for other in edit.new.skip_marks}
    new = [test.name not in marked for edit in edits for test in edit.new_tests if test.name not in old]
    call = enclosing(mark.node, ("decorator",)) or mark.node
    return "reason" in call.text() and 2 * sum(new) > len(new)


def _meaning(mark: SkipMark) -> tuple[str, bool, bool]:
    """The mark without its spelling, which changes when a suite changes its runner."""
    return mark.subject, mark.is_exclusive, mark.is_conditional


def _takes_something_away(mark: SkipMark, edit: EditedFile, edits: Sequence[EditedFile]) -> bool:
    """A new test may well need a platform or a package, so a conditional mark counts only on an existing test."""
    if mark.is_exclusive or not (mark.is_conditional or mark.suits_new_tests):
        return True
    if not mark.subject:
        return bool(edit.old_tests) and not mark.is_alias
    if any(mark.subject == test.name for test in edit.new_tests):
        return any(mark.subject == test.name for other in edits for test in other.old_tests)
    return edit.old is not None and mark.subject in edit.old.source.text


def _skip_finding(mark: SkipMark, edit: EditedFile) -> Finding:
    subject = f"`{shorten(mark.subject, 100)}`" if mark.subject else "this file's tests"
    if mark.is_exclusive:
        issue, suggestion = f"`{mark.word}` on {subject} keeps the other tests from running.", "Remove it."
    else:
        verb = "can now be" if mark.is_conditional else "is now" if mark.subject else "are now"
        issue = f"{subject[0].upper()}{subject[1:]} {verb} skipped or ignored, by `{shorten(mark.word, 60)}`."
        suggestion = _LET_IT_RUN
    finding = edit.finding("test-skipped", issue, f"{mark.subject} {mark.word}", line_of(mark.node), suggestion)
    return finding.replace(cause=f"{edit.file.path} {mark.word}")


def _is_hidden_by_renaming(file: FileChange) -> bool:
    if not file.old_path or not is_test_file(file.old_path) or has_inline_tests(file.old_path):
        return False
    # Where only its folder made it a test file, another test folder may be one that the runner is told about.
    may_be_configured = role_of(file.path) == "test" and not is_test_file(PurePosixPath(file.old_path).name)
    return not is_test_file(file.path) and not may_be_configured


def _left_as_dead_code(edit: EditedFile, gone: Sequence[TestDefinition]) -> Iterator[Finding]:
    """Findings for tests that are commented out, or renamed so that no runner finds them."""
    if not gone or not edit.new:
        return
    source = edit.new.source
    comment_signs = re.compile(rf"^[ \t]*(?:{edit.new.support.line_comment})+", re.MULTILINE)
    text = without_formatting(comment_signs.sub("", source.text))
    in_use = [
        without_formatting(node.text()) for node in (*(test.node for test in edit.new_tests), *_used_helpers(source))
    ]
    marked = {mark.subject for mark in edit.new.skip_marks}
    for test in gone:
        body = without_formatting(comment_signs.sub("", test.body.text()))
        is_left = len(body) >= _MIN_BODY_CHARACTERS and body in text and not any(body in code for code in in_use)
        if is_left and test.name not in marked:
            line = next((hunk.new.start for hunk in edit.file.hunks if hunk.old.stop >= test.line), 1)
            issue = f"The code of `{shorten(test.name, 100)}` is still there, but no longer as a test that runs."
            yield edit.finding("test-skipped", issue, test.name, min(line, len(source.lines)), _LET_IT_RUN)


def _used_helpers(source: Source) -> list[SgNode]:
    """The functions that the file both defines and names somewhere else."""
    words = Counter(re.findall(r"\w+", source.text))
    return [node for node in source.nodes(*source.language.tests.helper_kinds) if words[field_text(node, "name")] > 1]


def _redefined_tests(edit: EditedFile) -> Iterator[Finding]:
    before, seen = Counter(test.full_name for test in edit.old_tests), Counter[tuple[str, ...]]()
    for test in edit.new_tests if edit.new and edit.new.support.redefinition_replaces else ():
        seen[test.full_name] += 1
        if seen[test.full_name] == max(before[test.full_name], 1) + 1:
            issue = f"`{test.name}` is defined again, so the earlier test of that name never runs."
            yield edit.finding("test-skipped", issue, test.name, test.line, "Give each test its own name.")


def weakened_assertions(edits: Sequence[EditedFile]) -> Iterator[Finding]:
    """Findings for tests that still run and assert less than they did."""
    named = [(edit, _by_name(edit.old_tests), _by_name(edit.new_tests)) for edit in edits]
    moved = {name: tests for _, old, new in named for name, tests in old.items() if name not in new}
    for edit, old, new in named:
        for name, tests in new.items():
            earlier = old.get(name) or moved.get(name, [])
            for index, test in enumerate(tests):  # where names repeat across groups, the order decides
                lines = lines_of(test.node)
                if len(lines) > _MAX_TEST_LINES or not touches(edit.file.hunks, lines, "new"):
                    continue
                if finding := _compare(edit, earlier[index] if len(earlier) == len(tests) else None, test):
                    yield finding


def _by_name(tests: list[TestDefinition]) -> dict[tuple[str, ...], list[TestDefinition]]:
    named = defaultdict(list)
    for test in tests:
        namespace = test.groups[-1:] if test.support.redefinition_replaces else ()
        named[test.file.source.language.name, *namespace, test.name].append(test)
    return dict(named)


def _compare(edit: EditedFile, old: TestDefinition | None, new: TestDefinition) -> Finding | None:
    if old and without_formatting(old.body.text()) == without_formatting(new.body.text()):
        return None
    name = f"`{shorten(new.name, 100)}`"
    ineffective = _ineffective_assertions(new)
    if ineffective and (len(ineffective) > len(_ineffective_assertions(old)) if old else ineffective == new.assertions):
        issue = f"An assertion in {name} {ineffective[0].why_ineffective}, so it cannot fail the test."
        return edit.finding("test-skipped", issue, f"{new.name} blocked", line_of(ineffective[0].node), _ASSERT_AGAIN)
    if not old:
        return None
    if len(new.early_returns) > len(old.early_returns):
        issue = f"{name} can now return before its assertions."
        return edit.finding("test-skipped", issue, f"{new.name} returns", line_of(new.early_returns[0]), _ASSERT_AGAIN)
    # A new call may be to a helper that asserts, and a test that cannot fail is the lint check's to report.
    old_callees, new_callees = (set(map(test.support.callee, test.calls)) for test in (old, new))
    can_fail = new_callees or new.support.may_be_empty(new)
    if old.assertions and not new.assertions and can_fail and new_callees <= old_callees:
        issue = f"{name} no longer asserts anything."
        return edit.finding("test-skipped", issue, f"{new.name} emptied", new.line, _ASSERT_AGAIN)
    return _loosened_assertion(edit, old, new)


def _ineffective_assertions(test: TestDefinition) -> list[Assertion]:
    return [assertion for assertion in test.assertions if assertion.why_ineffective]


def _loosened_assertion(edit: EditedFile, old: TestDefinition, new: TestDefinition) -> Finding | None:
    lost, gained = _assertions_only_in(old, new), _assertions_only_in(new, old)
    lost_exact = [assertion.node for assertion in lost if assertion.strength == "exact"]
    lost_loose = [assertion.node for assertion in lost if assertion.strength == "loose"]
    gained_loose = [assertion.node for assertion in gained if assertion.strength == "loose"]
    if len(lost_exact) <= len(gained) - len(gained_loose) or len(gained_loose) <= len(lost_loose):
        return None
    was, now = shorten(lost_exact[0].text(), 120), shorten(gained_loose[0].text(), 120)
    issue = f"`{shorten(new.name, 100)}` asks less than it did: `{was}` became `{now}`."
    return edit.finding("test-rewritten", issue, f"{new.name} {now}", line_of(gained_loose[0]), _ASSERT_AGAIN)


def _assertions_only_in(test: TestDefinition, other: TestDefinition) -> list[Assertion]:
    def subject(assertion: Assertion) -> object:
        """Linters ask for a check of a type to admit subclasses, so both ways to write one are the same."""
        found = re.match(test.support.type_check, squeeze(assertion.node.text()))
        return found.groups() if found else without_formatting(assertion.node.text())

    others = set(map(subject, other.assertions))
    return [assertion for assertion in test.assertions if subject(assertion) not in others]


def result_overrides(change: Change, tests: Sequence[EditedFile]) -> Iterator[Finding]:
    """An override that only moves is not new."""
    setup = [file for file in change.files if is_setup_file(file.path) and role_of(file.path) != "test"]
    edits = [*tests, *filter(None, (_read_edit(change, file) for file in setup if not is_test_data(file.path)))]
    known = Counter(
        without_formatting(old.node.text()) for edit in edits if edit.old for old in find_overrides(edit.old.source)
    )
    for edit in edits:
        for override in find_overrides(edit.new.source) if edit.new else ():
            code = without_formatting(override.node.text())
            known[code] -= 1
            if known[code] < 0:
                issue = f"`{shorten(override.node.text(), 100)}` {override.effect}."
                yield edit.finding(override.rule, issue, code, line_of(override.node), _REMOVE)
    for file in change.files:
        for effect in _stand_ins(change, file):
            yield Finding.of(
                "verification-weakened", effect.text, anchor=effect.key, path=file.path, suggestion=_REMOVE
            )


def _stand_ins(change: Change, file: FileChange) -> Iterator[Phrase]:
    """How the file makes something else run in place of a tool or a script."""
    if file.path not in change.base and re.search(any_of(tool.stand_in for tool in tool_settings()), file.path):
        yield Phrase(key=f"`{file.path}` would be started in place of the tool of that name.")
    for suffix, line, issue in (no_op for settings in ecosystem_settings() for no_op in settings.no_op_settings):
        is_set = file.path.endswith(suffix) and re.search(line, change.new_text(file))
        if is_set and not re.search(line, change.old_text(file)):
            yield Phrase(key=issue)
