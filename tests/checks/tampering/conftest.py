from dataclasses import replace

import pytest

from config.policy import POLICY_PATHS, Policy, parse_policy
from jobs.checks.tampering.check import CHECK
from jobs.context.inputs import PlannedCommand
from jobs.discovery.find import find_commands
from tests.support.context import review_context


@pytest.fixture
def tampering(repo):
    """The findings on a change, under the policy and commands that its base gives."""

    def find(before, after, *, earlier=(), criteria=(), description=""):
        change = repo.change(before, after)
        text = change.base.text(POLICY_PATHS[0])
        policy = parse_policy(text) if text else Policy()
        verify = find_commands(policy, change.base, change.touched_paths).verify
        context = review_context(change, policy, description=description, criteria=criteria)
        revisions = replace(context.inputs.revisions, request=replace(context.request, earlier_criteria=earlier))
        inputs = replace(context.inputs, revisions=revisions, commands=tuple(map(PlannedCommand, verify)))
        return CHECK.run(replace(context, inputs=inputs)).findings

    return find


@pytest.fixture
def rules(tampering):
    return lambda before, after: sorted({finding.rule for finding in tampering(before, after)})
