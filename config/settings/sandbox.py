"""The caps on sandboxed commands, and what they may see and reach."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import Field, NonNegativeInt, PositiveInt, SecretStr, field_validator

from config.fields import from_text, host_rule
from config.settings.base import StorageSettings

_MIRROR = re.compile(r"https?://([^\s@/?#\[\]]+@)?[\w.-]+(:[0-9]{1,5})?(/[^\s@?#]*)?", re.ASCII)


class SandboxSettings(StorageSettings):
    sandbox_memory_mib: PositiveInt = 4096
    sandbox_processes: PositiveInt = 2048
    sandbox_disk_mib: PositiveInt = 10240
    sandbox_output_mib: PositiveInt = 256
    sandbox_service_seconds: PositiveInt = 120
    sandbox_allow_hosts: tuple[str, ...] = ()
    sandbox_show: tuple[Path, ...] = ()
    sandbox_hide: tuple[Path, ...] = ()

    sandbox_cache_mib: NonNegativeInt = 10240
    sandbox_cache_days: PositiveInt = 7
    sandbox_fetch_runtimes: bool = True
    sandbox_npm_mirror: SecretStr | None = None
    sandbox_pypi_mirror: SecretStr | None = None

    sandbox_image: str | None = None
    sandbox_allow_images: Annotated[tuple[str, ...], from_text(lambda text: text.replace(",", " ").split())] = ()
    sandbox_bridge_image: str | None = None
    sandbox_engine: Annotated[tuple[str, ...], from_text(shlex.split)] = ()

    # Other parts own these three. The sandbox reads them only to know what to hide.
    private_key_path: Path | None = None
    env_file: Path | None = None
    redis_url: SecretStr = Field(SecretStr(""))

    @field_validator("sandbox_allow_hosts", mode="before")
    @classmethod
    def _host_rules(cls, value: str | tuple[str, ...]) -> list[str]:
        rules = (value if isinstance(value, str) else " ".join(value)).lower().replace(",", " ").split()
        return list(map(host_rule, rules))

    @field_validator("sandbox_show", "sandbox_hide", mode="before")
    @classmethod
    def _absolute_paths(cls, value: str | tuple[Path, ...]) -> list[Path]:
        entries = value.split(os.pathsep) if isinstance(value, str) else value
        paths = [Path(os.path.normpath(Path(entry).expanduser())) for entry in entries if entry]
        if not all(path.is_absolute() for path in paths):
            raise ValueError(f"must be absolute paths, joined by {os.pathsep!r}")
        return paths

    @field_validator("sandbox_npm_mirror", "sandbox_pypi_mirror")
    @classmethod
    def _mirror_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not _MIRROR.fullmatch(url.get_secret_value()):
            raise ValueError(
                "must be https://user:password@host/path or https://token@host/path, with no query. "
                "Percent-encode any of @ / ? # [ ] in the login"
            )
        return url

    def private_mirrors(self) -> dict[str, str]:
        """Their URLs, with the login, by kind."""
        named = {"npm": self.sandbox_npm_mirror, "pypi": self.sandbox_pypi_mirror}
        return {kind: url.get_secret_value() for kind, url in named.items() if url}

    def secret_paths(self) -> list[Path]:
        redis = urlsplit(self.redis_url.get_secret_value())
        redis_socket = Path(unquote(redis.path)) if redis.scheme == "unix" else None
        named = (self.data_dir, self.private_key_path, self.env_file, redis_socket, *self.sandbox_hide)
        return [path.expanduser() for path in named if path]
