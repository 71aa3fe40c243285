"""The sandbox that the operator's settings ask for."""

from config.settings.sandbox import SandboxSettings
from jobs.sandbox.base import Sandbox


def default_sandbox() -> Sandbox:
    """Imports late: a review with nothing to run need load neither."""
    settings = SandboxSettings.load()
    if settings.sandbox_image:
        from jobs.sandbox.containers.sandbox import Containers

        return Containers(settings, settings.sandbox_image)
    from jobs.sandbox.bubblewrap import Bubblewrap

    return Bubblewrap(settings)
