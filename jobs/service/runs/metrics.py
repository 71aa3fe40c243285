"""Counters that all processes share through Redis. No label names a repository, an account or a run."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, cast, get_args

from redis import Redis

from jobs.contracts.plan import PlanResult
from jobs.contracts.verdict import Usage, Verdict
from jobs.github.api.models import RateLimit
from jobs.queue.connection import PREFIX

RunKind = Literal["review", "plan"]

OUTCOMES = {"review": (*get_args(Verdict), "error"), "plan": (*get_args(PlanResult), "error")}
DURATION_BOUNDS = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600)

_COUNTERS = f"{PREFIX}metrics"
_RATE_LIMITS = f"{PREFIX}rate-limits"


def count_run(redis: Redis, kind: RunKind, outcome: str, seconds: float, usage: Usage) -> None:
    bound = next((str(bound) for bound in DURATION_BOUNDS if seconds <= bound), "+Inf")
    amounts: dict[tuple[str, ...], float] = {
        ("runs", kind, outcome): 1,
        ("runs_within", kind, bound): 1,
        ("seconds", kind): seconds,
        ("tokens", "input"): usage.input_tokens,
        ("tokens", "output"): usage.output_tokens,
        ("cost",): usage.cost_usd,
    }
    with redis.pipeline() as pipeline:
        for key, amount in amounts.items():
            pipeline.hincrbyfloat(_COUNTERS, " ".join(key), amount)
        pipeline.execute()


def read_counters(redis: Redis) -> Mapping[tuple[str, ...], float]:
    """Keyed by a counter's name and the values of its labels. A missing counter is zero."""
    counted = redis.hgetall(_COUNTERS).items()
    return defaultdict(float, {tuple(cast(bytes, key).decode().split()): float(amount) for key, amount in counted})


def record_rate_limit(redis: Redis, installation: int, limit: RateLimit) -> None:
    with redis.pipeline() as pipeline:
        pipeline.hset(_RATE_LIMITS, str(installation), limit.model_dump_json())
        pipeline.expire(_RATE_LIMITS, 3600)
        pipeline.execute()


def lowest_rate_limit(redis: Redis) -> int | None:
    """None if no rate limit was seen in its current hour."""
    limits = map(RateLimit.model_validate_json, redis.hvals(_RATE_LIMITS))
    return min((limit.remaining for limit in limits if limit.resets_at > time.time()), default=None)
