"""The metrics, as they stand at one scrape."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from redis import RedisError

from jobs.queue.agenda import Agenda
from jobs.queue.metrics import DURATION_BOUNDS, OUTCOMES, lowest_rate_limit, read_counters
from jobs.queue.tasks import Lane


@dataclass(frozen=True)
class Readings(Collector):
    agenda: Agenda
    answers: Mapping[int, int]  # how often this process gave each status to a delivery

    def collect(self) -> Iterator[Metric]:
        deliveries = CounterMetricFamily("verdictbot_deliveries", "Webhook deliveries, by answer.", labels=["status"])
        for status, amount in sorted(self.answers.items()):
            deliveries.add_metric([str(status)], amount)
        yield deliveries
        try:
            shared = [*self._gauges(), *_counters(read_counters(self.agenda.redis))]
        except RedisError:
            shared = []
        yield GaugeMetricFamily("verdictbot_redis_up", "Whether Redis answers.", bool(shared))
        yield from shared

    def _gauges(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily("verdictbot_queue_depth", "Tasks that wait for a worker.", labels=["lane"])
        workers = GaugeMetricFamily("verdictbot_workers", "Workers that were heard from lately.", labels=["lane"])
        for lane in get_args(Lane):
            depth.add_metric([lane], self.agenda.waiting(lane))
            workers.add_metric([lane], self.agenda.workers(lane))
        yield from (depth, workers)
        meaning = "Requests left this hour, for the installation that has the fewest."
        yield GaugeMetricFamily("verdictbot_github_rate_limit_remaining", meaning, lowest_rate_limit(self.agenda.redis))


def _counters(counted: Mapping[tuple[str, ...], float]) -> Iterator[Metric]:
    """Every series starts at zero, or Prometheus would miss its first increase."""
    verdicts = CounterMetricFamily("verdictbot_verdicts", "Runs that ended.", labels=["kind", "verdict"])
    durations = HistogramMetricFamily("verdictbot_run_duration_seconds", "How long they took.", labels=["kind"])
    bounds = [*map(str, DURATION_BOUNDS), "+Inf"]
    for kind, outcomes in OUTCOMES.items():
        for outcome in outcomes:
            verdicts.add_metric([kind, outcome], counted["runs", kind, outcome])
        within = accumulate(counted["runs_within", kind, bound] for bound in bounds)
        durations.add_metric([kind], list(zip(bounds, within, strict=True)), counted["seconds", kind])
    tokens = CounterMetricFamily("verdictbot_model_tokens", "Tokens of runs that ended.", labels=["direction"])
    for direction in ("input", "output"):
        tokens.add_metric([direction], counted["tokens", direction])
    yield from (verdicts, durations, tokens)
    yield CounterMetricFamily("verdictbot_model_cost_usd", "Their cost, at list prices.", counted[("cost",)])
