"""Counters that all processes share through Redis. No label names a repository, an account or a run."""

from collections.abc import Mapping
from typing import Literal

from redis import Redis

from jobs.contracts.verdict import Usage
from jobs.queue.connection import PREFIX

RunKind = Literal["review", "plan"]

DURATION_BOUNDS = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600)

_COUNTERS = f"{PREFIX}metrics:1"


def count(redis: Redis, amounts: Mapping[tuple[str, ...], float]) -> None:
    """Each key is a counter's name, followed by the values of its labels."""
    with redis.pipeline() as steps:
        for key, amount in amounts.items():
            steps.hincrbyfloat(_COUNTERS, " ".join(key), amount)
        steps.execute()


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
    count(redis, amounts)
