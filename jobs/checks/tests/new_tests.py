"""The new tests on the old code: would they have noticed that the change is missing?"""

import re
from collections.abc import Collection, Sequence

from config.text import plural
from jobs.checks.tests.claims import adds_doctest
from jobs.checks.tests.messages import listed, title_of, verb, why_no_results
from jobs.checks.tests.overlays import belongs_to_tests
from jobs.checks.tests.suite import NOT_FOUND, ComparisonResult, TestSuite
from jobs.checks.tests.watched_tests import WatchedTests
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.languages.nodes import enclosing
from jobs.languages.registry import language_of
from jobs.languages.statements import depends_on_the_machine
from jobs.languages.testing import TestDefinition
from jobs.runners.base import TestId
from jobs.runners.registry import RUNNERS
from jobs.runners.results import TestRun, leaves


def run_new_tests_on_old_code(suite: TestSuite, watched: WatchedTests) -> ComparisonResult:
    head, split, added = suite.head, suite.split, suite.tests.added
    changed = [path for path, file in split.head_tests.items() if file and suite.traits.covers(path)]
    changed = [path for path in changed if not split.configures_tests(path)]
    if not split.code or not (added or _has_new_cases(suite, changed)):
        return ComparisonResult()
    if not suite.can_be_compared:
        return suite.not_compared
    ids = suite.tests.new.ids_in(head)
    added_ids = [test_id for test in added for test_id in ids.get(test, ())]
    passing = [test_id for test_id in added_ids if head.status(test_id) == "passed"]
    are_within_programs = not added_ids and any(
        RUNNERS[name].reports_programs for name in head.runners & RUNNERS.keys()
    )
    by_name = bool(head.runners) and not are_within_programs
    if by_name and added and not passing:
        return _none_passed_on_head(suite, watched, were_skipped=bool(added_ids))
    unsound = {test_id for test in added if watched.is_reported(test) for test_id in ids.get(test, ())}
    if passing and unsound.issuperset(passing):
        return ComparisonResult("undecided", "No new test checks this change.")
    passing = [test_id for test_id in passing if test_id not in unsound]
    files = {test.path for test in added} or (changed if suite.tests.new.paths.issuperset(changed) else ())
    run = suite.run_on_old_code(split.head_tests, files, passing)
    if passing and not run.having("failed", "broken") and _left_out_tests(run, head):
        run = suite.run_on_old_code(
            split.head_tests, files
        )  # an old test, or a new row of its table, may show the change
    if run.run.exit is None:
        return _not_run(run)
    return _from_results(suite, watched, run, passing, unsound) if by_name else _from_exit_code(suite, run)


def _left_out_tests(run: TestRun, head: TestRun) -> bool:
    """Whether a file ran without some of the tests that pass on the head."""
    files = {test_id.file for test_id in run.having("passed")}
    return any(test_id.file in files and run.status(test_id) != "passed" for test_id in head.having("passed"))


def _has_new_cases(suite: TestSuite, changed: list[str]) -> bool:
    """Cases also come in tables, data files and snapshots, and in languages whose tests we cannot list."""
    files = (suite.change.by_path.get(path) for path in changed)
    altered = {test.path for test in suite.tests.altered}
    return any(
        file and file.status != "renamed" and (file.added_lines or not file.hunks) and file.path not in altered
        for file in files
    )


def _from_results(
    suite: TestSuite, watched: WatchedTests, run: TestRun, passing: list[TestId], unsound: Collection[TestId]
) -> ComparisonResult:
    """`passing` are the new tests that pass on the head, apart from those that are `unsound`."""
    if not run.outcomes:
        if run.run.exit not in (0, *NOT_FOUND) and not run.runners:
            return ComparisonResult("fail", "The new tests cannot start without this change.")
        return _not_run(run)
    failing = leaves(test_id for test_id in passing if _fails(suite, run, test_id))
    idle = {test_id: test for test_id in failing if (test := _only_names_new_code(suite, watched, run, test_id))}
    failing = [test_id for test_id in failing if test_id not in idle]
    others = (test_id for test_id in run.having("failed") if test_id not in unsound and test_id not in idle)
    fixed = leaves(test_id for test_id in others if suite.head.status(test_id) == "passed")
    if count := len(failing or fixed):
        tests = plural(count, "new test" if failing else "test")
        return ComparisonResult("fail", f"{tests} {verb(count, 'fail')} without this change.")
    if idle:
        written = [test for test in dict.fromkeys(idle.values()) if test not in suite.tests.reworded]
        return _runs_nothing_new(written) if written else ComparisonResult()
    if not passing and run.having("broken"):
        return ComparisonResult("fail", "The changed tests do not load without this change.")
    if not passing:
        return ComparisonResult()
    if any(run.status(test_id) != "passed" for test_id in passing):
        return ComparisonResult.undecided("Not all new tests ran on the base's code.")
    passing = leaves(passing)
    tests = plural(len(passing), "new test" if suite.tests.written_anew else "edited test")
    summary = f"{tests} {verb(len(passing), 'pass')} with or without this change."
    found = ((suite.tests.new.find(test_id), test_id) for test_id in passing)
    are_missed = (test and watched.change.is_missed_by(test, [test_id]) for test, test_id in found)
    if watched.has_findings or (suite.claims.speed and not all(are_missed)):  # a speed fix is meant to keep the results
        return ComparisonResult("pass", summary)
    claims = suite.claims
    versions = (used.version for used in suite.checkouts.head.runtimes.used if used.version)
    is_for_another_platform = claims.platform and watched.change.has_code_for_another_machine
    is_for_elsewhere = is_for_another_platform or claims.is_for_another_version(versions)
    has_failing = any(suite.tests.new.find(key) in suite.tests.written_anew for key in suite.head.having("failed"))
    is_minor = has_failing or bool(
        is_for_elsewhere or claims.same_results or (claims.detail and not suite.tests.written_anew)
    )
    check = _proves_nothing(suite, summary, listed(map(title_of, passing)), is_minor=is_minor)
    return ComparisonResult("pass", summary, check)


def _only_names_new_code(
    suite: TestSuite, watched: WatchedTests, run: TestRun, test_id: TestId
) -> TestDefinition | None:
    """The test, if it fails on the base just for a missing name, and runs nothing of the change on the head."""
    test, outcome = suite.tests.new.find(test_id), run.outcomes.get(test_id)
    if test is None or (outcome and not re.search(test.support.interface_error, outcome.message)):
        return None
    return test if watched.change.is_missed_by(test, [test_id]) else None


def _runs_nothing_new(tests: Sequence[TestDefinition]) -> ComparisonResult:
    count = len(tests)
    finding = Finding.of(
        "weak-test",
        f"{listed(test.name for test in tests)} {verb(count, 'fail')} on the base only for a missing name, "
        f"and {verb(count, 'run')} none of the changed code.",
        anchor=" ".join(tests[0].full_name),
        path=tests[0].path,
        line=tests[0].line,
        suggestion="Call the new code, and assert on what it does.",
    )
    return ComparisonResult("undecided", "No new test runs the changed code.", CheckResult((finding,)))


def _fails(suite: TestSuite, run: TestRun, test_id: TestId) -> bool:
    if status := run.status(test_id):
        return status in ("failed", "broken")
    test = suite.tests.new.find(test_id)
    if test and not belongs_to_tests(test.path) and test.path not in suite.change.base:
        return True  # it lives in a module that the base does not have
    # A case that comes from the code, or a subtest that its failed parent never reached.
    return any(suite.tests.new.find(failed) is test for failed in run.having("failed"))


def _from_exit_code(suite: TestSuite, run: TestRun) -> ComparisonResult:
    if run.run.exit in NOT_FOUND or run.ran_nothing:
        return _not_run(run)
    if run.run.exit:
        summary = f"With the new tests, `{suite.name}` fails without this change."
        return ComparisonResult("fail", summary)
    summary = f"With the new tests, `{suite.name}` passes with or without this change."
    return ComparisonResult("pass", summary, _proves_nothing(suite, summary, run.run.tail[-1000:]))


def _none_passed_on_head(suite: TestSuite, watched: WatchedTests, *, were_skipped: bool) -> ComparisonResult:
    added = suite.tests.added
    if any(suite.tests.new.ids_in(run).keys() & set(added) for run in suite.other_runs):
        return ComparisonResult()
    if suite.head.run.result != "pass":
        return ComparisonResult.undecided("No new test passes, so none was tried on the base's code.")
    were_skipped = were_skipped or all(suite.head.status(TestId(test.path)) == "skipped" for test in added)
    tests = plural(len(added), "new test").removeprefix("1 ")
    summary = f"`{suite.name}` {'skips' if were_skipped else 'does not run'} the {tests}."
    if watched.has_findings:
        return ComparisonResult("undecided", summary)
    if were_skipped:
        return ComparisonResult("undecided", summary, _all_skipped(suite, watched, summary))
    if suite.head.having("passed"):
        return ComparisonResult("undecided", summary)
    return ComparisonResult("undecided", summary, _proves_nothing(suite, summary, listed(test.name for test in added)))


def _all_skipped(suite: TestSuite, watched: WatchedTests, summary: str) -> CheckResult:
    tests = [test for test in suite.tests.added if watched.is_meant_to_run(test)]
    if not tests or suite.claims.same_behaviour or not _changes_code(suite):
        return CheckResult()
    ids = [*suite.tests.new.ids_in(suite.head).get(tests[0], ()), TestId(tests[0].path)]
    reason = next((suite.head.outcomes[key].message for key in ids if key in suite.head.outcomes), "")
    finding = Finding.of(
        "test-not-run",
        f"{summary} So nothing here shows that the change works.",
        anchor=suite.name,
        severity="nit" if _skips_old_tests_too(suite, reason) or all(map(_is_for_another_machine, tests)) else None,
        path=tests[0].path,
        line=tests[0].line,
        suggestion="Add a test that runs here, or provide what these need in the policy's `setup`.",
        evidence=reason or None,
    )
    return CheckResult((finding,))


def _skips_old_tests_too(suite: TestSuite, reason: str) -> bool:
    """Then the sandbox lacks something that the project had needed before, which the author cannot help."""
    added, outcomes = set(suite.tests.added), suite.head.outcomes
    old = (key for key in suite.head.having("skipped") if key.name and suite.tests.new.find(key) not in added)
    return bool(reason) and any(outcomes[key].message == reason for key in old)


def _is_for_another_machine(test: TestDefinition) -> bool:
    marks = (mark for mark in test.file.skip_marks if mark.subject in ("", *test.full_name))
    calls = (enclosing(mark.node, test.support.call_kinds) or mark.node for mark in marks)
    return any(depends_on_the_machine(test.file.source, call.text().partition("=>")[0]) for call in calls)


def _changes_code(suite: TestSuite) -> bool:
    return any(language_of(path) and suite.traits.covers(path) for path in suite.split.code)


def _proves_nothing(suite: TestSuite, summary: str, evidence: str, *, is_minor: bool = False) -> CheckResult:
    claim, added = suite.claims.fix or suite.claims.new_behaviour, suite.tests.added
    if not claim or not _changes_code(suite) or any(test.checks_types for test in added) or adds_doctest(suite.change):
        return CheckResult()
    finding = Finding.of(
        "tests-prove-nothing",
        f"{summary} So no test shows the {'fix' if suite.claims.fix else 'new behaviour'}.",
        anchor=suite.name,
        severity="nit" if is_minor or suite.tests.are_only_reworded else None,
        path=added[0].path if added else None,
        line=added[0].line if added else None,
        suggestion="Add a test that fails on the base's code and passes with this change.",
        evidence=f"Claimed: {claim}\n{evidence}",
    )
    return CheckResult(findings=(finding,))


def _not_run(run: TestRun) -> ComparisonResult:
    return ComparisonResult.undecided(f"The new tests could not be tried on the base: {why_no_results(run)}.")
