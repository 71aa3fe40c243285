"""The plan review's checkpoints in Redis, by repository, plan and focus."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from jobs.queue.store import record_key
from jobs.queue.task_queue import PREFIX, Lease

# KEYS: lock. ARGV: task, prefix, seconds. A lock lapses when its task leaves the queue, so a kill needs no timeout.
_LOCK = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] and redis.call('EXISTS', ARGV[2] .. 'task:' .. holder) == 1 then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[3])
return 1
"""


class PlanLockedError(Exception):
    """Another task is reviewing the same plan."""


class RedisCheckpoints:
    """A focused review is stored separately, so that it never stands in for the full one, or for another focus."""

    def __init__(self, lease: Lease, focus: str | None) -> None:
        self._lease = lease
        self._seconds = lease.queue.settings.retention_seconds
        self._prefix = record_key(lease.task.repo, "plan/")
        self._focus = _digest((focus or "").encode(errors="replace"))

    def get(self, key: str) -> bytes | None:
        packed = self._lease.queue.redis.get(self._redis_key(key))
        return zlib.decompress(packed) if isinstance(packed, bytes) else None

    def put(self, key: str, data: bytes) -> None:
        self._lease.save(self._redis_key(key), zlib.compress(data, 1), self._seconds)

    def digest(self, key: str) -> str:
        """Identifies the point that the review of this plan has reached."""
        return _digest(f"{self._redis_key(key)}\0".encode() + (self.get(key) or b""))

    @contextmanager
    def locked(self, key: str) -> Iterator[None]:
        lock = f"{self._prefix}{key}:lock"
        if not self._lease.queue.run_script(_LOCK, [lock], self._lease.task.key, PREFIX, self._seconds):
            raise PlanLockedError
        try:
            yield
        finally:
            self._lease.save(lock, b"nobody", 1)

    def _redis_key(self, key: str) -> str:
        return f"{self._prefix}{key}/{self._focus}:checkpoint"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
