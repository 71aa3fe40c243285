"""The policy's metrics: a number from a command, held within bounds."""

from config.policy import Metric
from config.text import shorten
from jobs.checks.metrics.numbers import last_number
from jobs.checks.metrics.reading import Reading
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.verdict import CommandRun

_EVIDENCE_CHARACTERS = 600


def read_measured(metric: Metric, run: CommandRun | None) -> Reading:
    command = f"`{shorten(metric.command, 120)}`"
    if run is None or run.exit is None or run.result == "undecided":
        return _unmeasured(metric, run.note if run and run.note else f"{command} did not run to its end.")
    if run.exit != 0:
        return _missed(metric, run, f"{metric.name} could not be measured: {command} exited {run.exit}.")
    value = last_number(run.tail)
    if value is None:
        return _unmeasured(metric, f"{command} printed no number at its end. Have it print the value last.")
    if metric.min is not None and value < metric.min:
        return _missed(metric, run, f"{metric.name} is {value:.15g}, below the minimum of {metric.min:.15g}.")
    if metric.max is not None and value > metric.max:
        return _missed(metric, run, f"{metric.name} is {value:.15g}, above the maximum of {metric.max:.15g}.")
    bounds = (("at least", metric.min), ("at most", metric.max))
    wanted = " and ".join(f"{words} {bound:.15g}" for words, bound in bounds if bound is not None)
    return Reading("met", CheckResult(notes=(f"Met: {metric.name} is {value:.15g} ({wanted}), by {command}.",)))


def _missed(metric: Metric, run: CommandRun, issue: str) -> Reading:
    evidence = f"$ {metric.command}\n{run.tail[-_EVIDENCE_CHARACTERS:]}".strip()
    finding = Finding.of("success-metrics", issue, anchor=f"{metric.name} {metric.command}", evidence=evidence)
    return Reading("missed", CheckResult(findings=(finding,)))


def _unmeasured(metric: Metric, why: str) -> Reading:
    undecided = Undecided(code="metric-unmeasured", reason=f"{metric.name} was not measured. {why}")
    return Reading("not judged", CheckResult(undecided=(undecided,)))
