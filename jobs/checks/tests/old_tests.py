"""The base's tests on the new code: which run would show a hidden failure, if any is needed."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from jobs.checks.tests import wording
from jobs.checks.tests.inquest import Inquest, never_started, untouched_passes, untried
from jobs.checks.tests.sides import is_test_side
from jobs.checks.tests.suite import Answer, Suite, why_not
from jobs.contracts.check_result import CheckResult
from jobs.runners.results import leaves

_IMPORT = re.compile(r"\b(?:import|require|from)\b")
_REACHES_OTHER_FILES = re.compile(
    r"\.only\b|\bf(?:it|describe)\(|\bfunc (?:TestMain|init)\(|\b(?:os|sys|process)\._?[eE]xit\("
)


def try_old_tests(suite: Suite) -> Answer:
    """Also where no code changes: a test that was failing already can be deleted, and a test can read a document."""
    disturbed = suite.inventory.disturbed
    if not suite.sides.code and not disturbed:
        return Answer()
    if suite.head.run.exit == 0 and suite.head.ran_nothing and not disturbed:
        return _explain_idleness(suite)
    edited = [
        path for path in suite.sides.base_tests if suite.reading.covers(path) and not _only_adds_tests(suite, path)
    ]
    if not edited:
        return _from_the_head(suite)
    if not suite.can_be_proved:
        return Answer("undecided", observations=suite.unfit_note)
    if suite.trees.runs_compiled_tests and not suite.reading.builds:
        return untried(suite, "the command runs tests that were compiled beforehand")
    return _run_again(suite, _files_to_run(suite, edited))


def _run_again(suite: Suite, files: Sequence[str]) -> Answer:
    head, overlay = suite.head, suite.sides.base_tests
    trial = suite.trees.on_new_code(overlay, files)
    tests_alone = {path: file for path, file in overlay.items() if not suite.sides.is_how_tests_run(path)}
    if never_started(head, trial) and tests_alone and len(tests_alone) < len(overlay):
        # The old settings can be of no use with the new dependencies, as after a change of runner.
        overlay, trial = tests_alone, suite.trees.on_new_code(tests_alone, files)
    found_none = bool(files) and trial.run.exit == 0 and trial.ran_nothing and not trial.outcomes
    if found_none and head.having("passed") and not suite.inventory.old.keys_in(head):
        return _from_the_head(suite)  # the command leaves these files out
    return Inquest(suite, overlay, trial).answer()


def _from_the_head(suite: Suite) -> Answer:
    """The change leaves the base's tests alone, so verification has already run them on the new code."""
    head = suite.head
    if head.run.exit is None:
        return Answer("undecided", observations=suite.unfit_note)
    if head.run.exit:
        return Answer("fail")
    if head.having("failed") and "||" not in suite.command:  # the command's own fallback is the maintainer's choice
        return Inquest(suite, {}, head).answer()
    if not head.runners:
        return Answer("pass", f"`{suite.command}` still passes, with the existing tests unmodified.")
    count = len(leaves(untouched_passes(suite)))
    return Answer("pass", wording.still_pass(count) + ".") if count else Answer()


def _explain_idleness(suite: Suite) -> Answer:
    """Of a command that succeeds with no test run, though every test is still written down."""
    sentence, base = f"`{suite.command}` runs no test.", suite.inventory.change.base
    holders = [*filter(is_test_side, base.entries), *(each.path for each in base.search(["#[test]"], within=["*.rs"]))]
    if not any(map(suite.reading.covers, holders)):
        return Answer("undecided", sentence)
    trial = suite.trees.on_old_code({})
    if trial.run.exit is None:
        unsure = wording.gap(f"{sentence} It could not be tried on the base: {why_not(trial)}.")
        return Answer("undecided", sentence, CheckResult(undecided=(unsure,)))
    if not trial.count:
        return Answer("undecided", sentence)
    return Answer("fail", sentence, CheckResult((wording.idle(suite.head),)))


def _files_to_run(suite: Suite, edited: Sequence[str]) -> list[str]:
    """Empty, for all, unless the edits can matter only to the tests of their own files."""
    holders = {test.path for test in (*suite.inventory.old.tests, *suite.inventory.new.tests)}
    if not all(path in holders and not _reaches_others(suite, path) for path in edited):
        return []
    files = [path for path in edited if suite.sides.base_tests[path]]
    mentions = suite.inventory.change.base.search([PurePosixPath(path).stem for path in files], words=True)
    is_shared = any(
        each.path not in files and is_test_side(each.path) and _IMPORT.search(each.text) for each in mentions
    )
    return [] if is_shared else files


def _only_adds_tests(suite: Suite, path: str) -> bool:
    is_new = suite.sides.base_tests[path] is None
    return is_new and any(test.path == path for test in suite.inventory.new.tests) and not _reaches_others(suite, path)


def _reaches_others(suite: Suite, path: str) -> bool:
    return bool(_REACHES_OTHER_FILES.search(suite.inventory.change.head.text(path) or ""))
