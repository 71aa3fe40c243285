"""Runs one test command on mixed trees, each in a place where it really loads that tree."""

from collections.abc import Collection
from functools import cached_property

from jobs.checks.tests.sides import Sides
from jobs.contracts.requirements import Command
from jobs.runners.results import TestRun
from jobs.sandbox.base import SandboxError
from jobs.sandbox.checkout import SandboxCheckout, not_run
from jobs.sandbox.overlay import Overlay, has_stale_copy, overlaid
from jobs.sandbox.probing import run_all_tests
from jobs.workspace.snapshot import Snapshot


class Benches:
    """The head's bench, and one for the base if the head's set-up would not do for the base's code."""

    def __init__(self, head: SandboxCheckout, base: Snapshot, builds: Collection[Command]) -> None:
        self.head = head
        self.builds = builds  # verification commands whose output the tests may load
        self.fault: str | None = None  # once set, nobody knows what a tree holds
        self._base = base

    @cached_property
    def base(self) -> SandboxCheckout:
        checkout = self.head.sibling(self._base)
        for command in self.builds:
            checkout.run(command)
        return checkout


class Trees:
    def __init__(self, benches: Benches, sides: Sides, command: Command, head: TestRun) -> None:
        self._benches = benches
        self._sides = sides
        self._command = command
        self._has_single_results = bool(head.runners)
        known = benches.head.snapshot
        # Build output has other names than the files that we could ask for.
        self.runs_compiled_tests = head.runners.isdisjoint({"go", "cargo"}) and any(
            key.file not in known for key in head.having("passed")
        )

    def on_new_code(self, tests: Overlay, files: Collection[str] = ()) -> TestRun:
        """`tests` go over the head."""
        return self._run(self._benches.head, tests, files)

    def on_old_code(self, tests: Overlay, files: Collection[str] = ()) -> TestRun:
        """`tests` go over the base."""
        try:
            is_apart = self._needs_own_set_up
        except SandboxError as error:
            return TestRun(not_run(self._command, str(error)))
        if is_apart:
            return self._run(self._benches.base, tests, files)
        return self._run(self._benches.head, {**self._sides.whole_base, **tests}, files)

    @cached_property
    def _needs_own_set_up(self) -> bool:
        return self._sides.changes_dependencies or has_stale_copy(self._benches.head.session, self._sides.code)

    def _run(self, checkout: SandboxCheckout, overlay: Overlay, files: Collection[str]) -> TestRun:
        if checkout.obstacle:
            return TestRun(not_run(self._command, "the base could not be set up"))
        if self._benches.fault:
            return TestRun(not_run(self._command, self._benches.fault))
        try:
            with overlaid(checkout.session, overlay):
                chosen = () if self.runs_compiled_tests else files
                return run_all_tests(checkout, self._command, chosen, exit_zero=self._has_single_results)
        except SandboxError as error:
            self._benches.fault = str(error)
            return TestRun(not_run(self._command, str(error)))
