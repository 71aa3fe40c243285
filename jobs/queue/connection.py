"""Connections to Redis, and the names of our keys in it."""

import re

from redis import Redis, RedisError
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from config.errors import UsageError
from config.settings.service import ServiceSettings

PREFIX = "verdictbot:1:"  # with the version of the keys' layout and of plain values; a JSON record has its own

_PAUSE_SECONDS = 0.2


def connect(url: str, *, patience: float = 0, timeout: float = 5) -> Redis:
    """`patience` is how long a command waits for a Redis that is restarting. A stale connection always gets a retry."""
    retry = Retry(ConstantBackoff(_PAUSE_SECONDS if patience else 0), 1 + int(patience / _PAUSE_SECONDS))
    return Redis.from_url(url, socket_timeout=timeout, socket_connect_timeout=timeout, retry=retry)


def connect_to(settings: ServiceSettings, *, patience: float = 0, timeout: float = 5) -> Redis:
    return connect(redis_url(settings), patience=patience, timeout=timeout)


def redis_url(settings: ServiceSettings) -> str:
    if settings.redis_url is None:
        raise UsageError("Set VERDICTBOT_REDIS_URL to the Redis that `verdictbot serve` uses.")
    return settings.redis_url.get_secret_value()


def require_redis(settings: ServiceSettings) -> None:
    try:
        with connect_to(settings) as redis:
            redis.ping()
    except (RedisError, ValueError, TypeError) as error:
        reason = re.sub(r"//\S*@", "//", str(error))
        raise UsageError(f"Cannot use the Redis that VERDICTBOT_REDIS_URL names: {reason}") from None
