"""The App's tokens, which are kept in memory only."""

import time
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from githubkit.auth.app import AppAuth
from jwt import PyJWTError
from pydantic import Field, SecretStr

from config.errors import UsageError
from config.settings.base import PREFIX
from jobs.contracts.base import Value
from jobs.github.api.errors import NotFoundError, UnprocessableError
from jobs.github.api.responses import parse
from jobs.github.api.transport import Credentials, GitHubConnection, Transport, path

# Git cannot renew a token while it runs, and may run for 15 minutes.
_RENEWAL_MARGIN_SECONDS = 20 * 60


class AppToken(Credentials):
    """The App's JSON Web Token, which githubkit signs and renews."""

    def __init__(self, connection: GitHubConnection) -> None:
        settings = connection.settings
        if settings.app_id is None:
            raise UsageError(f"Set {PREFIX}APP_ID.")
        self._connection, self._app_id, self._pem = connection, settings.app_id, settings.read_private_key()

    @cached_property
    def _auth(self) -> AppAuth:
        """PyJWT also takes a loaded key, which saves it checking the key again for each token."""
        key = load_pem_private_key(self._pem.encode(), None)
        return AppAuth(self._connection, self._app_id, key)  # type: ignore[arg-type]

    def token(self) -> str:
        try:
            return self._auth.get_jwt()
        except (PyJWTError, ValueError, TypeError):
            raise UsageError("The App's private key is damaged. Use the .pem file that GitHub gave you.") from None


class AccessToken(Value):
    token: SecretStr
    expires_at: datetime
    permissions: dict[str, str] = Field(default_factory=dict)


class InstallationToken(Credentials):
    """A token for one repository, by name or id, with the given permissions or else all that the installation has."""

    def __init__(
        self, app: Transport, installation_id: int, repository: str | int, permissions: Mapping[str, str] | None = None
    ) -> None:
        self._app = app
        self._route = path("app", "installations", installation_id, "access_tokens")
        which = {"repository_ids" if isinstance(repository, int) else "repositories": [repository]}
        self._scope = which | ({"permissions": permissions} if permissions else {})
        self._token: AccessToken | None = None

    def _current(self) -> AccessToken:
        if self._token is None or self._token.expires_at.timestamp() - time.time() < _RENEWAL_MARGIN_SECONDS:
            self._token = self._request()
        return self._token

    def token(self) -> str:
        return self._current().token.get_secret_value()

    def permissions(self) -> dict[str, str]:
        return self._current().permissions

    def discard(self) -> bool:
        self._token = None
        return True

    def _request(self) -> AccessToken:
        try:
            return parse(AccessToken, self._app.write("POST", self._route, self._scope, repeatable=True))
        except UnprocessableError as error:
            # The repository has left the installation. Callers must not take that for a refusal of their content.
            raise NotFoundError(str(error)) from None
