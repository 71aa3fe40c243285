"""The sandbox that the operator's settings ask for."""

from config.settings.sandbox import SandboxSettings
from jobs.sandbox.base import Sandbox


def default_sandbox() -> Sandbox:
    from jobs.sandbox.bubblewrap import Bubblewrap  # a review with nothing to run need not load it

    return Bubblewrap(SandboxSettings.load())
