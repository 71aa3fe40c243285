"""What the routes share."""

from dataclasses import dataclass

from fastapi import Request

from config.settings.github import GitHubSettings
from jobs.queue.agenda import Agenda
from jobs.queue.intake import Intake


@dataclass
class State:
    agenda: Agenda
    intake: Intake
    github: GitHubSettings

    @property
    def unconfigured(self) -> str | None:
        """What to tell people while the App's credentials are missing."""
        missing = self.github.missing
        return f"Webhooks are refused until these are set: {'; '.join(missing)}." if missing else None


def state_of(request: Request) -> State:
    state: State = request.app.state.shared
    return state
