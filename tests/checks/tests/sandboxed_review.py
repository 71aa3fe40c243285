"""Reviews a change with the real sandbox and real test runners."""

from config.policy import Policy
from config.settings.sandbox import SandboxSettings
from jobs.checks.tests.check import CHECK
from jobs.context.context import ReviewContext
from jobs.context.inputs import PlannedCommand, ReviewInputs, Revisions
from jobs.context.request import ReviewRequest
from jobs.contracts.base import silent
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Command
from jobs.sandbox.bubblewrap import Bubblewrap
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig


class Review:
    """`verify` and the other keywords are the policy's. `started` lists every command that ran, setup included."""

    def __init__(self, change, sandbox, *, title="Fix the sum", description="", **policy):
        policy = Policy.model_validate(policy)
        self.started = []
        setup = [Command(step, "policy") for step in policy.setup or ()]
        base, head = change.base, change.head
        request = ReviewRequest(
            head.repository, "test", base.commit, head.commit, base.commit, title=title, description=description
        )
        commands = tuple(PlannedCommand(Command(step, "policy")) for step in policy.verify)
        inputs = ReviewInputs(Revisions(request, policy, base, base, head), change, (), commands, CheckResult())
        config = SandboxConfig(lambda: sandbox, policy.sandbox, setup, change.base.commit, self.started.append)
        with SandboxCheckout(config, change.head) as checkout:
            context = ReviewContext(inputs, checkout, None, silent)
            result = CHECK.run(context)
            self.runs = context.commands.runs
            self.run_count = sum(step.startswith("Running") for step in self.started)
            status = Policy.model_validate({"verify": "git status --short --untracked-files=no"}).verify[0]
            self.left_changed = checkout.run(Command(status, "test")).tail
        self.proof, self.notes = result.proof, result.notes
        self.findings, self.undecided = result.findings, result.undecided
        self.rules = sorted(finding.rule for finding in self.findings)
        self.results = (self.proof.new_tests_on_base, self.proof.base_tests_on_head)

    def issues(self, rule):
        return "\n".join(finding.issue for finding in self.findings if finding.rule == rule)


def make_sandbox(data_dir, *shown):
    return Bubblewrap(SandboxSettings(data_dir=data_dir, sandbox_show=":".join(map(str, shown))))
