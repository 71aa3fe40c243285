"""app.yml: what the App asks of GitHub."""

from pathlib import Path

import yaml
from pydantic import BaseModel


class Manifest(BaseModel):
    name: str
    description: str
    url: str
    hook_attributes: dict[str, str]
    redirect_url: str | None = None
    public: bool
    default_permissions: dict[str, str]
    default_events: tuple[str, ...]


def read_manifest() -> Manifest:
    """A wheel has the file beside this one, and a checkout at its root."""
    here = Path(__file__).parent
    path = here / "app.yml" if (here / "app.yml").exists() else here.parent / "app.yml"
    return Manifest.model_validate(yaml.safe_load(path.read_bytes()))
