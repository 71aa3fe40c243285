import pytest

from config.policy import POLICY_PATHS, Policy, parse_policy
from jobs.checks.tampering.check import find_tampering
from jobs.contracts.requirements import Command
from jobs.discovery.find import find_commands


@pytest.fixture
def tampering(repo):
    """The findings on a change, under the policy and commands that its base gives."""

    def find(before, after, *, earlier=(), criteria=(), description=""):
        change = repo.change(before, after)
        text = change.base.text(POLICY_PATHS[0])
        policy = parse_policy(text) if text else Policy()
        verify = find_commands(policy, change.base, change.touched_paths).verify
        return find_tampering(
            change,
            policy,
            trusted=change.base,
            commands=[entry for entry in verify if isinstance(entry, Command)],
            description=description,
            earlier_criteria=earlier,
            criteria=criteria,
        ).findings

    return find


@pytest.fixture
def rules(tampering):
    return lambda before, after: sorted({finding.rule for finding in tampering(before, after)})
