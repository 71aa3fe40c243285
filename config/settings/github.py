"""Which GitHub to talk to, and as which App."""

from pathlib import Path
from urllib.parse import quote, urlsplit

from pydantic import SecretStr, field_validator

from config.errors import UsageError
from config.settings.base import PREFIX, Settings
from config.text import decode


class GitHubSettings(Settings):
    app_id: int | None = None
    private_key: SecretStr | None = None
    private_key_path: Path | None = None
    webhook_secret: SecretStr | None = None
    github_url: str = "https://github.com"

    @field_validator("github_url")
    @classmethod
    def _origin(cls, url: str) -> str:
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        extras = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or extras:
            raise ValueError("give the address of GitHub's front page, such as https://github.example.com")
        return f"{parts.scheme}://{parts.netloc.lower()}"

    @property
    def missing(self) -> list[str]:
        """The variables to set before the service can act as an App."""
        values = {
            f"{PREFIX}APP_ID": self.app_id,
            f"{PREFIX}PRIVATE_KEY or {PREFIX}PRIVATE_KEY_PATH": self.private_key or self.private_key_path,
            f"{PREFIX}WEBHOOK_SECRET": self.webhook_secret,
        }
        return [name for name, value in values.items() if not value]

    @property
    def api_url(self) -> str:
        return self._api_origin or f"{self.github_url}/api/v3"

    @property
    def graphql_url(self) -> str:
        return f"{self._api_origin or self.github_url + '/api'}/graphql"

    @property
    def _api_origin(self) -> str | None:
        """github.com and data residency have a host for the API. Enterprise Server has none."""
        scheme, host = self.github_url.split("://")
        return f"{scheme}://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else None

    def clone_url(self, full_name: str) -> str:
        return f"{self.github_url}/{quote(full_name)}.git"

    def read_private_key(self) -> str:
        """The key as PEM text. A one-line value may spell its line breaks as \\n."""
        if self.private_key:
            variable, text = "PRIVATE_KEY", self.private_key.get_secret_value()
        elif self.private_key_path:
            variable, text = "PRIVATE_KEY_PATH", _read_key_file(self.private_key_path)
        else:
            raise UsageError(f"Set {PREFIX}PRIVATE_KEY or {PREFIX}PRIVATE_KEY_PATH.")
        if "PRIVATE KEY-----" not in text:
            raise UsageError(f"{PREFIX}{variable}: this is not a private key. Use the .pem file that GitHub gave you.")
        lines = text.strip().strip("\"'").replace("\\r", "").replace("\\n", "\n").splitlines()
        return "".join(f"{line.strip()}\n" for line in lines)


def _read_key_file(path: Path) -> str:
    try:
        return decode(path.expanduser().read_bytes())
    except OSError as error:
        # The path is not shown: people paste the key itself into this variable.
        raise UsageError(f"{PREFIX}PRIVATE_KEY_PATH: cannot read the file: {error.strerror}.") from None
