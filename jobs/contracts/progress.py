"""How long work tells whoever waits for it what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]


def silent(_step: str) -> None:
    """For callers with nobody to tell."""
