"""The metrics in Prometheus's format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

from fastapi import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from redis import RedisError

from jobs.queue.task_queue import TaskQueue
from jobs.queue.tasks import LANES
from jobs.service.run_log import DURATION_BOUNDS, OUTCOMES, lowest_rate_limit, read_counters


@dataclass(frozen=True)
class MetricsCollector(Collector):
    queue: TaskQueue
    delivery_statuses: Mapping[int, int]  # of this process only

    def response(self) -> Response:
        return Response(generate_latest(self), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def collect(self) -> Iterator[Metric]:
        help_text = "Webhook deliveries, by response status."
        deliveries = CounterMetricFamily("verdictbot_deliveries", help_text, labels=["status"])
        for status, amount in sorted(self.delivery_statuses.items()):
            deliveries.add_metric([str(status)], amount)
        yield deliveries
        try:
            shared = [*self._gauges(), *_counters(read_counters(self.queue.redis))]
        except RedisError:
            shared = []
        yield GaugeMetricFamily("verdictbot_redis_up", "Whether Redis answers.", bool(shared))
        yield from shared

    def _gauges(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily("verdictbot_queue_depth", "Tasks that wait for a worker.", labels=["lane"])
        workers = GaugeMetricFamily("verdictbot_workers", "Workers with a recent heartbeat.", labels=["lane"])
        for lane in LANES:
            depth.add_metric([lane], self.queue.count_due(lane))
            workers.add_metric([lane], self.queue.count_workers(lane))
        yield from (depth, workers)
        help_text = "Requests left this hour, for the installation that has the fewest."
        remaining = lowest_rate_limit(self.queue.redis)
        yield GaugeMetricFamily("verdictbot_github_rate_limit_remaining", help_text, remaining)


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
