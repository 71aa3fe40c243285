"""One test command, with all that is known of it before any crosswise run."""

from dataclasses import dataclass

from config.policy import Policy
from jobs.checks.tests.claims import Claims
from jobs.checks.tests.inventory import Inventory
from jobs.checks.tests.sides import Sides
from jobs.checks.tests.trees import Trees
from jobs.context.test_commands import TestCommand
from jobs.contracts.check_result import CheckResult
from jobs.contracts.verdict import Result
from jobs.runners.results import TestRun

NOT_FOUND = (126, 127)  # a shell's exit codes for a program that it could not start


@dataclass(frozen=True)
class Suite:
    reading: TestCommand
    head: TestRun
    others: tuple[TestRun, ...]  # of the other test commands, on the head
    sides: Sides
    inventory: Inventory
    trees: Trees
    claims: Claims
    policy: Policy

    @property
    def command(self) -> str:
        return self.head.run.command

    @property
    def can_be_proved(self) -> bool:
        """Where it cannot, verification blocks already."""
        code = self.head.run.exit
        return code == 0 or (code is not None and bool(self.head.having("passed")))

    @property
    def unfit_note(self) -> CheckResult:
        return CheckResult(notes=(f"`{self.command}` did not pass on the head, so it was not run crosswise.",))


@dataclass(frozen=True)
class Answer:
    """What one crosswise run came to. `result` is the run's own: new tests that prove a change `fail` on the base."""

    result: Result = "not_applicable"
    sentence: str | None = None
    observations: CheckResult = CheckResult()  # noqa: RUF009
    changed_behaviour: str | None = None  # a test of the base that gets another result from the new code


def why_not(trial: TestRun) -> str:
    """Of a run that gave no results."""
    return trial.run.note or f"it exited {trial.run.exit} and ran no test"
