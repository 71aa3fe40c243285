"""What verification's own run shows about the new tests: which never ran, and which check nothing."""

from collections.abc import Sequence
from functools import cached_property

from jobs.checks.tests.direct_run import DirectResult, report_unrun, run_directly
from jobs.checks.tests.empty_results import find_empty_results
from jobs.checks.tests.overlays import may_have_tests
from jobs.checks.tests.suite import TestSuite
from jobs.checks.tests.unrun_tests import UnrunTests, VerifiedFile
from jobs.checks.tests.weak_tests import TracedChange, Weakness, weak_test_findings
from jobs.contracts.check_result import CheckResult, Superseded
from jobs.languages.source import read_source
from jobs.languages.statements import Statement
from jobs.languages.testing import TestDefinition
from jobs.runners.trace import Trace

_MAX_DIRECT_RUNS = 3  # files


class WatchedTests:
    def __init__(self, suites: Sequence[TestSuite], statements: Sequence[Statement], trace: Trace) -> None:
        self.change = TracedChange(statements, trace)
        self._suites = suites
        self._trace = trace

    def report(self) -> CheckResult:
        rules = ("test-skipped", "weak-test")
        superseded = tuple(Superseded(rules, weak.test.path, weak.test.line_numbers) for weak in self._weaknesses)
        weak_tests = CheckResult(tuple(weak_test_findings(self._weaknesses)), supersedes=superseded)
        return CheckResult.join([*(result for _, result in self._unrun), weak_tests])

    @property
    def has_findings(self) -> bool:
        """Any of them explains why the new tests prove nothing, so that needs no finding of its own."""
        return bool(self._unrun_places or self._weaknesses)

    def is_reported(self, test: TestDefinition) -> bool:
        return (test.path, test.line) in self._unrun_places or any(
            (weak.test.path, weak.test.line) == (test.path, test.line) for weak in self._weaknesses
        )

    def is_meant_to_run(self, test: TestDefinition) -> bool:
        """Not if it is skipped outright, which the tampering check reports, or if another suite has it."""
        if test.is_skipped_outright:
            return False
        return test.path in self._files and not self._files[test.path].belongs_to_another_suite

    @cached_property
    def _files(self) -> dict[str, VerifiedFile]:
        files = {}
        for file in self._suites[0].change.files if self._suites else ():
            suites = self._suites_of(file.path) if file.added_lines and may_have_tests(file.path) else []
            if suites and (source := read_source(suites[0].change.head, file.path)) and not source.minified_line:
                files[file.path] = VerifiedFile(source, suites[0].change, [suite.head for suite in suites], self._trace)
        return files

    @cached_property
    def _unrun(self) -> list[tuple[UnrunTests, CheckResult]]:
        found: list[tuple[UnrunTests, CheckResult]] = []
        for path, file in self._files.items():
            suites = self._suites_of(path)
            if unrun := file.find_unrun({test.line for test in suites[0].tests.written_anew if test.path == path}):
                collected = file.collected_neighbour
                loaded = path if unrun.is_loaded or not collected else collected.path
                suite = max(suites, key=lambda suite: any(test_id.file == loaded for test_id in suite.head.outcomes))
                may_run = len(found) < _MAX_DIRECT_RUNS
                direct = run_directly(suite, unrun, collected) if may_run else DirectResult("no-result")
                found.append((unrun, report_unrun(unrun, suite.name, direct)))
        return found

    @cached_property
    def _unrun_places(self) -> set[tuple[str, int]]:
        return {(test.path, test.line) for unrun, result in self._unrun if result.findings for test in unrun.tests}

    @cached_property
    def _weaknesses(self) -> list[Weakness]:
        found = {}
        for suite in self._suites:
            ids = suite.tests.new.ids_in(suite.head)
            passing = {
                test: ids[test]
                for test in suite.tests.written_anew
                if {suite.head.status(key) for key in ids.get(test, ())} == {"passed"}
                if (test.path, test.line) not in self._unrun_places
            }
            traced = {test: self.change.weakness_of(test, own) for test, own in passing.items()}
            sound = {test: own for test, own in passing.items() if not traced[test]}
            for weakness in (*filter(None, traced.values()), *find_empty_results(suite, sound)):
                found[weakness.test.path, weakness.test.line] = weakness
        return list(found.values())

    def _suites_of(self, path: str) -> list[TestSuite]:
        return [suite for suite in self._suites if suite.traits.covers(path)]
