"""The durable list of what is to be done. A task stays on it until a worker has finished it.

RQ supplies the workers. Its jobs are only tickets, each good for the next task of a lane, so a lost or doubled job
costs nothing, and the choice of task can be fair to all repositories.
"""

import secrets
from dataclasses import dataclass
from typing import Any

from redis import Redis
from rq import Queue, Worker
from rq.serializers import JSONSerializer

from config.settings.service import ServiceSettings
from jobs.queue import scripts
from jobs.queue.connection import PREFIX
from jobs.queue.notes import NOTE, Note
from jobs.queue.tasks import Lane, Repo, Task

REDELIVERY_SECONDS = 3 * 24 * 3600  # how far back GitHub can redeliver

_PERFORM = "jobs.queue.perform.perform"
_DESK_TIMEOUT_SECONDS = 600
_GRACE_SECONDS = 120  # the desk ends an overdue review first, and says so


class ClaimLostError(Exception):
    """The task was dropped, or given to another worker."""


class Agenda:
    def __init__(self, redis: Redis, settings: ServiceSettings) -> None:
        self.redis = redis
        self.settings = settings
        self._queues: dict[Lane, Queue] = {}

    def put(self, task: Task, note: Note | None = None) -> None:
        """With a note, the task is done at least once more. Without, it is only added if it is absent."""
        keys, arguments = put_request(task, note)
        if self.run(scripts.PUT, keys, *arguments):
            self.call_worker(task.lane)

    def drop(self, task: Task) -> None:
        """Take the task off the agenda. A worker that has it stops."""
        lane, *records = _keys(task)
        with self.redis.pipeline() as steps:
            steps.zrem(lane, task.key)
            steps.delete(*records)
            steps.execute()

    def tasks_of(self, repo: Repo) -> list[Task]:
        keys = self.redis.scan_iter(f"{PREFIX}task:{repo.id}/*", count=1000)
        return [Task.model_validate_json(task) for key in keys if (task := self.redis.hget(key, "task"))]

    def pause(self, installation: int, seconds: float) -> None:
        """Tell every worker that GitHub wants this installation to wait."""
        self.redis.set(f"{PREFIX}pause:{installation}", 1, px=int(seconds * 1000) + 1)

    def paused_for(self, installation: int) -> float:
        return max(self.redis.pttl(f"{PREFIX}pause:{installation}"), 0) / 1000

    def claim(self, lane: Lane) -> "Claim | None":
        owner = secrets.token_hex(8)
        keys = [_lane_key(lane), f"{PREFIX}turns:{lane}"]
        found = self.run(scripts.CLAIM, keys, PREFIX, owner, self.settings.lease_seconds)
        if found is None:
            return None
        task, faults, refusals, packed = found
        notes = tuple(map(NOTE.validate_json, packed))
        return Claim(self, Task.model_validate_json(task), notes, faults, refusals, owner)

    def waiting(self, lane: Lane) -> int:
        return int(self.run(scripts.DUE, [_lane_key(lane)]))

    def workers(self, lane: Lane) -> int:
        """Those that have been heard from lately."""
        keys = Worker.all_keys(queue=self.queue(lane))
        return self.redis.exists(*keys) if keys else 0

    def queue(self, lane: Lane) -> Queue:
        if lane not in self._queues:
            self._queues[lane] = Queue(f"verdictbot-{lane}", connection=self.redis, serializer=JSONSerializer)
        return self._queues[lane]

    def call_worker(self, lane: Lane) -> None:
        timeout = _DESK_TIMEOUT_SECONDS if lane == "desk" else int(self.settings.review_timeout) + _GRACE_SECONDS
        self.queue(lane).enqueue(_PERFORM, lane, job_timeout=timeout, result_ttl=0, failure_ttl=3600)

    def call_missing_workers(self, lane: Lane) -> None:
        """One for each task that none is coming for: its time has come, its worker died, or its job was lost."""
        for _ in range(self.waiting(lane) - len(self.queue(lane))):
            self.call_worker(lane)

    def run(self, script: str, keys: list[str], *arguments: str | bytes | float) -> Any:
        return self.redis.register_script(script)(keys, arguments)


@dataclass(frozen=True)
class Claim:
    """One worker's hold on a task, for as long as it renews the lease."""

    agenda: Agenda
    task: Task
    notes: tuple[Note, ...]
    faults: int  # attempts in a row that failed or died
    refusals: int  # the last of those, in a row, that GitHub refused
    owner: str

    def renew(self) -> None:
        self._as_owner(scripts.RENEW, self.agenda.settings.lease_seconds)

    def save(self, key: str, value: bytes, seconds: int) -> None:
        """Write a record, unless the task has been lost: work that was overtaken cannot overwrite anything."""
        self._as_owner(scripts.SAVE, value, seconds, record=key)

    def postpone(self, seconds: float, *, fault: bool, refused: bool = False) -> None:
        self._as_owner(scripts.POSTPONE, seconds, int(fault), self.refusals + 1 if refused else 0)

    def finish(self, again_in: float | None = None) -> None:
        self._as_owner(scripts.FINISH, len(self.notes), "" if again_in is None else again_in)

    def _as_owner(self, script: str, *arguments: str | bytes | float, record: str | None = None) -> None:
        keys = [*_keys(self.task), *([record] if record else [])]
        if not self.agenda.run(script, keys, self.task.key, self.owner, *arguments):
            raise ClaimLostError(self.task.key)


def put_request(task: Task, note: Note | None, delivery: str | None = None) -> tuple[list[str], list[str]]:
    """The keys and arguments of the PUT script."""
    once = [f"{PREFIX}delivery:{delivery}:{task.key}"] if delivery else []
    noted = note.model_dump_json() if note else ""
    return [*_keys(task), *once], [task.key, task.model_dump_json(), noted, str(REDELIVERY_SECONDS)]


def _lane_key(lane: Lane) -> str:
    return f"{PREFIX}lane:{lane}"


def _keys(task: Task) -> list[str]:
    return [_lane_key(task.lane), f"{PREFIX}task:{task.key}", f"{PREFIX}notes:{task.key}"]
