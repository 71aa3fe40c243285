"""Connections to Redis, and the prefix of our keys in it."""

import re

from redis import Redis, RedisError
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from config.errors import UsageError
from config.settings.service import ServiceSettings

PREFIX = "verdictbot:1:"  # the number versions the layout of keys and plain values; a JSON record has its own version
WORKER_RETRY_SECONDS = 120  # a finished task's result is worth keeping through a restart of Redis

_RETRY_PAUSE_SECONDS = 0.2


def connect(url: str, *, retry_for: float = 0, timeout: float = 5) -> Redis:
    """A command waits `retry_for` seconds for a Redis that is restarting. A stale connection always gets one retry."""
    retry = Retry(ConstantBackoff(_RETRY_PAUSE_SECONDS if retry_for else 0), 1 + int(retry_for / _RETRY_PAUSE_SECONDS))
    return Redis.from_url(url, socket_timeout=timeout, socket_connect_timeout=timeout, retry=retry)


def redis_url(settings: ServiceSettings) -> str:
    if settings.redis_url is None:
        raise UsageError("Set VERDICTBOT_REDIS_URL to the Redis that `verdictbot serve` uses.")
    return settings.redis_url.get_secret_value()


def require_redis(settings: ServiceSettings) -> None:
    try:
        with connect(redis_url(settings)) as redis:
            redis.ping()
    except (RedisError, ValueError, TypeError) as error:
        reason = re.sub(r"//\S*@", "//", str(error))
        raise UsageError(f"Cannot use the Redis that VERDICTBOT_REDIS_URL names: {reason}") from None
