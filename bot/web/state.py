"""What the routes share."""

import hmac
from collections import Counter

from config.settings.github import GitHubSettings
from config.settings.service import ServiceSettings
from jobs.queue.task_queue import AsyncProducer, TaskQueue, redis_url


class WebState:
    def __init__(self, settings: ServiceSettings, setup_token: str | None) -> None:
        self.queue = TaskQueue.connect(settings)
        self.producer = AsyncProducer(redis_url(settings))
        self.delivery_statuses: Counter[int] = Counter()
        self._github = GitHubSettings.load()
        self._setup_token = setup_token

    @property
    def github(self) -> GitHubSettings:
        """Reloaded until there is an App, as /setup may register one at any moment."""
        if self._github.has_no_app:
            self._github = GitHubSettings.load()
        return self._github

    @property
    def setup_token(self) -> str | None:
        """None once setup is closed."""
        return self._setup_token if self.github.has_no_app else None

    @property
    def credentials_problem(self) -> str | None:
        """What to tell people while the App's credentials are missing."""
        if not (missing := self.github.missing):
            return None
        other_way = " Or open the setup link in the service's log." if self.setup_token else ""
        return f"Webhooks are refused until these are set: {'; '.join(missing)}.{other_way}"


def is_same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
