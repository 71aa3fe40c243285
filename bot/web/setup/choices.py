"""What the operator chooses, the manifest that follows from it, and the `state` that comes back. Pure."""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from config.manifest import Manifest
from config.settings.github import clean_public_url

_LOGIN = re.compile(r"[A-Za-z0-9][\w-]{0,38}", re.ASCII)
_LONGEST_NAME = 34  # GitHub's limit


class ChoiceError(Exception):
    """The message says what to enter."""


@dataclass(frozen=True)
class Choices:
    public_url: str
    organisation: str = ""
    write: bool = False
    public: bool = False

    @classmethod
    def of(cls, form: Mapping[str, str], public_url: str) -> Self:
        organisation = form.get("organisation", "").strip().removeprefix("@")
        return cls(public_url, organisation, "write" in form, "public" in form)

    def checked(self, github_url: str) -> "Choices":
        try:
            url = clean_public_url(self.public_url)
        except ValueError as error:
            raise ChoiceError(f"The public URL {error}.") from None
        if github_url == "https://github.com" and is_local(url):
            raise ChoiceError(f"GitHub cannot reach {url}. Give the address of a TLS proxy or a tunnel.")
        if self.organisation and not _LOGIN.fullmatch(self.organisation):
            raise ChoiceError("Give the organisation's name as it stands in its address on GitHub, such as `acme`.")
        return Choices(url, self.organisation, self.write, self.public)

    def manifest(self, base: Manifest) -> Manifest:
        """An App's name is unique on all of GitHub, so it gets a suffix. GitHub lets the operator change it."""
        suffix = self.organisation or (urlsplit(self.public_url).hostname or "").replace(".", "-")
        changes = {
            "name": f"{base.name}-{suffix}"[:_LONGEST_NAME].rstrip("-"),
            "url": self.public_url,
            "hook_attributes": {"url": f"{self.public_url}/webhook"},
            "redirect_url": f"{self.public_url}/setup/callback",
            "public": self.public,
            "default_permissions": base.default_permissions | ({"contents": "write"} if self.write else {}),
        }
        return base.model_copy(update=changes)

    def form_url(self, github_url: str, token: str) -> str:
        owner = f"/organizations/{self.organisation}" if self.organisation else ""
        return f"{github_url}{owner}/settings/apps/new?state={seal(self.public_url, token)}"


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def seal(public_url: str, token: str) -> str:
    """Only the link's holder can get one, it does not give the link away, and it outlasts the web process."""
    return f"{hmac.new(token.encode(), public_url.encode(), 'sha256').hexdigest()}.{public_url.encode().hex()}"


def unseal(state: str, token: str) -> str | None:
    """The public URL, if the state is ours."""
    try:
        public_url = bytes.fromhex(state.partition(".")[2]).decode()
    except ValueError:
        return None
    return public_url if same_secret(state, seal(public_url, token)) else None


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
