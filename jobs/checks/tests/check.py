"""Proof by running: the new tests on the old code, and the old tests on the new code."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from config.policy import Policy
from jobs.checks.tests.claims import Claims
from jobs.checks.tests.inventory import Inventory
from jobs.checks.tests.new_tests import try_new_tests
from jobs.checks.tests.old_tests import try_old_tests
from jobs.checks.tests.promises import mismatches, untested
from jobs.checks.tests.recognise import Reading, Recogniser
from jobs.checks.tests.sides import Sides
from jobs.checks.tests.suite import Answer, Suite
from jobs.checks.tests.trees import Benches, Trees
from jobs.contracts.findings import CheckResult
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun, Proof, Result
from jobs.runners.probing import observe
from jobs.runners.results import TestRun
from jobs.sandbox.checkout import SandboxCheckout
from jobs.workspace.change import Change


@dataclass(frozen=True)
class Proved:
    proof: Proof
    observations: CheckResult


class Prover:
    """Run each verification command through `run`, then call `prove`, after all else that uses the bench."""

    def __init__(self, change: Change, policy: Policy, checkout: SandboxCheckout, *, claims: Claims) -> None:
        self._change = change
        self._policy = policy
        self._claims = claims
        self._benches = Benches(checkout, change.base)
        self._recogniser = Recogniser(change, policy)
        self._test_commands: dict[Command, tuple[Reading, TestRun]] = {}

    def run(self, command: Command) -> CommandRun:
        """As `Workbench.run`. Of a command that is run again, the last run counts."""
        reading = self._recogniser.read(command.step)
        if reading.runs_tests is False:
            trial = TestRun(self._benches.head.run(command))
        else:
            trial = observe(self._benches.head, command)
        if reading.runs_tests or trial.runners:
            self._test_commands[command] = (reading, trial)
        elif reading.builds and command not in self._benches.builds:
            self._benches.builds.append(command)
        return trial.run

    def prove(self) -> Proved:
        started = time.monotonic()
        suites = [self._suite(command) for command in self._test_commands]
        new = [try_new_tests(suite) for suite in suites]
        old = [try_old_tests(suite) for suite in suites]
        changed = next((answer.changed_behaviour for answer in old if answer.changed_behaviour), None)
        said = [
            *mismatches(self._claims, self._change, [suite.head for suite in suites], changed),
            *untested(self._claims, self._change),
        ]
        if any(answer.result == "fail" for answer in new):
            new = [answer for answer in new if answer.result == "fail"]  # one suite that shows the change is enough
        found = CheckResult.join([*(answer.observations for answer in (*new, *old)), CheckResult(tuple(said))])
        findings = {finding.id: finding for finding in reversed(found.findings)}  # the cases of one test share an id
        proof = Proof(
            new_tests_on_base=_overall(new),
            base_tests_on_head=_overall(old),
            summary=" ".join(dict.fromkeys(answer.sentence for answer in (*new, *old) if answer.sentence)) or None,
            seconds=round(time.monotonic() - started, 2),
        )
        return Proved(proof, replace(found, findings=tuple(reversed(findings.values()))))

    def _suite(self, command: Command) -> Suite:
        reading, head = self._test_commands[command]
        sides = Sides(self._change, reading.scripts)
        return Suite(
            reading=reading,
            head=head,
            others=tuple(trial for each, (_, trial) in self._test_commands.items() if each != command),
            sides=sides,
            inventory=Inventory(self._change, reading.covers),
            trees=Trees(self._benches, sides, command, head),
            claims=self._claims,
            policy=self._policy,
        )


def _overall(answers: Sequence[Answer]) -> Result:
    weightiest_first: tuple[Result, ...] = ("fail", "undecided", "pass")
    results = {answer.result for answer in answers}
    return next((result for result in weightiest_first if result in results), "not_applicable")
