"""Records in Redis. All expire, and all of one repository share a prefix."""

import secrets
import zlib
from typing import TypeVar

from pydantic import ValidationError
from redis import Redis

from jobs.queue.agenda import Claim
from jobs.queue.connection import PREFIX
from jobs.queue.tasks import Repo, Stored, Task

Record = TypeVar("Record", bound=Stored)
Owner = Repo | Task | str  # the last is a run's id

DAY_SECONDS = 24 * 3600


class UnreadableError(Exception):
    def __init__(self, kind: type[Stored]) -> None:
        super().__init__(f"A {kind.__name__} record in Redis is damaged, or from another version of verdictbot.")


def new_run_id(repo: Repo) -> str:
    return f"{repo.id}-{secrets.token_hex(16)}"


def record_key(of: Owner, part: str) -> str:
    name = of.key if isinstance(of, Task) else f"{of.id}/" if isinstance(of, Repo) else of.replace("-", "/run/", 1)
    return f"{PREFIX}record:{name}:{part}"


def pack(record: Stored) -> bytes:
    return zlib.compress(record.model_dump_json().encode(), 1)


class Store:
    """A record is named by its type and by what it is about."""

    def __init__(self, redis: Redis, retention_days: int) -> None:
        self._redis = redis
        self._seconds = retention_days * DAY_SECONDS

    def load(self, kind: type[Record], of: Owner) -> Record | None:
        packed = self._redis.get(key_of(kind, of))
        try:
            return kind.model_validate_json(zlib.decompress(packed)) if isinstance(packed, bytes) else None
        except (ValidationError, zlib.error):
            raise UnreadableError(kind) from None

    def save(self, claim: Claim, of: Owner, record: Stored) -> None:
        claim.save(key_of(type(record), of), pack(record), self._seconds)

    def prolong(self, of: Owner, *kinds: type[Stored]) -> None:
        with self._redis.pipeline() as steps:
            for kind in kinds:
                steps.expire(key_of(kind, of), self._seconds)
            steps.execute()

    def link_issue(self, issue: str, pull: Task) -> None:
        with self._redis.pipeline() as steps:
            steps.sadd(_issue_key(issue), pull.model_dump_json())
            steps.expire(_issue_key(issue), self._seconds)
            steps.execute()

    def pulls_closing(self, issue: str) -> list[Task]:
        return [Task.model_validate_json(each) for each in self._redis.smembers(_issue_key(issue))]

    def forget(self, repo: Repo) -> None:
        for key in self._redis.scan_iter(f"{PREFIX}record:{repo.id}/*", count=1000):
            self._redis.delete(key)


def key_of(kind: type[Stored], of: Owner) -> str:
    return record_key(of, kind.__name__.lower())


def _issue_key(issue: str) -> str:
    return f"{PREFIX}issue:{issue.lower()}"
