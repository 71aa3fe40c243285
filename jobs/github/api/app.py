"""Creates clients: for the App itself, for its installations, and for a person's token."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Self

from pydantic import AliasPath, Field, SecretStr

from config.settings.github import GitHubSettings, Registration
from jobs.github.api.credentials import AppToken, InstallationToken
from jobs.github.api.models import AppIdentity, Delivery, Installation, Resource, Text
from jobs.github.api.repository import RepositoryClient
from jobs.github.api.responses import parse
from jobs.github.api.transport import Credentials, GitHubConnection, Transport, path


class InstallationGrant(Installation):
    """What an account has granted. That lags behind what the App asks for until an owner accepts the change."""

    account: str = Field("an enterprise", validation_alias=AliasPath("account", "login"))
    html_url: str
    permissions: dict[str, str]
    suspended_at: str | None = None


class _Hook(Resource):
    url: Text = ""


class _Conversion(Resource):
    id: int
    html_url: str
    pem: SecretStr
    webhook_secret: SecretStr | None = None


class AppClient:
    """Requests that are authenticated as the App. Creating the client sends nothing."""

    def __init__(self, settings: GitHubSettings) -> None:
        self._connection = GitHubConnection(settings)
        self._token = AppToken(self._connection)
        self._api = Transport(self._connection, self._token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def warm_up(self) -> None:
        """Read the key now, so that forked processes need not. Sends nothing."""
        self._token.token()

    def installation_of(self, full_name: str) -> int:
        return parse(Installation, self._api.get(path("repos", *full_name.split("/"), "installation"))).id

    def repository(self, installation_id: int, full_name: str, repository_id: int | None = None) -> RepositoryClient:
        """A client whose tokens reach this repository alone, by id if given. Keep it, and it keeps its tokens."""
        which = repository_id or full_name.partition("/")[2]
        return RepositoryClient(
            self._connection,
            full_name,
            InstallationToken(self._api, installation_id, which),
            InstallationToken(self._api, installation_id, which, {"contents": "read"}),
        )

    def identity(self) -> AppIdentity:
        return parse(AppIdentity, self._api.get("/app"))

    def installations(self) -> list[InstallationGrant]:
        return [parse(InstallationGrant, item) for item in self._api.items("/app/installations")]

    def webhook_url(self) -> str:
        return parse(_Hook, self._api.get("/app/hook/config")).url

    def deliveries(self) -> Iterator[Delivery]:
        """The last three days, newest first. Pages are fetched as they are read, so stop once you have enough."""
        return (parse(Delivery, item) for item in self._api.items("/app/hook/deliveries"))

    def redeliver(self, delivery_id: int) -> None:
        self._api.write("POST", path("app", "hook", "deliveries", delivery_id, "attempts"))


def convert_manifest(settings: GitHubSettings, code: str, public_url: str) -> Registration:
    """The last step of the manifest flow. The code works once."""
    with closing(GitHubConnection(settings)) as connection:
        response = Transport(connection, Credentials()).write("POST", path("app-manifests", code, "conversions"))
    app = parse(_Conversion, response)
    return Registration(
        html_url=app.html_url,
        github_url=settings.github_url,
        public_url=public_url,
        app_id=app.id,
        private_key=app.pem,
        webhook_secret=app.webhook_secret,
    )


@contextmanager
def open_repository(settings: GitHubSettings, full_name: str, token: str | None = None) -> Iterator[RepositoryClient]:
    """A repository as the token's owner sees it, or as anyone does."""
    credentials = Credentials(token)
    with closing(GitHubConnection(settings)) as connection:
        yield RepositoryClient(connection, full_name, credentials, credentials)
