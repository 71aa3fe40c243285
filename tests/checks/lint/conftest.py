import pytest

from config.policy import Policy
from jobs.checks.lint.check import run_checklist


@pytest.fixture
def check(repo):
    """Run the checklist on the change from `before` to `after`. Other keywords are the policy's."""

    def run(before, after, mentions="", instructions=(), **policy):
        change = repo.change(before, after)
        return run_checklist(change, Policy.model_validate(policy), mentions=mentions, instructions=instructions)

    return run
