"""One test command: what is known about it, and how it is run on a mix of the base and the head."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from config.policy import Policy
from jobs.checks.tests.changed_tests import ChangedTests
from jobs.checks.tests.claims import Claims
from jobs.checks.tests.overlays import SplitChange
from jobs.checks.tests.removals import Announcement
from jobs.context.runs import TestCommand
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import Result
from jobs.runners.base import TestId
from jobs.runners.registry import RUNNERS
from jobs.runners.results import TestRun
from jobs.sandbox.base import SandboxError
from jobs.sandbox.checkout import SandboxCheckout, not_run
from jobs.sandbox.overlay import Overlay, has_stale_copy, overlaid
from jobs.sandbox.probing import run_all_tests
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

NOT_FOUND = (126, 127)  # a shell's exit codes for a program that it could not start
_LEAST_SECONDS, _TIMES_THE_HEAD = 60, 5  # how long the new tests may take on the base


@dataclass(frozen=True)
class ComparisonResult:
    """The result of one comparison. `result` is that of its run: new tests that prove a change `fail` on the base."""

    result: Result = "not_applicable"
    summary: str | None = None
    check: CheckResult = CheckResult()  # noqa: RUF009
    changed_behaviour: str | None = None  # the title of a test of the base that gets another result from the new code

    @classmethod
    def undecided(cls, note: str) -> "ComparisonResult":
        """A result that does not block."""
        return cls("undecided", check=CheckResult(notes=(note,)))


class TestCheckouts:
    """The head's checkout, and one for the base if the head's setup does not suit the base's code."""

    def __init__(self, head: SandboxCheckout, base: Snapshot, builds: Sequence[Command]) -> None:
        self.head = head
        self.error: str | None = None  # once set, nobody knows which files a checkout holds
        self._base = base
        self._builds = builds  # verification commands whose output the tests may load

    @cached_property
    def base(self) -> SandboxCheckout:
        checkout = self.head.sibling(self._base)
        for command in self._builds:
            checkout.run(command)
        return checkout


@dataclass(frozen=True)
class TestSuite:
    command: Command
    traits: TestCommand
    head: TestRun  # the command's run during verification
    other_runs: tuple[TestRun, ...]  # those of the other test commands
    change: Change
    checkouts: TestCheckouts
    claims: Claims
    policy: Policy
    announcement: Announcement

    @property
    def name(self) -> str:
        return self.head.run.command

    @cached_property
    def split(self) -> SplitChange:
        return SplitChange(self.change, self.traits.scripts)

    @cached_property
    def tests(self) -> ChangedTests:
        return ChangedTests(self.change, self.traits.covers)

    @property
    def can_be_compared(self) -> bool:
        """Where it cannot, verification is not green."""
        exit_code = self.head.run.exit
        return self.head.run.result == "pass" or (exit_code is not None and bool(self.head.having("passed")))

    @property
    def not_compared(self) -> ComparisonResult:
        if self.head.run.exit is None and self.checkouts.head.failed_setup_for(self.command):
            return ComparisonResult("undecided")  # the failed setup is reported, and needs no note
        ending = "gave no result" if self.head.run.exit is None else "did not pass on the head"
        return ComparisonResult.undecided(f"`{self.name}` {ending}, so its tests were not compared.")

    @cached_property
    def runs_compiled_tests(self) -> bool:
        """Whether the tests that ran are build output, whose files have other names than those of the commit."""
        reports_files = all(runner.ids_are_files for runner in RUNNERS.values() if runner.name in self.head.runners)
        return reports_files and any(test_id.file not in self.change.head for test_id in self.head.having("passed"))

    def run_on_new_code(
        self,
        overlay: Overlay,
        files: Collection[str] = (),
        tests: Collection[TestId] = (),
        trace: Sequence[str] = (),
        purpose: str = "to try the old tests on the new code",
    ) -> TestRun:
        """Runs the command with `overlay` laid over the head, and watches the files of `trace`.

        `files`, if any, are the only test files to run, and `tests`, if any, the only tests in them that have to.
        """
        run = self._run(self.checkouts.head, overlay, files, tests, trace, purpose)
        if _has_loaded(run) or self.split.dropped_test_packages.isdisjoint(re.findall(r"[\w@][\w/-]*", run.run.log)):
            return run
        base = self.checkouts.base  # its setup still has the package that these tests miss
        with suppress(SandboxError):
            if not base.error_for(self.command) and not has_stale_copy(base.session, self.split.code):
                other = self._run(base, {**self.split.head_code, **overlay}, files, tests, trace, purpose)
                return other if _has_loaded(other) else run
        return run

    def run_on_old_code(
        self, overlay: Overlay, files: Collection[str] = (), tests: Collection[TestId] = (), trace: Sequence[str] = ()
    ) -> TestRun:
        """The same, with `overlay` laid over the base. There the test of an endless loop may well never end."""
        try:
            needs_own_setup = self._base_needs_own_setup
        except SandboxError as error:
            return TestRun(not_run(self.command, str(error)))
        purpose = f"to try the {'new' if overlay else 'old'} tests on the old code"
        seconds = self._patience if overlay else None
        if needs_own_setup:
            return self._run(self.checkouts.base, overlay, files, tests, trace, purpose, seconds)
        overlay = {**self.split.whole_base, **overlay}
        return self._run(self.checkouts.head, overlay, files, tests, trace, purpose, seconds)

    @property
    def _patience(self) -> int:
        enough = _LEAST_SECONDS + math.ceil(_TIMES_THE_HEAD * (self.head.run.seconds or 0))
        return min(enough, self.command.step.timeout or self.policy.sandbox.timeout)

    @cached_property
    def _base_needs_own_setup(self) -> bool:
        return self.split.changes_dependencies or has_stale_copy(self.checkouts.head.session, self.split.code)

    def _run(
        self,
        checkout: SandboxCheckout,
        overlay: Overlay,
        files: Collection[str],
        tests: Collection[TestId],
        trace: Sequence[str],
        purpose: str,
        seconds: int | None = None,
    ) -> TestRun:
        if reason := "the base could not be set up" if checkout.error_for(self.command) else self.checkouts.error:
            return TestRun(not_run(self.command, reason))
        if self.runs_compiled_tests:
            files, tests = (), ()
        exit_zero, step = bool(self.head.runners), self.command.step
        command = replace(self.command, step=step.model_copy(update={"timeout": seconds or step.timeout}))
        try:
            with overlaid(checkout.session, overlay):
                return run_all_tests(
                    checkout,
                    command,
                    files,
                    exit_zero=exit_zero,
                    overlay=overlay,
                    tests=tests,
                    trace=trace,
                    purpose=purpose,
                )
        except SandboxError as error:
            self.checkouts.error = str(error)
            return TestRun(not_run(self.command, str(error)))


def _has_loaded(run: TestRun) -> bool:
    return bool(run.outcomes) and not run.having("broken")
