"""Asks GitHub about the App. Nothing is written."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from bot.doctor import grants
from bot.doctor.deliveries import judge_deliveries, judge_webhook
from bot.doctor.diagnosis import Diagnosis
from config.manifest import read_manifest
from config.settings.github import GitHubSettings
from config.settings.service import ServiceSettings
from jobs.github.api.app import AppClient
from jobs.github.api.errors import GitHubError, NotFoundError, UnauthorizedError

_RECENT_DELIVERIES = 100

_WRONG_KEY = (
    "Check that the id and the key belong to the same App, that the key is still listed in its settings, "
    "and that this machine's clock is right."
)
_UNREACHED = "Check VERDICTBOT_GITHUB_URL, HTTPS_PROXY and SSL_CERT_FILE, and GitHub's status page. Then try again."


def ask_github(github: GitHubSettings, settings: ServiceSettings) -> Iterator[Diagnosis]:
    manifest = read_manifest()
    with AppClient(github) as app:
        try:
            identity = app.identity()
        except GitHubError as error:
            is_refusal = isinstance(error, UnauthorizedError | NotFoundError)
            yield Diagnosis("credentials", "fail", f"{error}.", _WRONG_KEY if is_refusal else _UNREACHED)
            return
        yield Diagnosis("credentials", "ok", f"{github.github_url} knows them as App {identity.id}, {identity.slug}.")
        yield grants.judge_permissions(identity, manifest)
        yield grants.judge_events(identity, manifest)
        questions: dict[str, Callable[[], Iterable[Diagnosis]]] = {
            "installations": lambda: grants.judge_installations(identity, app.installations(), settings),
            "webhook": lambda: [judge_webhook(_webhook_url(app), github.public_url)],
            "deliveries": lambda: [judge_deliveries(list(islice(app.deliveries(), _RECENT_DELIVERIES)))],
        }
        for name, judge in questions.items():
            try:
                yield from judge()
            except GitHubError as error:
                yield Diagnosis(name, "fail", f"{error}.", _UNREACHED)


def _webhook_url(app: AppClient) -> str:
    try:
        return app.webhook_url()
    except NotFoundError:  # an App whose webhook is switched off
        return ""
