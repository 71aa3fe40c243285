"""The tampering check: reads the diff for edits that make a check stop counting. It needs no run and no model."""

from jobs.checks.base import Check
from jobs.checks.tampering.commands import loosened_workflows, weakened_commands
from jobs.checks.tampering.criteria import removed_criteria
from jobs.checks.tampering.edited_tests import edited_tests, result_overrides, skipped_tests, weakened_assertions
from jobs.checks.tampering.policy import weakened_policy
from jobs.checks.tampering.settings import loosened_settings
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Command


def _run(context: ReviewContext) -> CheckResult:
    change, policy, inputs, request = context.change, context.policy, context.inputs, context.request
    commands = [planned.entry for planned in inputs.commands if isinstance(planned.entry, Command)]
    tests = edited_tests(change)
    findings = (
        *weakened_policy(change, policy, inputs.revisions.trusted, request.policy_defaults),
        *weakened_commands(change, commands),
        *result_overrides(change, tests),
        *skipped_tests(change, tests, inputs.authors_words),
        *weakened_assertions(tests),
        *loosened_settings(change, inputs.authors_words),
        *loosened_workflows(change),
        *removed_criteria(change, inputs.earlier_criteria, inputs.criteria, request.description),
    )
    return CheckResult(tuple({finding.id: finding for finding in findings if policy.is_on(finding.rule)}.values()))


CHECK = Check("tampering", _run)
