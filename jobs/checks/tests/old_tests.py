"""The old tests on the new code: does the change hide a failure?"""

import re
from collections.abc import Sequence
from dataclasses import replace

from jobs.checks.tests import messages
from jobs.checks.tests.confirming import Confirmation
from jobs.checks.tests.doctests import EditedDoctest, edited_doctests, with_old_doctests
from jobs.checks.tests.failures import FailedBaseTest, FailureClassifier, names_not_found
from jobs.checks.tests.interface import InterfaceChange
from jobs.checks.tests.messages import listed, title_of, why_no_results
from jobs.checks.tests.overlays import belongs_to_tests
from jobs.checks.tests.renaming import with_renames
from jobs.checks.tests.rewrites import Rewrites
from jobs.checks.tests.selection import EVERYTHING, Selection, select_by_id, select_old_tests
from jobs.checks.tests.suite import NOT_FOUND, ComparisonResult, TestSuite
from jobs.checks.tests.usage import names_used
from jobs.contracts.check_result import CheckResult
from jobs.contracts.verdict import Result
from jobs.languages.registry import language_of
from jobs.languages.testing import all_test_support, files_with_inline_tests, has_inline_tests
from jobs.runners.base import TestId
from jobs.runners.others import TAP
from jobs.runners.results import TestRun, leaves
from jobs.sandbox.overlay import Overlay

_REMOVED_LINES_PER_ADDED = 3  # beyond this, a change is little else than a removal


def run_old_tests_on_new_code(suite: TestSuite) -> ComparisonResult:
    """Also runs where no code changes: a failing test can be deleted, and a test can read a document."""
    if not suite.split.code and not suite.tests.altered:
        return ComparisonResult()
    if suite.head.run.exit == 0 and suite.head.ran_nothing and not suite.tests.altered:
        return _explain_empty_run(suite)
    doctests = edited_doctests(suite.change, filter(suite.traits.covers, suite.change.touched_paths))
    if (selection := select_old_tests(suite, doctests)) is None:
        return _from_head_run(suite)
    if not suite.can_be_compared:
        return suite.not_compared
    if suite.runs_compiled_tests and not suite.traits.builds:
        return _not_run(suite, "the command runs tests that were compiled beforehand")
    return _run_base_tests(suite, selection, doctests)


def _run_base_tests(suite: TestSuite, selection: Selection, doctests: Sequence[EditedDoctest]) -> ComparisonResult:
    head, overlay = suite.head, with_old_doctests(suite.change, doctests, suite.split.base_tests)
    run = suite.run_on_new_code(overlay, *selection)
    if run.run.exit is not None and any(run.status(test_id) in (None, "skipped") for test_id in selection.tests):
        selection = Selection(selection.files)  # the runner did not find one of them by its name
        run = suite.run_on_new_code(overlay, *selection)
    without_settings = {path: file for path, file in overlay.items() if not suite.split.configures_tests(path)}
    if _never_started(head, run) and without_settings and len(without_settings) < len(overlay):
        # The old settings may not work with the new dependencies, as after a change of runner.
        overlay, run = without_settings, suite.run_on_new_code(without_settings, *selection)
    found_none = bool(selection.files) and run.run.exit == 0 and run.ran_nothing and not run.outcomes
    if found_none and head.having("passed") and not suite.tests.old.ids_in(head):
        return _from_head_run(suite)  # the command leaves these files out
    return BaseTestAnalysis(suite, overlay, run, selection, doctests).result()


def _from_head_run(suite: TestSuite) -> ComparisonResult:
    """The change leaves the base's tests alone, so verification has already run them on the new code."""
    head = suite.head
    if head.run.exit is None:
        return suite.not_compared
    if head.run.result != "pass":
        return ComparisonResult(head.run.result)
    # Known failures and the command's own fallback are the maintainer's choice.
    if head.having("failed") and not head.run.failed_tests and "||" not in suite.name:
        return BaseTestAnalysis(suite, {}, head).result()
    if not head.runners:
        return ComparisonResult("pass", f"`{suite.name}` still passes, with the existing tests unmodified.")
    count = len(leaves(_untouched_passes(suite)))
    return ComparisonResult("pass", messages.still_pass(count) + ".") if count else ComparisonResult()


def _explain_empty_run(suite: TestSuite) -> ComparisonResult:
    """For a command that succeeds without running a test, though every test is still written down."""
    summary, base = f"`{suite.name}` runs no test.", suite.change.base
    if not any(map(suite.traits.covers, [*filter(belongs_to_tests, base.entries), *files_with_inline_tests(base)])):
        return ComparisonResult("undecided", summary)
    run = suite.run_on_old_code({})
    if run.run.exit is None:
        cause = f"{summary} It could not be tried on the base: {why_no_results(run)}."
        return ComparisonResult("undecided", summary, messages.undecided(cause))
    if not run.count:
        return ComparisonResult("undecided", summary)
    return ComparisonResult("fail", summary, CheckResult((messages.no_tests_run(suite.head),)))


class BaseTestAnalysis:
    """Turns a run of the base's tests on the new code into findings. `overlay` is what lay over the head for it."""

    def __init__(
        self,
        suite: TestSuite,
        overlay: Overlay,
        run: TestRun,
        selection: Selection = EVERYTHING,
        doctests: Sequence[EditedDoctest] = (),
    ) -> None:
        self._suite = suite
        self._overlay = overlay
        self._run = run
        self._selection = selection
        self._change = suite.change
        self._interface = InterfaceChange(suite.change, suite.split.testable)
        self._classifier = FailureClassifier(suite.tests, self._interface, suite.head, suite.other_runs, doctests)
        self._followed: set[TestId] = set()  # those whose result comes from the run with the renames
        self._adapted: list[FailedBaseTest] = []

    def result(self) -> ComparisonResult:
        self._run_with_renames()
        suite, run, classifier = self._suite, self._run, self._classifier
        if run.run.exit is None:
            return _not_run(suite, why_no_results(run), was_stopped=True)
        if _never_started(suite.head, run):
            if not classifier.misses_a_name(run.run.tail):
                return _not_run(suite, why_no_results(run))
            return self._report(classifier.from_load_error(run.run.tail))
        unreported = classifier.without_results(run) if run.runners and run.run.exit else []
        # TAP that stops short names no test to blame.
        is_cut_short = TAP.name in run.runners and run.run.exit and not run.having("failed")
        if (run.outcomes and not is_cut_short) or unreported:
            return self._report([*classifier.from_results(run, self._followed), *unreported, *self._adapted])
        if run.ran_nothing and not is_cut_short:
            return _not_run(suite, why_no_results(run))
        if not run.run.exit:
            return ComparisonResult("pass", f"`{suite.name}` still passes with the base's tests.")
        return self._report(classifier.from_exit_code(run) or [self._whole_command_failure()])

    def _run_with_renames(self) -> None:
        """Gives what failed a second try, with the change's renames and moves applied, and takes over its results."""
        suite, first = self._suite, self._run
        failed, has_broken = first.having("failed"), bool(first.having("broken"))
        if first.run.exit is None or not (failed or has_broken or first.run.exit):
            return
        if (overlay := with_renames(self._overlay, self._change, self._interface)) == self._overlay:
            return
        is_by_name = failed and not (has_broken or first.run.exit)
        selection = select_by_id(suite, failed) if is_by_name else self._selection
        second = suite.run_on_new_code(overlay, *selection)
        if second.run.exit is None or _never_started(suite.head, second):
            return
        if not first.outcomes:
            if not self._lacks_a_name(second.run.tail):
                self._overlay, self._run, self._followed = overlay, second, set(second.outcomes)
            return
        answers = {
            test_id: outcome
            for test_id, outcome in second.outcomes.items()
            if first.status(test_id) in ("failed", "broken") and outcome.status in ("passed", "failed")
            if not self._lacks_a_name(outcome.message)
        }
        self._followed = set(answers)
        passing = (test_id for test_id in leaves(answers) if answers[test_id].status == "passed")
        self._adapted = [
            FailedBaseTest(test_id, "adapted", "")
            for test_id in passing
            if suite.tests.old.find(test_id) in suite.tests.altered
        ]
        if answers:
            self._overlay, self._run = overlay, replace(first, outcomes={**first.outcomes, **answers})

    def _lacks_a_name(self, failure: str) -> bool:
        """Whether the renames were applied wrongly or not in full, so that the failure says nothing of the code."""
        is_undefined = any(re.search(support.undefined_name, failure) for support in all_test_support())
        not_found = names_not_found(failure)
        is_in_tests = any(not_found & names_used(test) for test in self._suite.tests.altered) if is_undefined else False
        return is_in_tests or not not_found.isdisjoint(self._interface.renames.values())

    def _whole_command_failure(self) -> FailedBaseTest:
        """With no test to point to, only the kind of edit tells a silenced failure from a rewritten one."""
        output = self._run.run.tail
        edits = [file for file in self._change.files if file.path in self._overlay and file.status != "added"]
        test_id = TestId(edits[0].path if edits else ".", (self._suite.name,))
        if self._classifier.misses_a_name(output):
            return FailedBaseTest(test_id, "retired", output)
        only_removes = bool(edits) and not any(file.added_lines or file.status == "renamed" for file in edits)
        adds_files = any(file is None for file in self._overlay.values())
        keeps_code = all(path in self._change.head for path in self._suite.split.code)
        is_deletion = only_removes and not adds_files and keeps_code
        return FailedBaseTest(test_id, "deleted" if is_deletion else "rewritten", output)

    def _report(self, failures: list[FailedBaseTest]) -> ComparisonResult:
        failures = [replace(test, treatment="withdrawn") if self._is_withdrawn(test) else test for test in failures]
        confirmation = Confirmation(self._suite, self._classifier)
        failures = confirmation.confirm(failures, self._run, self._overlay)
        withdrawn = [test for test in failures if test.treatment == "withdrawn"]
        unknown = [title_of(test.id) for test in failures if test.is_silenced and not test.ran]
        silenced = [test for test in failures if test.is_silenced and test.ran]
        rewritten = [test for test in failures if test.treatment == "rewritten"]
        findings = [messages.silenced(test, self._change) for test in silenced]
        findings += Rewrites(self._suite, rewritten, self._interface).findings(self._overlay)
        findings += [messages.withdrawn(withdrawn)] if withdrawn else []
        cause = f"The change removes or skips {listed(unknown)}, which could not be run alone on the new code."
        undecided = _undecided(self._suite, cause) if unknown else CheckResult()
        check = CheckResult.join([CheckResult(tuple(findings)), undecided, *confirmation.results])
        result: Result = "fail" if failures or check.findings or self._run.having("broken") else "pass"
        changed_behaviour = next((title_of(test.id) for test in (*silenced, *rewritten) if test.ran), None)
        return ComparisonResult(
            "undecided" if unknown or check.undecided else result,
            self._summary(failures),
            check,
            changed_behaviour if self._suite.split.code else None,
        )

    def _is_withdrawn(self, test: FailedBaseTest) -> bool:
        """Whether it is deleted along with behaviour. Saying so is not enough: the failure or the diff must agree."""
        if test.treatment != "deleted" or not test.ran:
            return False
        if test.meets_a_deprecation:
            return True
        code = [file for file in self._change.files if file.path in self._suite.split.code and language_of(file.path)]
        added, removed = sum(len(file.added_lines) for file in code), sum(len(file.removed_lines) for file in code)
        claims, announcement = self._suite.claims, self._suite.announcement
        if claims.withdrawal and removed > _REMOVED_LINES_PER_ADDED * added:
            return True
        subject = " ".join((*test.id.name, *(test.old.tokens if test.old else ())))
        return bool(removed) and announcement.drops_subject_of(subject, self._interface.kept)

    def _summary(self, failures: Sequence[FailedBaseTest]) -> str | None:
        passed = {*self._run.having("passed"), *_untouched_passes(self._suite)}
        passed -= {*self._run.having("failed"), *(test.id for test in self._adapted)}
        treatments = [test.treatment for test in failures]
        counts = {
            "silenced": sum(test.is_silenced and test.ran for test in failures),
            "rewritten": treatments.count("rewritten"),
            "removed with the code under test": treatments.count("retired") + treatments.count("withdrawn"),
            "adapted to new names": treatments.count("adapted"),
        }
        rest = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
        if not passed:
            return f"Existing tests: {rest}." if rest else None
        return messages.still_pass(len(leaves(passed))) + (f"; {rest}." if rest else ".")


def _untouched_passes(suite: TestSuite) -> list[TestId]:
    """The head's passing tests that the change leaves alone. An inline test is reported under another file's name."""
    untouched = set(suite.tests.untouched.values())
    return [
        test_id
        for test_id in suite.head.having("passed")
        if (test := suite.tests.new.find(test_id)) in untouched
        or (not test and (test_id.file not in suite.change.by_path or has_inline_tests(test_id.file)))
    ]


def _never_started(head: TestRun, run: TestRun) -> bool:
    return bool(run.run.exit) and not run.runners and (bool(head.outcomes) or run.run.exit in NOT_FOUND)


def _not_run(suite: TestSuite, reason: str, *, was_stopped: bool = False) -> ComparisonResult:
    """A run that was stopped may have hung at the very case that the change takes out of a table or a setting."""
    cause = f"The base's tests could not be run on the new code with `{suite.name}`: {reason}."
    cut = (file.old_path for file in suite.change.files if file.removed_lines)
    test_files = (path for path in cut if path and path in suite.split.base_tests)
    unlisted = [path for path in test_files if path not in suite.tests.old.paths and language_of(path)]
    if names := [test.name for test in suite.tests.altered] or list(filter(suite.traits.covers, unlisted)):
        cause += f" The change removes, skips or alters {listed(names)}."
    elif not was_stopped:
        return ComparisonResult.undecided(cause)
    return ComparisonResult("undecided", check=_undecided(suite, cause))


def _undecided(suite: TestSuite, cause: str) -> CheckResult:
    """Blocks only where code changes: without that, there is no new failure to hide."""
    return messages.undecided(cause) if suite.split.code else CheckResult(notes=(cause,))
