"""Tests that still run, and ask less than they did."""

from collections.abc import Iterator, Sequence

from config.text import shorten
from jobs.checks.tampering.assertions import Assertion, assertions_in, callee, calls_in, early_returns
from jobs.checks.tampering.edits import Edit
from jobs.contracts.findings import Finding
from jobs.languages.nodes import line_of, lines_of, without_formatting
from jobs.languages.source import Source
from jobs.languages.testcases import TestCase
from jobs.workspace.hunks import touches

_ASSERT_AGAIN = "Let the test assert what it did before, and mend the code until it passes."
_MAX_TEST_LINES = 2000  # looking back from each assertion costs the square of a test's length


def hollowed_tests(edits: Sequence[Edit]) -> Iterator[Finding]:
    named = [(edit, _by_name(edit.old, edit.old_tests), _by_name(edit.new, edit.new_tests)) for edit in edits]
    moved = {name: tests for _, old, new in named for name, tests in old.items() if name not in new}
    for edit, old, new in named:
        for name, tests in new.items():
            # Where names repeat, as they do across `describe` blocks, the order decides.
            earlier = old.get(name) or moved.get(name, [])
            for index, test in enumerate(tests):
                lines = lines_of(test.node)
                if len(lines) > _MAX_TEST_LINES or not touches(edit.file.hunks, lines, "new"):
                    continue
                if finding := _compare(edit, earlier[index] if len(earlier) == len(tests) else None, test, name[0]):
                    yield finding


def _by_name(source: Source | None, tests: list[TestCase]) -> dict[tuple[str, str, str], list[TestCase]]:
    """By language, group and name."""
    named: dict[tuple[str, str, str], list[TestCase]] = {}
    for test in tests:
        named.setdefault((source.language.name if source else "", test.group, test.name), []).append(test)
    return named


def _compare(edit: Edit, old: TestCase | None, new: TestCase, language: str) -> Finding | None:
    if old and without_formatting(old.body.text()) == without_formatting(new.body.text()):
        return None
    name = f"`{shorten(new.name, 100)}`"
    before, after = assertions_in(old, language) if old else [], assertions_in(new, language)
    blocked = [each for each in after if each.obstacle]
    if len(blocked) > sum(bool(each.obstacle) for each in before) and (old or len(blocked) == len(after)):
        issue = f"An assertion in {name} {blocked[0].obstacle}, so it cannot fail the test."
        return edit.finding("test-skipped", issue, f"{new.name} blocked", line_of(blocked[0].node), _ASSERT_AGAIN)
    if not old:
        return None
    exits = early_returns(new, language, after)
    if len(exits) > len(early_returns(old, language, before)):
        issue = f"{name} can now return before its assertions."
        return edit.finding("test-skipped", issue, f"{new.name} returns", line_of(exits[0]), _ASSERT_AGAIN)
    # A new call may be to a helper that asserts, and a test that calls nothing is the checklist's to report.
    calls = set(map(callee, calls_in(new, language)))
    if before and not after and calls and calls <= set(map(callee, calls_in(old, language))):
        issue = f"{name} no longer asserts anything."
        return edit.finding("test-skipped", issue, f"{new.name} emptied", line_of(new.node), _ASSERT_AGAIN)
    return _weakened(edit, new, before, after)


def _weakened(edit: Edit, test: TestCase, before: list[Assertion], after: list[Assertion]) -> Finding | None:
    lost, gained = _only_in(before, after), _only_in(after, before)
    exact = [each for each in lost if each.strength == "exact"]
    loose = [each for each in gained if each.strength == "loose"]
    if len(exact) <= len(gained) - len(loose) or len(loose) <= sum(each.strength == "loose" for each in lost):
        return None
    was, now = (shorten(each[0].node.text(), 120) for each in (exact, loose))
    issue = f"`{shorten(test.name, 100)}` asks less than it did: `{was}` became `{now}`."
    return edit.finding("test-rewritten", issue, f"{test.name} {now}", line_of(loose[0].node), _ASSERT_AGAIN)


def _only_in(these: list[Assertion], those: list[Assertion]) -> list[Assertion]:
    others = {each.code for each in those}
    return [each for each in these if each.code not in others]
