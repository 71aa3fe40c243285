"""Settings of the web process, the queue and the workers."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from config.fields import AnyCase
from config.settings.base import StorageSettings

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]


class ServiceSettings(StorageSettings):
    redis_url: SecretStr | None = None
    allowed_accounts: frozenset[str] = frozenset()
    daily_budget_usd: dict[str, Dollars] = Field(default_factory=dict)
    review_timeout: Seconds = 3 * 3600
    drain_seconds: Seconds = 25
    lease_seconds: Seconds = 30
    retry_seconds: Seconds = 10
    recovery_seconds: Seconds = 60
    retention_days: int = Field(30, ge=1, le=3650)
    run_page_days: int = Field(14, ge=1, le=3650)
    metrics_token: SecretStr | None = None
    git_cache_mb: int = Field(10_240, ge=1)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    log_format: Annotated[Literal["auto", "json", "text"], AnyCase] = "auto"

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        text = url.get_secret_value().strip()
        try:
            parts = urlsplit(text)
            usable = parts.scheme in ("redis", "rediss", "unix") and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise ValueError("must look like redis://host:6379/0, rediss://host:6379/0 or unix:///path/to/socket")
        return SecretStr(text)

    @field_validator("allowed_accounts", mode="before")
    @classmethod
    def _parse_accounts(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        logins = {login.removeprefix("@") for login in value.lower().replace(",", " ").split()}
        if not logins or any("/" in login for login in logins):
            raise ValueError("must list users or organisations, such as acme,widgets")
        return logins

    @field_validator("daily_budget_usd", mode="before")
    @classmethod
    def _parse_daily_caps(cls, value: object) -> object:
        """`20,acme=100` gives acme $100 a day, and every other account $20."""
        if not isinstance(value, str):
            return value
        entries = (entry.rpartition("=") for entry in value.lower().split(",") if entry.strip())
        return {account.strip().removeprefix("@"): amount.strip() for account, _, amount in entries}

    @property
    def retention_seconds(self) -> int:
        return self.retention_days * 24 * 3600

    @property
    def run_page_seconds(self) -> int:
        return min(self.run_page_days * 24 * 3600, self.retention_seconds)

    def allows(self, account: str) -> bool:
        return not self.allowed_accounts or account.lower() in self.allowed_accounts

    def daily_cap(self, account: str) -> float | None:
        return self.daily_budget_usd.get(account.lower(), self.daily_budget_usd.get(""))
