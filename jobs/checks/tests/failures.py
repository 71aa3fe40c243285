"""What the change did to each of the base's tests that fails on the new code. Nothing here runs anything."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from jobs.checks.tests.changed_tests import ChangedTests, expects_the_same, is_emptied, only_drops_cases
from jobs.languages.roles import role_of
from jobs.languages.source import find_symbols, module_stem, read_source
from jobs.languages.testing import TestDefinition, all_test_support, is_test_code
from jobs.runners.base import TestId
from jobs.runners.results import TestRun
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

Silencing = Literal["deleted", "skipped", "emptied", "deselected", "ignored"]
# A `retired` test was removed with the code that it tests. An `adapted` one follows a renaming or a move.
Treatment = Literal[Silencing, "rewritten", "retired", "adapted"]

_HARMLESS: tuple[Treatment, ...] = ("retired", "adapted")
_FAILURE_LINE = re.compile(r"FAIL|ERROR|Failure|Assertion.* failed|not ok|[✗✖✘\u00d7]|^\s*\d+\) ")
_WORD = re.compile(r"(?<![\w-])--[a-z][\w-]+|(?<=[\"'`])/[a-z][\w/-]+|(?<=/)\w+-[\w-]+|\w+")
_OPTION_OR_ROUTE = re.compile(r"[\"'`](--[a-z][\w-]+|/[a-z][\w/-]+)")
_KEYWORD = re.compile(r"\b(\w+)(?:=(?!=)|:)")
_MAX_DECLARATION_CHARACTERS = 300
_HELPER_DEPTH = 2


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
        return self.treatment not in (*_HARMLESS, "rewritten")


class RemovedCode:
    """What the change removes from the files `code`, and whether a test or its failure has to do with that."""

    def __init__(self, change: Change, code: Iterable[str]) -> None:
        self._change = change
        self._code = list(code)
        self._called: dict[str, bool] = {}

    @cached_property
    def names(self) -> frozenset[str]:
        """The names, options, routes and modules that the changed code had and has no more.

        A parameter is written `name=`, so that only a use as a keyword or a key counts.
        """
        files = [file for file in self._change.files if file.path in self._code]
        deleted = {module_stem(file.path) for file in files if file.status == "deleted"}
        kept = {module_stem(path) for path in self._code if path in self._change.head}
        before, after = self._public_names(self._change.base), self._public_names(self._change.head)
        return frozenset((before | deleted) - after - kept)

    def is_used_by(self, test: TestDefinition) -> bool:
        """Looks at the test, its setup hooks, and the imports, helpers and constants of its file that it names."""
        if not self.names:
            return False
        support, (_, definition) = test.support, test.support.extent(test)
        declaration = re.compile(rf"(?:@.*\n *)*(?:async )?(?:{support.declares_name}) (\w+)|(\w+) = ")
        words = _free_words(definition.text().replace(test.name, "", 1), test)
        in_scope = [node.text() for scope in definition.ancestors() for node in scope.named_children()]
        for code in in_scope * _HELPER_DEPTH:
            declared = declaration.match(code[:_MAX_DECLARATION_CHARACTERS])
            is_hook = re.match(support.setup_hook, code, re.IGNORECASE)
            if is_hook or (declared and (declared[1] or declared[2]) in words):
                words |= _free_words(code, test)
        return not self.names.isdisjoint(words)

    def explains(self, message: str) -> bool:
        """Whether a failure says that something which the change removed was not found."""
        line = message.partition("\n")[0]
        names_removed_code = _is_interface_error(line) and not self.names.isdisjoint(_WORD.findall(line))
        return names_removed_code and not self._is_still_called(line)

    def _is_still_called(self, failure: str) -> bool:
        """If the new code itself calls what was not found, then the code is broken, and the test is not outdated."""
        matches = (re.search(support.missing_reference, failure) for support in all_test_support())
        if not (found := next(filter(None, matches), None)):
            return False
        call = ".".join(filter(None, found.groups())) + "("
        if call not in self._called:
            uses = (line for line in self._change.head.search([call]) if role_of(line.path) == "source")
            outside_comments = re.compile(rf"(?!\s*(?:/?\*|>>>))(?:(?!#|//).)*?(?<![\w.`]){re.escape(call)}")
            self._called[call] = any(outside_comments.match(line.text) for line in uses)
        return self._called[call]

    def is_named_in(self, text: str) -> bool:
        """Whether the text names something that the change removed or moved."""
        moved = {module_stem(path) for path in self._code if path not in self._change.head}
        return not (self.names | moved).isdisjoint(_WORD.findall(text))

    def _public_names(self, snapshot: Snapshot) -> set[str]:
        names: set[str] = set()
        for path in self._code:
            if source := read_source(snapshot, path):
                names.update(_OPTION_OR_ROUTE.findall(source.text))
                symbols = (symbol for symbol in find_symbols(source) if not is_test_code(symbol.node, source))
                names.update(f"{symbol.name}=" if symbol.is_parameter else symbol.name for symbol in symbols)
        return names


class FailureClassifier:
    """Classifies the failures in a run of the base's tests on the new code.

    `head` is the same command's run on the head, and `other_runs` are those of the other test commands.
    """

    def __init__(
        self, tests: ChangedTests, removed: RemovedCode, head: TestRun, other_runs: Sequence[TestRun] = ()
    ) -> None:
        self._tests = tests
        self._removed = removed
        self._head = head
        self._passed_elsewhere = {test_id for run in other_runs for test_id in run.having("passed")}
        self._passing_ids: dict[TestDefinition, list[TestId]] = {}
        for test_id in (*head.having("passed"), *self._passed_elsewhere):
            if test := tests.new.find(test_id):
                self._passing_ids.setdefault(test, []).append(test_id)

    def from_results(self, run: TestRun) -> list[FailedBaseTest]:
        """The tests that the runner reports as failed, and the altered tests of the files that it could not load."""
        failed = (test_id for test_id in run.having("failed") if not self._fails_verification(test_id))
        failures = [self._classify_result(test_id, run) for test_id in failed]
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
        if self._removed.is_named_in(_failure_lines(output)) or any(test.treatment in _HARMLESS for test in altered):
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

    def _fails_verification(self, test_id: TestId) -> bool:
        """Verification itself reports a test that fails on the head, and may have stopped before it came to others."""
        if not self._head.run.exit or (status := self._head.status(test_id)) in ("passed", "skipped"):
            return False
        may_have_stopped = self._head.run.result != "pass"
        return bool(status) or (may_have_stopped and self._tests.old.find(test_id) not in self._tests.altered)

    def _classify_result(self, test_id: TestId, run: TestRun) -> FailedBaseTest:
        message = run.outcomes[test_id].message
        old = self._tests.old.find(test_id)
        new = self._tests.successors.get(old) if old else None
        tests_removed_code = self._removed.explains(message) or bool(old and self._removed.is_used_by(old))
        if silencing := self._silencing(test_id, old, new, run):
            return FailedBaseTest(test_id, "retired" if tests_removed_code else silencing, message, old, new)
        keeps_expectations = not (old and new) or expects_the_same(old, new)
        is_adapted = keeps_expectations and (tests_removed_code or _is_interface_error(message))
        return FailedBaseTest(test_id, "adapted" if is_adapted else "rewritten", message, old, new)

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
        if not new or new.is_skipped > old.is_skipped or is_emptied(old, new):
            silencing: Silencing = "deleted" if not new else "emptied" if is_emptied(old, new) else "skipped"
            was_skipped = old.is_skipped and not (ran and _is_named(old.name, _failure_lines(message)))
            treatment = "retired" if was_skipped or self._removed.is_used_by(old) else silencing
        elif (self._removed.is_used_by(old) or not ran) and expects_the_same(old, new):
            treatment = "adapted"
        return FailedBaseTest(TestId(old.path, old.full_name), treatment, message, old, new, ran)


def _is_interface_error(message: str) -> bool:
    """Whether this is a failure to find or call something, as opposed to a wrong result."""
    return any(re.search(support.interface_error, message.partition("\n")[0]) for support in all_test_support())


def _free_words(code: str, test: TestDefinition) -> set[str]:
    """The words of the code without its own variables, which may share a name with anything."""
    variables = re.findall(rf"\b(\w+) :?= |\b(?:{test.support.declares_variable}) (\w+)", code)
    own = {name for names in variables for name in names}
    return (set(_WORD.findall(code)) - own) | {f"{name}=" for name in _KEYWORD.findall(code)}


def _failure_lines(output: str) -> str:
    return "\n".join(line for line in output.split("\n") if _FAILURE_LINE.search(line))


def _named_as_failed(tests: Sequence[FailedBaseTest], output: str) -> list[FailedBaseTest]:
    lines = _failure_lines(output)
    return [test for test in tests if _is_named(test.id.name[-1], lines)]


def _is_named(name: str, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
