"""Who is asking, and what they may do."""

import secrets
import time
from base64 import b64decode
from dataclasses import dataclass, field
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.fakes.github.records import App, Installation, RefusedError

_LEVELS = (None, "read", "write")
_JWT_LIFE_SECONDS = 600


@cache
def _key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key():
    return _key().private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


def covers(granted, wanted):
    return _LEVELS.index(granted) >= _LEVELS.index(wanted)


@dataclass(eq=False)
class Token:
    """An installation's token, or without an App a person's."""

    login: str
    app: App | None = None
    installation: Installation | None = None
    repositories: list | None = None  # None: all of the installation's
    permissions: dict = field(default_factory=dict)
    expires_at: float = float("inf")
    # Long, with dots and dashes, as GitHub's newer tokens are.
    text: str = field(default_factory=lambda: f"ghs_1_{secrets.token_urlsafe(190)}.a-{secrets.token_urlsafe(190)}")

    def reaches(self, repo):
        if self.app is None:
            return self.login in repo.people
        named = self.repositories is None or repo.name in self.repositories
        return repo.installed and repo.installation is self.installation and named

    def allows(self, repo, scope, level):
        if self.app is None:
            return level == "read" or repo.people[self.login] in ("write", "maintain", "admin")
        return covers(self.permissions.get(scope), level)


def _credential(request):
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic" and request.operation.startswith("git/"):
        return b64decode(value).decode().removeprefix("x-access-token:")
    return value


def require_app(github, request):
    try:
        claims = jwt.decode(_credential(request), _key().public_key(), ["RS256"], {"require": ["iat", "exp", "iss"]})
    except jwt.PyJWTError as error:
        raise RefusedError(401, f"A JSON web token could not be decoded: {error}") from None
    if claims["exp"] > time.time() + _JWT_LIFE_SECONDS:
        raise RefusedError(401, "'Expiration time' claim ('exp') is too far in the future", violation=True)
    if str(claims["iss"]) != str(github.app.id):
        raise RefusedError(404, "Integration not found")


def identify(github, request):
    """The caller's token, or None for an anonymous one."""
    if "Authorization" not in request.headers:
        return None
    token = github.tokens.get(_credential(request))
    if token is None or token.expires_at <= time.time() or (token.installation and not token.installation.active):
        raise RefusedError(401, "Bad credentials")
    return token


def authorize(token, repo, scope, level):
    inside = repo is not None and token is not None and token.reaches(repo)
    if repo is None or (repo.private and not inside):
        raise RefusedError(404, "Not Found")
    if level == "read" and not repo.private and scope != "metadata":
        return
    if token is None:
        raise RefusedError(401, "Requires authentication")
    if not (inside and token.allows(repo, scope, level)):
        raise RefusedError(403, "Resource not accessible by integration")
