"""The plan engine's store, in Redis: one for each repository and focus."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from jobs.queue.agenda import Claim
from jobs.queue.connection import PREFIX
from jobs.queue.store import DAY_SECONDS, record_key

# KEYS: lock. ARGV: task, prefix, seconds. A lock lapses when its task leaves the agenda, so a kill needs no timeout.
_LOCK = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] and redis.call('EXISTS', ARGV[2] .. 'task:' .. holder) == 1 then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[3])
return 1
"""


class BusyError(Exception):
    """Another task is reviewing the same plan."""


class Checkpoints:
    """A focused review is kept apart, so that it never stands in for the whole one, or for another focus."""

    def __init__(self, claim: Claim, focus: str | None) -> None:
        self._claim = claim
        self._agenda = claim.agenda
        self._seconds = claim.agenda.settings.retention_days * DAY_SECONDS
        self._prefix = record_key(claim.task.repo, "plan/")
        self._focus = _digest((focus or "").encode(errors="replace"))

    def get(self, key: str) -> bytes | None:
        packed = self._agenda.redis.get(self._name(key))
        return zlib.decompress(packed) if isinstance(packed, bytes) else None

    def put(self, key: str, data: bytes) -> None:
        self._claim.save(self._name(key), zlib.compress(data, 1), self._seconds)

    def mark(self, key: str) -> str:
        """Names the point that the review of this plan has reached."""
        return _digest(f"{self._name(key)}\0".encode() + (self.get(key) or b""))

    @contextmanager
    def alone_with(self, key: str) -> Iterator[None]:
        lock = f"{self._prefix}{key}:lock"
        if not self._agenda.run(_LOCK, [lock], self._claim.task.key, PREFIX, self._seconds):
            raise BusyError
        try:
            yield
        finally:
            self._claim.save(lock, b"nobody", 1)

    def _name(self, key: str) -> str:
        return f"{self._prefix}{key}/{self._focus}:checkpoint"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
