"""The App that /setup registered, as it is saved in the data folder."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError, field_serializer

from config.errors import UsageError


class Registration(BaseModel):
    """Each field but the first two is a default for the setting of its name."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    version: Literal[1] = 1
    html_url: str
    github_url: str
    public_url: str
    app_id: int
    private_key: SecretStr
    webhook_secret: SecretStr | None

    @field_serializer("private_key", "webhook_secret", when_used="json-unless-none")
    def _in_plain_text(self, secret: SecretStr) -> str:
        return secret.get_secret_value()


def registration_path(data_dir: Path) -> Path:
    return data_dir / "app.json"


def read_registration(data_dir: Path) -> Registration | None:
    path = registration_path(data_dir)
    try:
        return Registration.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Run this as the service's user.") from None
    except ValidationError:
        fix = "Restore it from a backup, or move it away to register a new App."
        raise UsageError(f"{path} is damaged, or comes from a later verdictbot. {fix}") from None


def save_registration(data_dir: Path, obtain: Callable[[], Registration]) -> None:
    """GitHub gives the credentials only once, so the file is opened before they are asked for."""
    descriptor, temporary = tempfile.mkstemp(dir=data_dir, prefix=".app-")  # mode 600
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(obtain().model_dump_json(indent=2))
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(registration_path(data_dir))
    finally:
        Path(temporary).unlink(missing_ok=True)
