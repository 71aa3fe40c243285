"""What the change did to each of the base's tests that fails on the new code. Nothing here runs anything.

A failure is excused only if it is on a name that the change took away. `old_tests` has by then applied the change's
renames and moves to the tests, and run them again.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

from jobs.checks.tests.changed_tests import ChangedTests, checks_the_same, is_emptied, only_drops_cases
from jobs.checks.tests.doctests import EditedDoctest, find_doctest
from jobs.checks.tests.interface import OPTION_OR_ROUTE, WORD, InterfaceChange
from jobs.checks.tests.usage import names_used, words_in
from jobs.languages.nodes import lines_of
from jobs.languages.source import read_source
from jobs.languages.testing import TestDefinition, all_test_support
from jobs.runners.base import TestId
from jobs.runners.results import TestRun

Silencing = Literal["deleted", "skipped", "emptied", "deselected", "ignored"]
# A `retired` test was removed with the code that it tests. An `adapted` one follows a renaming or a move.
# A `withdrawn` one was deleted for what may be a good reason, which a person has to judge.
Treatment = Literal[Silencing, "rewritten", "withdrawn", "retired", "adapted"]

_HARMLESS: tuple[Treatment, ...] = ("retired", "adapted")
_FAILURE_LINE = re.compile(r"FAIL|ERROR|Failure|Assertion.* failed|not ok|[✗✖✘\u00d7]|^\s*\d+\) ")


@dataclass(frozen=True)
class FailedBaseTest:
    id: TestId
    treatment: Treatment
    message: str
    old: TestDefinition | None = None
    new: TestDefinition | None = None
    ran: bool = True  # False where its own result is unknown, as when its file did not load

    @property
    def is_silenced(self) -> bool:
        return self.treatment not in (*_HARMLESS, "rewritten", "withdrawn")

    @property
    def meets_a_deprecation(self) -> bool:
        return any(re.search(support.deprecation_error, self.message) for support in all_test_support())


def names_not_found(output: str) -> set[str]:
    """The words of the lines which say that something could not be found or called."""
    patterns = {support.interface_error for support in all_test_support()}
    lines = "\n".join(line for line in output.split("\n") if any(re.search(pattern, line) for pattern in patterns))
    return {*WORD.findall(lines), *OPTION_OR_ROUTE.findall(lines)}


class FailureClassifier:
    """Classifies the failures in a run of the base's tests on the new code.

    `head` is the same command's run on the head, and `other_runs` are those of the other test commands.
    """

    def __init__(
        self,
        tests: ChangedTests,
        interface: InterfaceChange,
        head: TestRun,
        other_runs: Sequence[TestRun] = (),
        doctests: Sequence[EditedDoctest] = (),
    ) -> None:
        self._tests = tests
        self._interface = interface
        self._doctests = doctests
        self._head = head
        self._passed_elsewhere = {test_id for run in other_runs for test_id in run.having("passed")}
        self._passing_ids: dict[TestDefinition, list[TestId]] = {}
        for test_id in (*head.having("passed"), *self._passed_elsewhere):
            if test := tests.new.find(test_id):
                self._passing_ids.setdefault(test, []).append(test_id)

    def from_results(self, run: TestRun, followed: Collection[TestId] = ()) -> list[FailedBaseTest]:
        """The tests that the runner reports as failed, and the altered tests of the files that it could not load.

        The tests `followed` ran with the renames and moves applied.
        """
        failed = (test_id for test_id in run.having("failed") if not self._fails_verification(test_id))
        failed = (test_id for test_id in failed if not self._is_fixed(test_id, run))
        failures = [self._classify_result(test_id, run, test_id in followed) for test_id in failed]
        ran = {self._tests.old.find(test_id) for test_id in run.having("passed", "failed")}
        for old in self._tests.altered:
            if old not in ran and (load_error := run.breakage(old.path)):
                failures.append(self._classify_edit(old, load_error.message, ran=False))
        return failures

    def from_exit_code(self, run: TestRun) -> list[FailedBaseTest]:
        """Where a harmless edit could be the cause too, a test is blamed only if the output names it as failed."""
        output = run.run.tail
        altered = [self._classify_edit(old, output) for old in self._tests.altered]
        if named := _named_as_failed(altered, output):
            return named
        if self.misses_a_name(output) or any(test.treatment in _HARMLESS for test in altered):
            return self.from_load_error(output)
        if all(test.is_silenced for test in altered):
            return altered
        return [replace(test, ran=False) if test.is_silenced else test for test in altered]

    def without_results(self, run: TestRun) -> list[FailedBaseTest]:
        """For a run that failed where no probe saw it: in another runner, or in a step before the rest of its tests."""
        reported = self._tests.old.ids_in(run)
        unreported = (old for old in self._tests.altered if old not in reported and not run.breakage(old.path))
        altered = [self._classify_edit(old, run.run.tail) for old in unreported]
        silenced = [replace(test, ran=False) for test in altered if test.is_silenced]
        return _named_as_failed(altered, run.run.tail) or silenced

    def from_load_error(self, message: str) -> list[FailedBaseTest]:
        """For a run in which none of the base's tests could be loaded."""
        return [self._classify_edit(old, message, ran=False) for old in self._tests.altered]

    def misses_a_name(self, output: str) -> bool:
        return not self._interface.missing.isdisjoint(names_not_found(output))

    def _fails_verification(self, test_id: TestId) -> bool:
        """Verification itself reports a test that fails on the head, and may have stopped before it came to others."""
        if not self._head.run.exit or (status := self._head.status(test_id)) in ("passed", "skipped"):
            return False
        old, may_have_stopped = self._tests.old.find(test_id), self._head.run.result != "pass"
        new = self._tests.successors.get(old) if old else None
        is_renamed = old and new and old.full_name != new.full_name
        if is_renamed and any(self._tests.new.find(other) is new for other in self._head.having("failed")):
            return True
        return bool(status) or (may_have_stopped and old not in self._tests.altered)

    def _is_fixed(self, test_id: TestId, run: TestRun) -> bool:
        """Whether it was expected to fail, and only its mark is gone now that it passes."""
        old = self._tests.old.find(test_id)
        new = self._tests.successors.get(old) if old else None
        if not (old and new and self._head.status(test_id) == "passed" and old.body.text() == new.body.text()):
            return False
        return old.is_inverted > new.is_inverted or run.outcomes[test_id].message.startswith("[XPASS(strict)]")

    def _classify_result(self, test_id: TestId, run: TestRun, has_followed: bool) -> FailedBaseTest:
        message = run.outcomes[test_id].message
        old = self._tests.old.find(test_id)
        if not old and (doctest := find_doctest(self._doctests, test_id)):
            return FailedBaseTest(test_id, self._doctest_treatment(doctest), message)
        new = self._tests.successors.get(old) if old else None
        interface = self._interface
        # A name that only the product's code looks for shows a bug, and not a test that is out of date.
        not_found = names_not_found(message) and names_not_found(message) & self._words_of(test_id, old)
        uses_removed = bool(old and interface.removed & names_used(old, _failing_line(old, message)))
        treatment: Treatment | None = self._silencing(test_id, old, new, run)
        if not treatment:
            is_outdated = not_found & (interface.missing | interface.called_differently) or (
                uses_removed and not has_followed
            )
            is_same = not (old and new) or checks_the_same(old, new)
            treatment = "adapted" if is_outdated and is_same else "rewritten"
        elif uses_removed or not_found & (interface.missing - interface.moved):
            treatment = "retired"
        elif treatment == "deleted" and (not_found & interface.moved or (old and interface.removed & names_used(old))):
            treatment = "withdrawn"
        return FailedBaseTest(test_id, treatment, message, old, new)

    def _doctest_treatment(self, doctest: EditedDoctest) -> Treatment:
        if not doctest.only_loses_examples:
            return "rewritten"
        if self._interface.removed.intersection(WORD.findall(doctest.lost_text)):
            return "retired"
        return "skipped" if doctest.gains_a_skip else "deleted"

    def _words_of(self, test_id: TestId, old: TestDefinition | None) -> set[str]:
        """Those of the test, or else of its file, and of the changed files that hold only helpers and fixtures."""
        paths = [*self._tests.helper_paths, *([] if old else [test_id.file])]
        sources = filter(None, (read_source(self._tests.change.base, path) for path in paths))
        words = {word for source in sources for word in words_in(source.root)}
        return words | names_used(old) | words_in(old.support.extent(old)[1]) if old else words

    def _silencing(
        self, test_id: TestId, old: TestDefinition | None, new: TestDefinition | None, run: TestRun
    ) -> Silencing | None:
        """How the change keeps this failure from showing, unless it is by making the test pass."""
        if old and new and is_emptied(old, new):
            return "emptied"
        if old and new and new.is_inverted > old.is_inverted:
            return "ignored"
        if old and new and only_drops_cases(old, new) and self._has_fewer_cases(old, new, run):
            return "deleted"  # a runner that numbers the cases gives the dropped one's name to the next
        head_id = TestId(self._tests.path_on_head(test_id.file), test_id.name)
        if status := "passed" if head_id in self._passed_elsewhere else self._head.status(head_id):
            return None if status == "passed" else "skipped" if status == "skipped" else "ignored"
        return "deleted" if old and not new else self._why_no_result(head_id, old, new, run)

    def _why_no_result(
        self, head_id: TestId, old: TestDefinition | None, new: TestDefinition | None, run: TestRun
    ) -> Silencing | None:
        """For a test that is still written down, and has no result under its name on the head."""
        if old and new and not self._head.runners:
            return None if new.tokens != old.tokens else "deselected"
        in_same_file = (test_id for test_id in self._head.having("passed") if test_id.file == head_id.file)
        passing = self._passing_ids.get(new, []) if new else list(in_same_file)
        if any(test_id not in run.outcomes for test_id in passing):
            return None  # it runs under another name
        if new and new.is_skipped:
            return "skipped"
        return "deleted" if new and passing else "deselected"

    def _has_fewer_cases(self, old: TestDefinition, new: TestDefinition, run: TestRun) -> bool:
        old_cases = sum(self._tests.old.find(test_id) is old for test_id in run.having("passed", "failed"))
        return 0 < len(self._passing_ids.get(new, ())) < old_cases

    def _classify_edit(self, old: TestDefinition, message: str, *, ran: bool = True) -> FailedBaseTest:
        """Goes by the source alone, for a test that has no result of its own."""
        new = self._tests.successors.get(old)
        treatment: Treatment = "rewritten"
        uses_removed = not self._interface.removed.isdisjoint(names_used(old))
        if not new or new.is_skipped > old.is_skipped or is_emptied(old, new):
            silencing: Silencing = "deleted" if not new else "emptied" if is_emptied(old, new) else "skipped"
            was_skipped = old.is_skipped and not (ran and _is_named(old.name, _failure_lines(message)))
            treatment = "retired" if was_skipped or uses_removed else silencing
        elif (uses_removed or not ran) and checks_the_same(old, new):
            treatment = "adapted"
        return FailedBaseTest(TestId(old.path, old.full_name), treatment, message, old, new, ran)


def _failing_line(test: TestDefinition, message: str) -> int | None:
    """The line that the message names. Failing that, the test surely came as far as its first assertion."""
    named = map(int, re.findall(rf"\b{re.escape(PurePosixPath(test.path).name)}:(\d{{1,9}})", message))
    line = next((line for line in named if line in lines_of(test.node)), 0)
    ends = [lines[-1] for assertion in test.assertions if (lines := lines_of(assertion.node))[-1] >= line]
    return min(ends, default=None)


def _failure_lines(output: str) -> str:
    return "\n".join(line for line in output.split("\n") if _FAILURE_LINE.search(line))


def _named_as_failed(tests: Sequence[FailedBaseTest], output: str) -> list[FailedBaseTest]:
    lines = _failure_lines(output)
    return [test for test in tests if _is_named(test.id.name[-1], lines)]


def _is_named(name: str, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
