"""The setup form, the App manifest that follows from it, and the signed `state` that GitHub sends back. Pure."""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from bot.web.state import is_same_secret
from config.manifest import Manifest
from config.settings.github import clean_public_url

_LOGIN = re.compile(r"[A-Za-z0-9][\w-]{0,38}", re.ASCII)
_MAX_NAME_LENGTH = 34  # GitHub's limit


class SetupFormError(Exception):
    """The message says what to enter."""


@dataclass(frozen=True)
class SetupForm:
    public_url: str
    organisation: str = ""
    write: bool = False
    public: bool = False

    @classmethod
    def of(cls, fields: Mapping[str, str], public_url: str) -> Self:
        organisation = fields.get("organisation", "").strip().removeprefix("@")
        return cls(public_url, organisation, "write" in fields, "public" in fields)

    def validated(self, github_url: str) -> "SetupForm":
        try:
            url = clean_public_url(self.public_url)
        except ValueError as error:
            raise SetupFormError(f"The public URL {error}.") from None
        if github_url == "https://github.com" and is_local(url):
            raise SetupFormError(f"GitHub cannot reach {url}. Give the address of a TLS proxy or a tunnel.")
        if self.organisation and not _LOGIN.fullmatch(self.organisation):
            raise SetupFormError("Give the organisation's name as it is in its URL on GitHub, such as `acme`.")
        return SetupForm(url, self.organisation, self.write, self.public)

    def manifest(self, base: Manifest) -> Manifest:
        """An App's name is unique on all of GitHub, so it gets a suffix. GitHub lets the operator change it."""
        suffix = self.organisation or (urlsplit(self.public_url).hostname or "").replace(".", "-")
        changes = {
            "name": f"{base.name}-{suffix}"[:_MAX_NAME_LENGTH].rstrip("-"),
            "url": self.public_url,
            "hook_attributes": {"url": f"{self.public_url}/webhook"},
            "redirect_url": f"{self.public_url}/setup/callback",
            "public": self.public,
            "default_permissions": base.default_permissions | ({"contents": "write"} if self.write else {}),
        }
        return base.model_copy(update=changes)

    def form_url(self, github_url: str, token: str) -> str:
        owner = f"/organizations/{self.organisation}" if self.organisation else ""
        return f"{github_url}{owner}/settings/apps/new?state={sign_state(self.public_url, token)}"


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def sign_state(public_url: str, token: str) -> str:
    """Signed with the setup token, which it does not reveal. It stays valid through a restart of the web process."""
    return f"{hmac.new(token.encode(), public_url.encode(), 'sha256').hexdigest()}.{public_url.encode().hex()}"


def verify_state(state: str, token: str) -> str | None:
    """The public URL, if the state is ours."""
    try:
        public_url = bytes.fromhex(state.partition(".")[2]).decode()
    except ValueError:
        return None
    return public_url if is_same_secret(state, sign_state(public_url, token)) else None
