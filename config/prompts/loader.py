"""Reads the prompts. They have no placeholders: whatever varies goes into a question's context or item."""

from functools import cache
from importlib.resources import files


@cache
def prompt(*names: str) -> str:
    """The named files, one after another: `prompt("review/criterion")` reads `review/criterion.md`."""
    folder = files("config.prompts")
    return "\n\n".join(folder.joinpath(f"{name}.md").read_text(encoding="utf-8").strip() for name in names)
