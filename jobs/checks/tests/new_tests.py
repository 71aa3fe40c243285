"""The new tests on the old code: would they have noticed that the change is missing?"""

import re

from config.text import plural
from jobs.checks.tests.sides import is_test_side
from jobs.checks.tests.suite import NOT_FOUND, Answer, Suite, why_not
from jobs.checks.tests.wording import listed, title_of, verb
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.languages.registry import language_of
from jobs.runners.results import TestId, TestRun, leaves

# Only a type checker can fail these, so a run says nothing about them.
_TYPE_TEST = re.compile(r"expectTypeOf|assertType|expectType|@ts-expect-error|assert_type")


def try_new_tests(suite: Suite) -> Answer:
    head, sides, fresh = suite.head, suite.sides, suite.inventory.fresh
    changed = [path for path, file in sides.head_tests.items() if file and suite.reading.covers(path)]
    changed = [path for path in changed if not sides.is_how_tests_run(path)]
    if not sides.code or not (fresh or _has_new_cases(suite, changed)):
        return Answer()
    if not suite.can_be_proved:
        return Answer("undecided", observations=suite.unfit_note)
    keys = suite.inventory.new.keys_in(head)
    passing = [key for test in fresh for key in keys.get(test, ()) if head.status(key) == "passed"]
    if head.runners and fresh and not passing:
        return _none_ran(suite, [key for test in fresh for key in keys.get(test, ())])
    holders = {test.path for test in suite.inventory.new.tests}
    files = {test.path for test in fresh} or (changed if holders.issuperset(changed) else ())
    trial = suite.trees.on_old_code(sides.head_tests, files)
    if trial.run.exit is None:
        return _untried(trial)
    return _by_single_test(suite, trial, passing) if head.runners else _by_exit_code(suite, trial)


def _has_new_cases(suite: Suite, changed: list[str]) -> bool:
    """Cases also come in tables, data files and snapshots, and in languages whose tests we cannot list."""
    files = (suite.inventory.change.by_path.get(path) for path in changed)
    touched = {test.path for test in suite.inventory.disturbed}
    return any(
        file and file.status != "renamed" and (file.added_lines or not file.hunks) and file.path not in touched
        for file in files
    )


def _by_single_test(suite: Suite, trial: TestRun, passing: list[TestId]) -> Answer:
    if not trial.outcomes:
        if trial.run.exit not in (0, *NOT_FOUND) and not trial.runners:
            return Answer("fail", "The new tests cannot start without this change.")
        return _untried(trial)
    failing = leaves(key for key in passing if _fails(suite, trial, key))
    mended = leaves(key for key in trial.having("failed") if suite.head.status(key) == "passed")
    if count := len(failing or mended):
        tests = plural(count, "new test" if failing else "test")
        return Answer("fail", f"{tests} {verb(count, 'fail')} without this change and {verb(count, 'pass')} with it.")
    if not passing:
        return (
            Answer("fail", "The changed tests do not load without this change.") if trial.having("broken") else Answer()
        )
    both = [key for key in passing if trial.status(key) == "passed"]
    if len(both) < len(passing):
        return Answer("undecided", observations=_note("Not all new tests ran on the base's code."))
    both = leaves(both)
    sentence = f"{plural(len(both), 'new test')} {verb(len(both), 'pass')} with or without this change."
    return Answer("pass", sentence, _proves_nothing(suite, sentence, listed(map(title_of, both))))


def _fails(suite: Suite, trial: TestRun, key: TestId) -> bool:
    if status := trial.status(key):
        return status in ("failed", "broken")
    test = suite.inventory.new.find(key)
    if test and not is_test_side(test.path) and test.path not in suite.inventory.change.base:
        return True  # it lives in a module that the base does not have
    # A case that comes from the code, or a subtest that its failed parent never reached.
    return any(suite.inventory.new.find(each) is test for each in trial.having("failed"))


def _by_exit_code(suite: Suite, trial: TestRun) -> Answer:
    if trial.run.exit in NOT_FOUND or trial.ran_nothing:
        return _untried(trial)
    if trial.run.exit:
        return Answer("fail", f"With the new tests, `{suite.command}` fails without this change and passes with it.")
    sentence = f"With the new tests, `{suite.command}` passes with or without this change."
    return Answer("pass", sentence, _proves_nothing(suite, sentence, trial.run.tail[-1000:]))


def _none_ran(suite: Suite, keys: list[TestId]) -> Answer:
    fresh = suite.inventory.fresh
    if any(suite.inventory.new.keys_in(other).keys() & set(fresh) for other in suite.others):
        return Answer()
    if suite.head.run.exit:
        return Answer("undecided", observations=_note("No new test passes, so none was tried on the base's code."))
    sentence = f"`{suite.command}` {'skips' if keys else 'does not run'} the {plural(len(fresh), 'new test')}."
    is_idle = bool(keys) or not suite.head.having("passed")
    names = listed(test.case.name for test in fresh)
    return Answer("undecided", sentence, _proves_nothing(suite, sentence, names) if is_idle else CheckResult())


def _proves_nothing(suite: Suite, sentence: str, evidence: str) -> CheckResult:
    claim, fresh = suite.claims.fix or suite.claims.new_behaviour, suite.inventory.fresh
    changes_code = any(language_of(path) and suite.reading.covers(path) for path in suite.sides.code)
    if not claim or not changes_code or any(_TYPE_TEST.search(test.code) for test in fresh):
        return CheckResult()
    finding = Finding.of(
        "tests-prove-nothing",
        f"{sentence} So no test shows the {'fix' if suite.claims.fix else 'new behaviour'}.",
        anchor=suite.command,
        path=fresh[0].path if fresh else None,
        line=fresh[0].line if fresh else None,
        suggestion="Add a test that fails on the base's code and passes with this change.",
        evidence=f"Claimed: {claim}\n{evidence}",
    )
    return CheckResult(findings=(finding,))


def _untried(trial: TestRun) -> Answer:
    return Answer("undecided", observations=_note(f"The new tests could not be tried on the base: {why_not(trial)}."))


def _note(text: str) -> CheckResult:
    return CheckResult(notes=(text,))
