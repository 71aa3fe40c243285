"""Which models judge, where they are reached, and how long they are waited for."""

from typing import Annotated, Literal

from pydantic import Field, SecretStr, field_validator

from config.fields import AnyCase, Text
from config.settings.base import Settings

Role = Literal["evaluator", "verifier"]


class ModelSettings(Settings):
    api_key: SecretStr | None = Field(None, alias="ANTHROPIC_API_KEY")
    base_url: str = Field("", alias="ANTHROPIC_BASE_URL", repr=False)
    model_provider: Annotated[Literal["anthropic", "bedrock", "vertex"], AnyCase] = "anthropic"
    model: Text = "claude-sonnet-5-6"
    verifier_model: Text = "claude-opus-5-5"
    model_concurrency: int = Field(6, ge=1, le=64)
    model_timeout: float = Field(600, gt=0, le=3600, description="Seconds for one question, retries included.")
    model_retries: int = Field(4, ge=0, le=10)
    model_backoff: float = Field(2, ge=0, le=60, description="Seconds before the first retry. Each next one doubles.")
    model_cache_mb: float = Field(50, ge=0, allow_inf_nan=False, description="For each repository. 0 keeps nothing.")

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        plain = key.get_secret_value().strip() if key else ""
        if not (plain.isascii() and plain.isprintable()):
            raise ValueError("holds a line break or another character that no key has")
        return SecretStr(plain) if plain else None

    @property
    def is_configured(self) -> bool:
        return self.model_provider != "anthropic" or self.api_key is not None

    def model_for(self, role: Role) -> str:
        name = self.model if role == "evaluator" else self.verifier_model
        return f"anthropic.{name}" if self.model_provider == "bedrock" and name.startswith("claude-") else name
