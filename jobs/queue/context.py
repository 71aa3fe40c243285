"""What a handler works with."""

import posixpath
from dataclasses import dataclass
from functools import cached_property, lru_cache

from config.errors import PolicyError
from config.policy import Policy
from config.policy_file import POLICY_PATHS, parse_policy
from config.settings.github import GitHubSettings
from config.settings.service import ServiceSettings
from config.text import decode
from jobs.github.api.app import AppClient
from jobs.github.api.errors import NotFoundError
from jobs.github.api.repository import InstalledRepository
from jobs.queue.agenda import Agenda, Claim
from jobs.queue.notes import Note
from jobs.queue.store import Owner, Store, UnreadableError
from jobs.queue.tasks import Repo, Stored, Task

_KEPT_CLIENTS = 256


class Services:
    """What one process shares between its tasks. Tokens are kept here, and never in Redis."""

    def __init__(self, agenda: Agenda, github: GitHubSettings) -> None:
        self.agenda = agenda
        self.settings: ServiceSettings = agenda.settings
        self.github = github
        self.store = Store(agenda.redis, self.settings.retention_days)
        self.app = AppClient(github)
        self.client = lru_cache(_KEPT_CLIENTS)(self._client)

    @cached_property
    def login(self) -> str:
        return self.app.identity().login

    def _client(self, repo: Repo) -> InstalledRepository:
        return self.app.repository(repo.installation, repo.name, repo.id)


class KnownPolicy(Stored):
    """The last valid policy file that was seen on the default branch."""

    text: str


@dataclass(frozen=True)
class Work:
    services: Services
    claim: Claim

    @property
    def task(self) -> Task:
        return self.claim.task

    @property
    def store(self) -> Store:
        return self.services.store

    @property
    def client(self) -> InstalledRepository:
        return self.services.client(self.task.repo)

    def save(self, record: Stored, of: Owner | None = None) -> None:
        self.store.save(self.claim, of or self.task, record)

    def tell(self, task: Task, note: Note | None = None) -> None:
        self.claim.renew()  # raises if this work has been overtaken
        self.services.agenda.put(task, note)

    def can_write(self, login: str) -> bool:
        try:
            return self.client.permission(login) in ("admin", "write")
        except NotFoundError:
            return False

    @cached_property
    def policy(self) -> Policy:
        """For the desk, which cannot wait for a clone. Under a broken file the last valid one says who may override."""
        try:
            text = self._policy_text()
            policy = parse_policy(text)
        except PolicyError:
            return self.last_policy
        self.save(KnownPolicy(text=text), self.task.repo)
        return policy

    @property
    def last_policy(self) -> Policy:
        """Never fails, as the report of a failure needs it."""
        try:
            known = self.store.load(KnownPolicy, self.task.repo)
            return parse_policy(known.text if known else "")
        except (UnreadableError, PolicyError):
            return Policy()

    def _policy_text(self) -> str:
        """A review finds the file in any case of letters, and GitHub's API only by its exact name."""
        if (data := self.client.file(POLICY_PATHS[0])) is not None:
            return decode(data)
        listed = self.client.paths_in(posixpath.dirname(POLICY_PATHS[0]))
        path = next((each for each in listed if each.lower() in POLICY_PATHS), None)
        if path and (data := self.client.file(path)) is None:
            raise PolicyError(f"{path} is not a file.")
        return decode(data or b"")
