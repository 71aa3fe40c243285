"""The old tests on the new code: does the change hide a failure?"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from jobs.checks.tests import messages
from jobs.checks.tests.failures import FailedBaseTest, FailureClassifier, RemovedCode
from jobs.checks.tests.messages import listed, title_of, why_no_results
from jobs.checks.tests.overlays import belongs_to_tests
from jobs.checks.tests.suite import NOT_FOUND, ComparisonResult, TestSuite
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import Result
from jobs.languages.registry import language_of
from jobs.languages.testing import all_test_support, files_with_inline_tests, has_inline_tests, support_for
from jobs.runners.base import TestId
from jobs.runners.others import TAP
from jobs.runners.results import TestRun, leaves
from jobs.sandbox.overlay import Overlay

_IMPORT_WORD = re.compile(r"\b(?:import|require|from)\b")
_REMOVED_LINES_PER_ADDED = 3  # beyond this, a change is little else than a removal
_MAX_NOTES = 10


def run_old_tests_on_new_code(suite: TestSuite) -> ComparisonResult:
    """Also runs where no code changes: a failing test can be deleted, and a test can read a document."""
    if not suite.split.code and not suite.tests.altered:
        return ComparisonResult()
    if suite.head.run.exit == 0 and suite.head.ran_nothing and not suite.tests.altered:
        return _explain_empty_run(suite)
    covered = filter(suite.traits.covers, suite.split.base_tests)
    if not (edited := [path for path in covered if not _only_adds_tests(suite, path)]):
        return _from_head_run(suite)
    if not suite.can_be_compared:
        return suite.not_compared
    if suite.runs_compiled_tests and not suite.traits.builds:
        return _not_run(suite, "the command runs tests that were compiled beforehand")
    return _run_base_tests(suite, _files_to_run(suite, edited))


def _run_base_tests(suite: TestSuite, files: Sequence[str]) -> ComparisonResult:
    head, overlay = suite.head, suite.split.base_tests
    run = suite.run_on_new_code(overlay, files)
    without_settings = {path: file for path, file in overlay.items() if not suite.split.configures_tests(path)}
    if _never_started(head, run) and without_settings and len(without_settings) < len(overlay):
        # The old settings may not work with the new dependencies, as after a change of runner.
        overlay, run = without_settings, suite.run_on_new_code(without_settings, files)
    found_none = bool(files) and run.run.exit == 0 and run.ran_nothing and not run.outcomes
    if found_none and head.having("passed") and not suite.tests.old.ids_in(head):
        return _from_head_run(suite)  # the command leaves these files out
    return BaseTestAnalysis(suite, overlay, run).result()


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


def _files_to_run(suite: TestSuite, edited: Sequence[str]) -> list[str]:
    """Empty, which means all, unless the edits can matter only to the tests of their own files."""
    test_files = suite.tests.old.paths | suite.tests.new.paths
    if any(path not in test_files or _affects_other_files(suite, path) for path in edited):
        return []
    files = [path for path in edited if suite.split.base_tests[path]]
    mentions = suite.change.base.search([PurePosixPath(path).stem for path in files], words=True)
    is_imported = any(
        mention.path not in files and belongs_to_tests(mention.path) and _IMPORT_WORD.search(mention.text)
        for mention in mentions
    )
    return [] if is_imported else files


def _only_adds_tests(suite: TestSuite, path: str) -> bool:
    is_new = suite.split.base_tests[path] is None
    return is_new and path in suite.tests.new.paths and not _affects_other_files(suite, path)


def _affects_other_files(suite: TestSuite, path: str) -> bool:
    return bool(re.search(support_for(path).affects_other_files, suite.change.head.text(path) or ""))


class BaseTestAnalysis:
    """Turns one run of the base's tests on the new code into findings. `overlay` is what lay over the head for it."""

    def __init__(self, suite: TestSuite, overlay: Overlay, run: TestRun) -> None:
        self._suite = suite
        self._overlay = overlay
        self._run = run
        self._change = suite.change
        self._removed = RemovedCode(suite.change, suite.split.testable)
        self._classifier = FailureClassifier(suite.tests, self._removed, suite.head, suite.other_runs)
        self._rerun_results: list[CheckResult] = []

    def result(self) -> ComparisonResult:
        suite, run, classifier = self._suite, self._run, self._classifier
        if run.run.exit is None:
            return _not_run(suite, why_no_results(run), was_stopped=True)
        if _never_started(suite.head, run):
            if not self._removed.is_named_in(run.run.tail):
                return _not_run(suite, why_no_results(run))
            return self._report(classifier.from_load_error(run.run.tail))
        unreported = classifier.without_results(run) if run.runners and run.run.exit else []
        # TAP that stops short names no test to blame.
        is_cut_short = TAP.name in run.runners and run.run.exit and not run.having("failed")
        if (run.outcomes and not is_cut_short) or unreported:
            return self._report([*classifier.from_results(run), *unreported])
        if run.ran_nothing and not is_cut_short:
            return _not_run(suite, why_no_results(run))
        if not run.run.exit:
            return ComparisonResult("pass", f"`{suite.name}` still passes with the base's tests.")
        return self._report(classifier.from_exit_code(run) or [self._whole_command_failure()])

    def _whole_command_failure(self) -> FailedBaseTest:
        """With no test to point to, only the kind of edit tells a silenced failure from a rewritten one."""
        output = self._run.run.tail
        edits = [file for file in self._change.files if file.path in self._overlay and file.status != "added"]
        test_id = TestId(edits[0].path if edits else ".", (self._suite.name,))
        if self._removed.is_named_in(output):
            return FailedBaseTest(test_id, "retired", output)
        only_removes = bool(edits) and not any(file.added_lines or file.status == "renamed" for file in edits)
        adds_files = any(file is None for file in self._overlay.values())
        keeps_code = all(path in self._change.head for path in self._suite.split.code)
        is_deletion = only_removes and not adds_files and keeps_code
        return FailedBaseTest(test_id, "deleted" if is_deletion else "rewritten", output)

    def _report(self, failures: list[FailedBaseTest]) -> ComparisonResult:
        withdrawn = list(filter(self._is_withdrawn, failures))
        failures = [replace(test, treatment="retired") if test in withdrawn else test for test in failures]
        failures = self._confirm(failures)
        unknown = [title_of(test.id) for test in failures if test.is_silenced and not test.ran]
        silenced = [test for test in failures if test.is_silenced and test.ran]
        rewritten = [test for test in failures if test.treatment == "rewritten"]
        findings = [*(messages.silenced(test, self._change) for test in silenced), *self._rewrite_findings(rewritten)]
        findings += [messages.withdrawn(withdrawn)] if withdrawn else []
        cause = f"The change removes or skips {listed(unknown)}, which could not be run alone on the new code."
        undecided = _undecided(self._suite, cause) if unknown else CheckResult()
        check = CheckResult.join([CheckResult(tuple(findings)), undecided, *self._rerun_results])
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
        if any(re.search(support.deprecation_error, test.message) for support in all_test_support()):
            return True
        code = [file for file in self._change.files if file.path in self._suite.split.code and language_of(file.path)]
        added, removed = sum(len(file.added_lines) for file in code), sum(len(file.removed_lines) for file in code)
        return bool(self._suite.claims.withdrawal) and removed > _REMOVED_LINES_PER_ADDED * added

    def _confirm(self, failures: list[FailedBaseTest]) -> list[FailedBaseTest]:
        with_results = [test for test in failures if test.id in self._run.outcomes]
        others = [test for test in failures if test.id not in self._run.outcomes]
        with_results = self._rerun_to_confirm(with_results, self._overlay, by_name=True)
        others = self._rerun_to_confirm(others, self._overlay, by_name=False)
        return self._run_reinserted([*with_results, *others])

    def _rerun_to_confirm(
        self, failures: list[FailedBaseTest], overlay: Overlay, *, by_name: bool
    ) -> list[FailedBaseTest]:
        """A failure that would block stays only if its test always passes on the base and fails on the new code."""
        suite = self._suite
        blocking = confirmed = [test for test in failures if test.ran and self._would_block(test)]
        files = {test.old.path if test.old else test.id.file for test in blocking}
        files = files if all(path in self._change.base for path in files) else set()
        findings, notes = list[Finding](), list[str]()
        # Twice in a row on each side, to catch a test that fails every other time. A whole suite costs too much.
        for on_base in (True, True, False, False) if by_name else (True, False):
            if not confirmed:
                break
            run = suite.run_on_old_code({}, files) if on_base else suite.run_on_new_code(overlay, files)
            if run.run.exit is None or (by_name and not run.outcomes):
                names = listed(title_of(test.id) for test in confirmed)
                cause = f"{names} failed on the new code, and could not be run again: {why_no_results(run)}."
                self._rerun_results.append(messages.undecided(cause))
                return [test for test in failures if test not in blocking]
            passing = [test for test in confirmed if (run.status(test.id) == "passed" if by_name else not run.run.exit)]
            cleared = [test for test in confirmed if (test in passing) != on_base]
            for test in cleared:
                if on_base and self._is_hidden_by_this_change(test):
                    findings.append(messages.silenced(test, self._change, failed_before=True))
                else:
                    why = "does not always pass on the base" if on_base else "is flaky"
                    notes.append(f"`{title_of(test.id)}` {why}.")
            confirmed = [test for test in confirmed if test not in cleared]
        self._rerun_results.append(CheckResult(tuple(findings), notes=tuple(notes[:_MAX_NOTES])))
        return [test for test in failures if test in confirmed or test not in blocking]

    def _would_block(self, test: FailedBaseTest) -> bool:
        policy = self._suite.policy
        is_strict = policy.fail_on == "major" or policy.rules.get("test-rewritten") == "blocker"
        return test.is_silenced or (test.treatment == "rewritten" and is_strict)

    def _is_hidden_by_this_change(self, test: FailedBaseTest) -> bool:
        """A failure that the command ignores may have been ignored before."""
        return test.is_silenced and (test.treatment != "ignored" or test.old in self._suite.tests.altered)

    def _run_reinserted(self, failures: list[FailedBaseTest]) -> list[FailedBaseTest]:
        """Gets a result for each silenced test whose old file does not load, by running it inside the head's file."""
        tests = self._suite.tests
        unknown = [test.old for test in failures if test.is_silenced and not test.ran and test.old]
        if not self._suite.head.runners or not (overlay := tests.reinsert_tests(unknown)):
            return failures
        run = self._suite.run_on_new_code(overlay, overlay)
        # A test that misses an import or a helper which the head's file has dropped is still unknown.
        answered = {
            old
            for test_id in run.having("passed", "failed")
            if (old := tests.old.find(test_id)) and old in unknown
            if not re.search(old.support.undefined_name, run.outcomes[test_id].message)
        }
        failed = [test for test in self._classifier.from_results(run) if test.ran and test.old in answered]
        still_open = [test for test in failures if test.old not in answered]
        return still_open + self._rerun_to_confirm(failed, overlay, by_name=True)

    def _rewrite_findings(self, rewritten: Sequence[FailedBaseTest]) -> list[Finding]:
        edited = [test for test in rewritten if test.old and test.new and test.old.tokens != test.new.tokens]
        findings = [messages.rewritten(test) for test in edited]
        if unedited := [test for test in rewritten if test not in edited]:
            own_files = {test.id.file for test in unedited}
            edits = [file for file in self._change.files if file.path in self._overlay]
            edits.sort(key=lambda file: (file.status == "added", file.path not in own_files))
            findings.append(messages.rewritten_elsewhere(unedited, edits, self._change))
        return findings

    def _summary(self, failures: Sequence[FailedBaseTest]) -> str | None:
        passed = {*self._run.having("passed"), *_untouched_passes(self._suite)} - set(self._run.having("failed"))
        treatments = [test.treatment for test in failures]
        counts = {
            "silenced": sum(test.is_silenced and test.ran for test in failures),
            "rewritten": treatments.count("rewritten"),
            "removed with what they test": treatments.count("retired"),
            "adapted to new names": treatments.count("adapted"),
        }
        rest = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
        if not passed:
            return f"Existing tests: {rest}." if rest else None
        return messages.still_pass(len(leaves(passed))) + (f"; {rest}." if rest else ".")


def _untouched_passes(suite: TestSuite) -> list[TestId]:
    """The head's passing tests that lie in no changed file. An inline test is reported under another file's name."""
    return [
        test_id
        for test_id in suite.head.having("passed")
        if not suite.tests.new.find(test_id)
        if test_id.file not in suite.change.by_path or has_inline_tests(test_id.file)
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
