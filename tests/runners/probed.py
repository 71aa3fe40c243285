from config.policy import Policy, Step
from jobs.contracts.base import silent
from jobs.contracts.requirements import Command
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig


def command(script):
    return Command(Step(run=script), "test")


def statuses(run):
    return {(test.file, *test.name): outcome.status for test, outcome in run.outcomes.items()}


def open_checkout(repo, sandbox, files):
    change = repo.change({"README.md": ""}, files)
    return SandboxCheckout(
        SandboxConfig(lambda: sandbox, Policy().sandbox, [], change.base.commit, silent), change.head
    )
