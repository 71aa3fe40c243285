"""The Codex CLI as the critic of plans, where the operator allows it."""

from pathlib import Path
from typing import Self

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from config.settings.base import Settings


class PlanSettings(Settings):
    codex_path: Path | None = Field(None, description="The program. Setting it allows `critic: codex`.")
    codex_api_key: SecretStr | None = None
    codex_base_url: HttpUrl = Field(HttpUrl("https://api.openai.com/v1"), repr=False)
    codex_model: str | None = Field(None, pattern=r"^\w[\w.:/-]*$")
    codex_timeout: int = Field(900, gt=0, le=3600, description="Seconds for one round.")
    codex_requests: int = Field(60, gt=0, description="Requests for one round.")

    @field_validator("codex_api_key")
    @classmethod
    def _is_one_word(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not all("!" <= character <= "~" for character in key.get_secret_value()):
            raise ValueError("holds white space or another character that no key has")
        return key

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        if self.codex_path and not self.codex_api_key:
            raise ValueError("VERDICTBOT_CODEX_PATH is set, so VERDICTBOT_CODEX_API_KEY is needed too")
        return self
