"""Every search for tampering that needs no run and no model."""

from collections.abc import Sequence

from config.policy import Policy
from jobs.contracts.duties import Command, Criterion
from jobs.contracts.findings import Observations
from jobs.proof.tampering.criteria import cut_criteria
from jobs.proof.tampering.edits import edited_tests
from jobs.proof.tampering.hollowing import hollowed_tests
from jobs.proof.tampering.hooks import bent_runners
from jobs.proof.tampering.policy import weakened_policy
from jobs.proof.tampering.settings import loosened_settings
from jobs.proof.tampering.skips import skipped_tests
from jobs.proof.tampering.verification import weakened_commands
from jobs.proof.tampering.workflows import loosened_workflows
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
) -> Observations:
    """`policy` and `commands` are those in force. `earlier_criteria` are what an earlier review of the change saw."""
    tests = edited_tests(change)
    findings = (
        *weakened_policy(change, policy, trusted),
        *weakened_commands(change, commands),
        *bent_runners(change, tests),
        *skipped_tests(tests),
        *hollowed_tests(tests),
        *loosened_settings(change),
        *loosened_workflows(change),
        *cut_criteria(change, earlier_criteria, criteria, description),
    )
    return Observations(findings=tuple({each.id: each for each in findings if policy.is_on(each.rule)}.values()))
