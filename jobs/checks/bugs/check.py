"""Looks for bugs, where there is a model."""

from jobs.checks.base import Check
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult


def _run(context: ReviewContext) -> CheckResult:
    if context.model is None:
        return CheckResult()
    from jobs.checks.bugs.hunt import hunt_bugs  # a review with no model need not load it

    return hunt_bugs(
        context.model,
        context.change,
        context.policy,
        instructions=context.inputs.instructions,
        checkout=context.checkout,
        progress=context.progress,
    )


CHECK = Check("bugs", _run, needs=("sandbox", "model"))
