"""What a task's handler works with."""

import posixpath
from dataclasses import dataclass
from functools import cached_property, lru_cache

from config.errors import PolicyError
from config.policy import POLICY_PATHS, Policy, parse_policy
from config.settings.github import GitHubSettings
from config.settings.service import ServiceSettings
from config.text import decode
from jobs.github.api.app import AppClient
from jobs.github.api.errors import NotFoundError
from jobs.github.api.repository import RepositoryClient
from jobs.queue.store import Owner, Record, RecordStore, UnreadableRecordError
from jobs.queue.task_queue import Lease
from jobs.queue.tasks import Task
from jobs.service.messages import MESSAGE, Message

MAX_FAILURES = 4  # after this many failed attempts in a row, a task reports its failure in the check

_CACHED_CLIENTS = 256


class GitHubClients:
    """One process's clients, shared by its tasks. Tokens are cached here, and never in Redis."""

    def __init__(self, settings: GitHubSettings) -> None:
        self.settings = settings
        self.app = AppClient(settings)
        self.repository = lru_cache(_CACHED_CLIENTS)(self.app.repository)

    @cached_property
    def login(self) -> str:
        return self.app.identity().login


class LastValidPolicy(Record):
    """The last valid policy file that was seen on the default branch."""

    key_suffix = "knownpolicy"

    text: str


@dataclass(frozen=True)
class TaskContext:
    lease: Lease
    github: GitHubClients

    @property
    def task(self) -> Task:
        return self.lease.task

    @property
    def settings(self) -> ServiceSettings:
        return self.lease.queue.settings

    @property
    def store(self) -> RecordStore:
        return RecordStore(self.lease.queue)

    @property
    def client(self) -> RepositoryClient:
        return self.github.repository(self.task.repo.installation, self.task.repo.name, self.task.repo.id)

    @cached_property
    def messages(self) -> tuple[Message, ...]:
        return tuple(map(MESSAGE.validate_json, self.lease.messages))

    @property
    def deliveries(self) -> tuple[str, ...]:
        """The latest webhook deliveries behind this attempt, for the log."""
        return tuple(message.delivery for message in self.messages if message.delivery)[-10:]

    def save(self, record: Record, owner: Owner | None = None) -> None:
        self.store.save(self.lease, owner or self.task, record)

    def send(self, task: Task, message: Message | None = None) -> None:
        self.lease.renew()  # raises if another worker has taken over
        self.lease.queue.put(task, message)

    def task_for(self, subject: str) -> Task:
        """The pull request or merge group behind a view's subject: `pull/12`, `plan/12` or `group/<commit>`."""
        kind, _, ref = subject.partition("/")
        return self.task.sibling("group" if kind == "group" else "pull", ref)

    def can_write(self, login: str) -> bool:
        try:
            return self.client.permission(login) in ("admin", "write")
        except NotFoundError:
            return False

    @cached_property
    def policy(self) -> Policy:
        """Read through the API, as fast tasks cannot wait for a clone. If it is broken, the last valid one counts."""
        try:
            text = self._policy_text()
            policy = parse_policy(text)
        except PolicyError:
            return self.last_valid_policy
        self.save(LastValidPolicy(text=text), self.task.repo)
        return policy

    @property
    def last_valid_policy(self) -> Policy:
        """Never raises, as it is needed to report a failure."""
        try:
            stored = self.store.load(LastValidPolicy, self.task.repo)
            return parse_policy(stored.text if stored else "")
        except (UnreadableRecordError, PolicyError):
            return Policy()

    def _policy_text(self) -> str:
        """A review finds the file in any letter case, but GitHub's API only by its exact name."""
        if (data := self.client.file(POLICY_PATHS[0])) is not None:
            return decode(data)
        listed = self.client.paths_in(posixpath.dirname(POLICY_PATHS[0]))
        path = next((path for path in listed if path.lower() in POLICY_PATHS), None)
        if path and (data := self.client.file(path)) is None:
            raise PolicyError(f"{path} is not a file.")
        return decode(data or b"")
