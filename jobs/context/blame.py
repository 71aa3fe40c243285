"""Tries what failed on the head on the merge base and on the target branch, to learn whose failure it is."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from config.text import split_lines
from jobs.context.inputs import ReviewInputs
from jobs.contracts.requirements import Command
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.tool import ToolCall
from jobs.projects.tracer import CommandTracer
from jobs.runners.registry import RUNNERS
from jobs.runners.results import TestRun
from jobs.sandbox.checkout import SandboxCheckout
from jobs.sandbox.probing import run_all_tests, run_probed
from jobs.verdict.blame import Blame, Edits, blame_output, blame_tests, failures, with_target
from jobs.workspace.snapshot import Snapshot

_STOPS_EARLY = re.compile(r"-x|-b|-ff|--(?:bail|exitfirst|maxfail|fail-?fast|stop-on-\w+)(?:=.*)?")


class Replay:
    """Runs the review's commands in another checkout. Those before a wanted one run too, for what they build."""

    def __init__(self, checkout: SandboxCheckout, commands: Sequence[Command]) -> None:
        self._checkout = checkout
        self._waiting = list(commands)

    def run(self, command: Command, head: TestRun, *, has_tests: bool) -> TestRun:
        """In the way that suits the comparison with `head`."""
        while command in self._waiting and (earlier := self._waiting.pop(0)) != command:
            self._checkout.run(earlier)
        if failures(head):
            return _run_to_the_end(self._checkout, command)
        run = run_probed(self._checkout, command) if has_tests else TestRun(self._checkout.run(command))
        return _run_to_the_end(self._checkout, command) if run.run.exit and failures(run) else run


class BaseComparison(ExitStack):
    """Ask in the order of the commands. Nothing is checked out until it is needed."""

    def __init__(self, inputs: ReviewInputs, checkout: SandboxCheckout) -> None:
        super().__init__()
        self._inputs = inputs
        self._checkout = checkout
        entries = (planned.entry for planned in inputs.commands if planned.applies)
        commands = [entry for entry in entries if isinstance(entry, Command)]
        revisions = inputs.revisions

        def replay(snapshot: Snapshot, unless: Snapshot) -> Replay | None:
            if snapshot.commit == unless.commit:
                return None
            return Replay(self.enter_context(checkout.sibling(snapshot)), commands)

        self._base = replay(revisions.base, unless=checkout.snapshot)
        self._target = replay(revisions.target, unless=revisions.base)

    def blame(self, command: Command, head: TestRun, *, has_tests: bool) -> tuple[Blame, TestRun]:
        """Also returns the head's run, with the results of any tests that it had not reached."""
        if (
            has_tests and not head.runners and self._has_a_probe(command)
        ):  # a runner that stops early may report nothing
            rest = _run_to_the_end(self._checkout, command)
            head = replace(rest, run=head.run) if failures(rest) else head
        base = self._base.run(command, head, has_tests=has_tests) if self._base else None
        blame, head = (
            self._by_tests(command, head, base) if failures(head) else (blame_output(head, base or head), head)
        )
        if self._target and blame.cause in ("base", "missing-program"):
            blame = with_target(blame, self._target.run(command, head, has_tests=has_tests))
        return blame, head

    def _by_tests(self, command: Command, first: TestRun, base: TestRun | None) -> tuple[Blame, TestRun]:
        def compare(head: TestRun) -> Blame:
            known, expected_exit = (
                self._inputs.revisions.policy.known_failures,
                self._expected_exit(command, head, base or head),
            )
            return blame_tests(head, base or head, known, self._edits, expected_exit=expected_exit)

        if (blame := compare(first)).new:
            return blame, first
        rest = _run_to_the_end(self._checkout, command)
        # A test's first result counts, since a second run starts from what the first one left behind.
        ran = {test: outcome for test, outcome in first.outcomes.items() if outcome.status != "skipped"}
        outcomes = {**first.outcomes, **rest.outcomes, **ran}
        whole = replace(rest, runners=first.runners | rest.runners, outcomes=outcomes)
        blame = compare(whole)
        if blame.cause == "known" and not failures(rest):
            blame = replace(blame, cause="base", unexplained="its second run reported none of these failures")
        shown = rest.run if blame.cause == "worse" else first.run
        return blame, replace(whole, run=first.run.replace(tail=shown.tail, log=shown.log))

    def _expected_exit(self, command: Command, head: TestRun, base: TestRun) -> int | None:
        """A runner that cannot be told to go on must be the command's last step, and have no option to stop early."""
        if all(name in RUNNERS and RUNNERS[name].can_exit_zero for name in head.runners):
            return 0
        steps = [
            run
            for run in self._calls(command)
            if run.known or run.targets or run.tool in self._inputs.change.head or run.tool.startswith("./")
        ]
        has_later_steps = any(run.kind in ("test", None) for run in steps[:-1])
        if has_later_steps or any(_STOPS_EARLY.fullmatch(word) for run in steps for word in run.call.arguments):
            return None
        # Some runners exit with the number of failures.
        return (head if len(failures(head)) < len(failures(base)) else base).run.exit

    def _has_a_probe(self, command: Command) -> bool:
        probed = {runner.tool.name for runner in RUNNERS.values() if runner.tool and runner.can_exit_zero}
        return any(call.tool in probed for call in self._calls(command))

    def _calls(self, command: Command) -> tuple[ToolCall, ...]:
        return CommandTracer(ProjectFiles(self._inputs.change.head, ())).trace(command.step.run, command.step.cwd).runs

    @cached_property
    def _edits(self) -> Edits:
        change, words = self._inputs.change, set[str]()
        for file in change.files:
            lines = enumerate(split_lines(change.old_text(file)), 1) if file.removed_lines else ()
            words.update(word for at, line in lines if at in file.removed_lines for word in re.findall(r"\w+", line))
        return Edits(frozenset(change.touched_paths), words)


def _run_to_the_end(checkout: SandboxCheckout, command: Command) -> TestRun:
    return run_all_tests(checkout, command, (), exit_zero=True, skip_checkers=False)
