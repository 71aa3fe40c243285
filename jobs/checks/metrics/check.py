"""Check 5, `success-metrics`."""

from collections import Counter
from collections.abc import Sequence

from config.policy import Metric, Policy
from config.text import plural
from jobs.checks.base import Check
from jobs.checks.gate_result import conclude
from jobs.checks.metrics.measured import read_measured
from jobs.checks.metrics.reading import Reading
from jobs.checks.metrics.stated import MetricJudge, unjudged
from jobs.checks.model_context import sources_for
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import StatedMetric, plain_command
from jobs.contracts.verdict import CommandRun
from jobs.model.connect import NO_MODEL, Model
from jobs.model.overview import show_facts
from jobs.workspace.change import Change

# The code `no-model` stands for criteria, and lapses once none of them is undecided.
_NO_MODEL = Undecided(code="metric-unjudged", reason=f"The spec's metrics were not judged. {NO_MODEL.reason}")


def check_metrics(
    change: Change,
    policy: Policy,
    *,
    stated: Sequence[StatedMetric],
    measured: Sequence[tuple[Metric, CommandRun]],
    runs: Sequence[CommandRun],
    model: Model | None,
) -> CheckResult:
    """A metric of the policy that `measured` lacks is undecided."""
    run_of = dict.fromkeys(policy.metrics) | dict(measured)
    readings = [read_measured(metric, run) for metric, run in run_of.items()]
    if model is None:
        readings += [unjudged(metric, _NO_MODEL, blocks=policy.criteria == "required") for metric in stated]
    elif stated:
        readings += _judge(change, policy, stated, [*runs, *(run for _, run in measured)], model)
    counts = Counter(reading.standing for reading in readings)
    tally = ", ".join(f"{count} {standing}" for standing, count in counts.items())
    return conclude(
        "success-metrics",
        CheckResult.join(reading.observations for reading in readings),
        headline=f"{plural(len(readings), 'metric')}: {tally}." if readings else "No metrics are stated.",
        applies=counts["met"] > 0,
    )


def _judge(
    change: Change, policy: Policy, stated: Sequence[StatedMetric], runs: Sequence[CommandRun], model: Model
) -> list[Reading]:
    sources = sources_for(change, policy, runs)
    return model.each(MetricJudge(model, policy, sources, show_facts(change, sources)).read, stated)


def _run(context: ReviewContext) -> CheckResult:
    policy, runs = context.policy, context.commands.runs
    measured = [(metric, context.checkout.run(plain_command(metric.command, metric.name))) for metric in policy.metrics]
    return check_metrics(
        context.change, policy, stated=context.inputs.metrics, measured=measured, runs=runs, model=context.model
    )


CHECK = Check("success-metrics", _run, needs=("sandbox", "model"))
