"""Reviews a change with the real sandbox and real test runners."""

from config.policy import Policy
from config.settings.sandbox import SandboxSettings
from jobs.checks.tests.check import Prover
from jobs.checks.tests.claims import read_claims
from jobs.contracts.requirements import Command
from jobs.sandbox.bubblewrap import Bubblewrap
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig


class Review:
    """`verify` and the other keywords are the policy's. `started` lists every command that ran, set-up included."""

    def __init__(self, change, sandbox, *, title="Fix the sum", description="", **policy):
        policy = Policy.model_validate(policy)
        self.started = []
        setup = [Command(step, "policy") for step in policy.setup or ()]
        recipe = SandboxConfig(lambda: sandbox, policy.sandbox, setup, change.base.commit, self.started.append)
        with SandboxCheckout(recipe, change.head) as checkout:
            prover = Prover(change, policy, checkout, claims=read_claims(title, description, []))
            self.runs = [prover.run(Command(step, "policy")) for step in policy.verify]
            proved = prover.prove()
            self.run_count = sum(step.startswith("Running") for step in self.started)
            status = Policy.model_validate({"verify": "git status --short --untracked-files=no"}).verify[0]
            self.left_changed = checkout.run(Command(status, "test")).tail
        self.proof, self.observations = proved.proof, proved.observations
        self.findings, self.undecided = proved.observations.findings, proved.observations.undecided
        self.rules = sorted(finding.rule for finding in self.findings)
        self.results = (self.proof.new_tests_on_base, self.proof.base_tests_on_head)

    def issues(self, rule):
        return "\n".join(finding.issue for finding in self.findings if finding.rule == rule)


def make_sandbox(data_dir, *shown):
    return Bubblewrap(SandboxSettings(data_dir=data_dir, sandbox_show=":".join(map(str, shown))))
