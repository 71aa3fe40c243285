"""Check 5, `success-metrics`."""

from collections import Counter
from collections.abc import Sequence

from config.policy import Metric, Policy
from config.text import plural
from jobs.contracts.duties import StatedMetric
from jobs.contracts.findings import Observations
from jobs.contracts.verdict import CommandRun, Examined
from jobs.gate.briefing import sources_for
from jobs.gate.metrics.measured import read_measured
from jobs.gate.metrics.reading import Reading
from jobs.gate.metrics.stated import MetricJudge, unjudged
from jobs.gate.outcome import conclude
from jobs.model.connect import NO_MODEL, Model
from jobs.model.fence import fence
from jobs.model.overview import show_change
from jobs.model.sources import run_summary
from jobs.workspace.change import Change


def check_metrics(
    change: Change,
    policy: Policy,
    *,
    stated: Sequence[StatedMetric],
    measured: Sequence[tuple[Metric, CommandRun]],
    runs: Sequence[CommandRun],
    model: Model | None,
) -> Examined:
    """A metric of the policy that `measured` lacks is undecided."""
    run_of = dict.fromkeys(policy.metrics) | dict(measured)
    readings = [read_measured(metric, run) for metric, run in run_of.items()]
    if model is None:
        readings += [unjudged(metric, NO_MODEL, blocks=policy.criteria == "required") for metric in stated]
    elif stated:
        readings += _judge(change, policy, stated, [*runs, *(run for _, run in measured)], model)
    counts = Counter(reading.standing for reading in readings)
    tally = ", ".join(f"{count} {standing}" for standing, count in counts.items())
    return conclude(
        "success-metrics",
        Observations.join(reading.observations for reading in readings),
        headline=f"{plural(len(readings), 'metric')}: {tally}." if readings else "No metrics are stated.",
        applies=counts["met"] > 0,
    )


def _judge(
    change: Change, policy: Policy, stated: Sequence[StatedMetric], runs: Sequence[CommandRun], model: Model
) -> list[Reading]:
    sources = sources_for(change, policy, runs)
    commands = fence("commands", "\n".join(map(run_summary, runs)) or "No command was run.")
    judge = MetricJudge(model, policy, sources, (*show_change(change, sources).blocks, commands))
    return model.each(judge.read, stated)
