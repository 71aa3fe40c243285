"""Loads once, before workers fork, what every run would otherwise load again."""

import pkgutil
from contextlib import suppress
from importlib import import_module

from pydantic import BaseModel

import jobs
from config.policy import PolicySection
from config.settings.model import ModelSettings
from jobs.contracts.base import Value

# What libraries import on first use. Their dependencies can change, so these may be missing.
_LIBRARY_IMPORTS = ("httpcore", "markdown_it.tree", "importlib.readers")
_SDK_IMPORTS = ("httpcore2", "truststore", "opentelemetry.propagate")


def preload() -> None:
    import_all(has_model=ModelSettings.load().is_configured)
    for model in (Value, PolicySection):
        _build_validators(model)


def import_all(*, has_model: bool) -> None:
    """Also what a local review imports only on first use."""
    for module in pkgutil.walk_packages(jobs.__path__, "jobs."):
        if has_model or not module.name.startswith("jobs.model."):
            import_module(module.name)
    for name in (*_LIBRARY_IMPORTS, *(_SDK_IMPORTS if has_model else ())):
        with suppress(ModuleNotFoundError):
            import_module(name)


def _build_validators(model: type[BaseModel]) -> None:
    model.model_rebuild()
    for subclass in model.__subclasses__():
        _build_validators(subclass)
