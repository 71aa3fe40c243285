"""The tampering check: reads the diff for edits that make a check stop counting. It needs no run and no model."""

from collections.abc import Sequence

from config.policy import Policy
from jobs.checks.base import Check
from jobs.checks.tampering.commands import loosened_workflows, weakened_commands
from jobs.checks.tampering.criteria import removed_criteria
from jobs.checks.tampering.edited_tests import edited_tests, result_overrides, skipped_tests, weakened_assertions
from jobs.checks.tampering.policy import weakened_policy
from jobs.checks.tampering.settings import loosened_settings
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Command, Criterion
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot


def find_tampering(
    change: Change,
    policy: Policy,
    *,
    trusted: Snapshot,
    commands: Sequence[Command],
    description: str,
    earlier_criteria: Sequence[Criterion],
    criteria: Sequence[Criterion],
) -> CheckResult:
    """`policy` and `commands` are those in force. `earlier_criteria` are what an earlier review of the change saw."""
    tests = edited_tests(change)
    findings = (
        *weakened_policy(change, policy, trusted),
        *weakened_commands(change, commands),
        *result_overrides(change, tests),
        *skipped_tests(tests),
        *weakened_assertions(tests),
        *loosened_settings(change),
        *loosened_workflows(change),
        *removed_criteria(change, earlier_criteria, criteria, description),
    )
    return CheckResult(
        findings=tuple({finding.id: finding for finding in findings if policy.is_on(finding.rule)}.values())
    )


def _run(context: ReviewContext) -> CheckResult:
    inputs = context.inputs
    return find_tampering(
        context.change,
        context.policy,
        trusted=inputs.revisions.trusted,
        commands=[planned.entry for planned in inputs.commands if isinstance(planned.entry, Command)],
        description=context.request.description,
        earlier_criteria=context.request.earlier_criteria,
        criteria=inputs.criteria,
    )


CHECK = Check("tampering", _run)
