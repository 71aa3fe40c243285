"""Judges one run of the base's tests on the new code: does the change hide a failure?"""

import re
from collections.abc import Sequence
from dataclasses import replace

from jobs.checks.tests import wording
from jobs.checks.tests.fates import Casualty, Fates
from jobs.checks.tests.grafts import graft
from jobs.checks.tests.subjects import Subjects
from jobs.checks.tests.suite import NOT_FOUND, Answer, Suite, why_not
from jobs.checks.tests.suspects import acquit
from jobs.checks.tests.wording import listed, title_of
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import Result
from jobs.languages.registry import language_of
from jobs.runners.results import TestId, TestRun, leaves
from jobs.sandbox.overlay import Overlay

_REMOVED_FOR_EACH_ADDED = 3
_DEPRECATED = re.compile(r"[\w.]*Deprecat\w*Warning\b")  # in a suite that makes warnings errors
_MISSES_A_NAME = re.compile(r"NameError|ReferenceError|fixture '\w+' not found")


class Inquest:
    """`trial` is the run, and `overlay` what lay over the head for it."""

    def __init__(self, suite: Suite, overlay: Overlay, trial: TestRun) -> None:
        self._suite = suite
        self._overlay = overlay
        self._trial = trial
        self._change = suite.inventory.change
        self._subjects = Subjects(self._change, suite.sides.subjects)
        self._fates = Fates(suite.inventory, self._subjects, suite.head, suite.others)

    def answer(self) -> Answer:
        suite, trial = self._suite, self._trial
        if trial.run.exit is None:
            return untried(suite, why_not(trial), was_stopped=True)
        if never_started(suite.head, trial):
            if not self._subjects.is_named_in(trial.run.tail):
                return untried(suite, why_not(trial))
            return self._conclude(self._fates.unloaded(trial.run.tail))
        unreported = self._fates.unreported(trial) if trial.runners and trial.run.exit else []
        if trial.outcomes or unreported:
            return self._conclude([*self._fates.by_single_test(trial), *unreported])
        if trial.ran_nothing:
            return untried(suite, why_not(trial))
        if not trial.run.exit:
            return Answer("pass", f"`{suite.command}` still passes with the base's tests.")
        return self._conclude(self._fates.by_exit_code(trial) or [self._whole_command()])

    def _whole_command(self) -> Casualty:
        """With no test to point to, only the kind of edit tells a silenced failure from a rewritten one."""
        tail, sides = self._trial.run.tail, self._suite.sides
        edits = [file for file in self._change.files if file.path in self._overlay and file.status != "added"]
        key = TestId(edits[0].path if edits else ".", (self._suite.command,))
        if self._subjects.is_named_in(tail):
            return Casualty(key, "retired", tail)
        only_removes = bool(edits) and not any(file.added_lines or file.status == "renamed" for file in edits)
        adds_files = any(file is None for file in self._overlay.values())
        is_deletion = only_removes and not adds_files and all(path in self._change.head for path in sides.code)
        return Casualty(key, "deleted" if is_deletion else "rewritten", tail)

    def _conclude(self, casualties: list[Casualty]) -> Answer:
        withdrawn = [each for each in casualties if each.fate == "deleted" and each.ran and self._is_withdrawn(each)]
        casualties = [replace(each, fate="retired") if each in withdrawn else each for each in casualties]
        named = [each for each in casualties if each.key in self._trial.outcomes]
        others = [each for each in casualties if each.key not in self._trial.outcomes]
        named, named_checks = self._confirm(named, self._overlay, by_name=True)
        others, other_checks = self._confirm(others, self._overlay, by_name=False)
        casualties, lone_checks = self._try_alone([*named, *others])
        unknown = [title_of(each.key) for each in casualties if each.is_silenced and not each.ran]
        silenced = [each for each in casualties if each.is_silenced and each.ran]
        rewritten = [each for each in casualties if each.fate == "rewritten"]
        findings = [*(wording.silenced(each, self._change) for each in silenced), *self._rewritings(rewritten)]
        findings += [wording.withdrawn(withdrawn)] if withdrawn else []
        doubt = f"The change removes or skips {listed(unknown)}, which could not be run alone on the new code."
        doubts = [_unsure(self._suite, doubt)] if unknown else []
        observations = CheckResult.join(
            [CheckResult(tuple(findings)), *doubts, named_checks, other_checks, lone_checks]
        )
        changed = next((title_of(each.key) for each in (*silenced, *rewritten) if each.ran), None)
        result: Result = "fail" if casualties or observations.findings or self._trial.having("broken") else "pass"
        return Answer(
            "undecided" if unknown or observations.undecided else result,
            self._sentence(casualties),
            observations,
            changed if self._suite.sides.code else None,
        )

    def _is_withdrawn(self, casualty: Casualty) -> bool:
        """Saying so is not enough: the test fails on a deprecation, or the change is little else than a removal."""
        if _DEPRECATED.match(casualty.message):
            return True
        code = [file for file in self._change.files if file.path in self._suite.sides.code and language_of(file.path)]
        added, removed = sum(len(file.added_lines) for file in code), sum(len(file.removed_lines) for file in code)
        return bool(self._suite.claims.withdrawal) and removed > _REMOVED_FOR_EACH_ADDED * added

    def _confirm(
        self, casualties: list[Casualty], overlay: Overlay, *, by_name: bool
    ) -> tuple[list[Casualty], CheckResult]:
        suspects = [each for each in casualties if each.ran and self._blocks(each)]
        cleared, checks = acquit(self._suite, suspects, overlay, by_name=by_name)
        return [each for each in casualties if each not in cleared], checks

    def _try_alone(self, casualties: list[Casualty]) -> tuple[list[Casualty], CheckResult]:
        """A silenced test whose old file does not load gets its own result inside the head's file."""
        inventory = self._suite.inventory
        unknown = [each.old for each in casualties if each.is_silenced and not each.ran and each.old]
        if not self._suite.head.runners or not (overlay := graft(unknown, inventory)):
            return casualties, CheckResult()
        trial = self._suite.trees.on_new_code(overlay, overlay)
        # One that misses an import or a helper which the head's file has dropped is still unknown.
        told = [
            key for key in trial.having("passed", "failed") if not _MISSES_A_NAME.search(trial.outcomes[key].message)
        ]
        answered = {inventory.old.find(key) for key in told}.intersection(unknown)
        failed = [each for each in self._fates.by_single_test(trial) if each.ran and each.old in answered]
        failed, checks = self._confirm(failed, overlay, by_name=True)
        return [*(each for each in casualties if each.old not in answered), *failed], checks

    def _blocks(self, casualty: Casualty) -> bool:
        policy = self._suite.policy
        is_strict = policy.fail_on == "major" or policy.rules.get("test-rewritten") == "blocker"
        return casualty.is_silenced or (casualty.fate == "rewritten" and is_strict)

    def _rewritings(self, casualties: Sequence[Casualty]) -> list[Finding]:
        edited = [each for each in casualties if each.old and each.new and each.old.shape != each.new.shape]
        findings = [wording.rewritten(each) for each in edited]
        if around := [each for each in casualties if each not in edited]:
            homes = {each.key.file for each in around}
            edits = [file for file in self._change.files if file.path in self._overlay]
            edits.sort(key=lambda file: (file.status == "added", file.path not in homes))
            findings.append(wording.rewritten_around(around, edits, self._change))
        return findings

    def _sentence(self, casualties: Sequence[Casualty]) -> str | None:
        passed = {*self._trial.having("passed"), *untouched_passes(self._suite)} - set(self._trial.having("failed"))
        counts = {
            "silenced": sum(each.is_silenced and each.ran for each in casualties),
            "rewritten": sum(each.fate == "rewritten" for each in casualties),
            "removed with what they test": sum(each.fate == "retired" for each in casualties),
            "adapted to new names": sum(each.fate == "adapted" for each in casualties),
        }
        rest = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        if not passed:
            return f"Existing tests: {rest}." if rest else None
        return wording.still_pass(len(leaves(passed))) + (f"; {rest}." if rest else ".")


def untouched_passes(suite: Suite) -> list[TestId]:
    """The head's passing tests that lie in no changed file."""
    changed = suite.inventory.change.by_path
    passed = suite.head.having("passed")
    return [
        key for key in passed if not suite.inventory.new.find(key) and (key.file not in changed or ".rs" in key.file)
    ]


def never_started(head: TestRun, trial: TestRun) -> bool:
    return bool(trial.run.exit) and not trial.runners and (bool(head.outcomes) or trial.run.exit in NOT_FOUND)


def untried(suite: Suite, why: str, *, was_stopped: bool = False) -> Answer:
    """A run that was stopped may have hung at the very case that the change takes out of a table or a setting."""
    text = f"The base's tests could not be run on the new code with `{suite.command}`: {why}."
    files = suite.inventory.change.files
    listed_files = {test.path for test in suite.inventory.old.tests}
    cut = [file.old_path for file in files if file.removed_lines and file.old_path in suite.sides.base_tests]
    unlisted = [path for path in cut if path and path not in listed_files and language_of(path)]
    if names := [test.case.name for test in suite.inventory.disturbed] or list(filter(suite.reading.covers, unlisted)):
        return Answer(
            "undecided", observations=_unsure(suite, f"{text} The change removes, skips or alters {listed(names)}.")
        )
    return Answer("undecided", observations=_unsure(suite, text) if was_stopped else CheckResult(notes=(text,)))


def _unsure(suite: Suite, cause: str) -> CheckResult:
    """With no change to the code there is no new failure to hide."""
    return CheckResult(undecided=(wording.gap(cause),)) if suite.sides.code else CheckResult(notes=(cause,))
