"""What the routes share."""

from collections import Counter

from fastapi import Request

from config.settings.github import GitHubSettings
from jobs.queue.agenda import Agenda
from jobs.queue.intake import Intake


class State:
    def __init__(self, agenda: Agenda, intake: Intake, setup_token: str | None) -> None:
        self.agenda = agenda
        self.intake = intake
        self.answers: Counter[int] = Counter()  # the statuses that deliveries got
        self._github = GitHubSettings.load()
        self._setup_token = setup_token

    @property
    def github(self) -> GitHubSettings:
        """Read afresh until there is an App, as /setup may register one at any moment."""
        if self._github.has_no_app:
            self._github = GitHubSettings.load()
        return self._github

    @property
    def setup_token(self) -> str | None:
        """None once setup is closed."""
        return self._setup_token if self.github.has_no_app else None

    @property
    def unconfigured(self) -> str | None:
        """What to tell people while the App's credentials are missing."""
        if not (missing := self.github.missing):
            return None
        other_way = " Or open the setup link in the service's log." if self.setup_token else ""
        return f"Webhooks are refused until these are set: {'; '.join(missing)}.{other_way}"


def state_of(request: Request) -> State:
    state: State = request.app.state.shared
    return state
