from config.policy import Step
from jobs.contracts.requirements import Command


def command(script):
    return Command(Step(run=script), "test")


def statuses(run):
    return {(test.file, *test.name): outcome.status for test, outcome in run.outcomes.items()}
