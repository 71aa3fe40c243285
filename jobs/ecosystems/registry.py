"""The ecosystems, and questions to all of them at once."""

import re
from functools import cache
from importlib import import_module

from jobs.ecosystems.base import DependencyReader, Ecosystem, ScriptCall
from jobs.ecosystems.toolchain import Toolchain
from jobs.formats.shell import Call
from jobs.languages.registry import language_of

# Each module has an `ECOSYSTEM`. Their folders come on a command's PATH in this order.
ECOSYSTEMS = {
    "python": "jobs.ecosystems.python",
    "node": "jobs.ecosystems.node",
    "cargo": "jobs.ecosystems.cargo",
    "go": "jobs.ecosystems.go",
    "jvm": "jobs.ecosystems.jvm",
    "ruby": "jobs.ecosystems.ruby",
}


@cache
def ecosystem_named(name: str) -> Ecosystem:
    ecosystem: Ecosystem = import_module(ECOSYSTEMS[name]).ECOSYSTEM
    return ecosystem


@cache
def ecosystems() -> tuple[Ecosystem, ...]:
    return tuple(map(ecosystem_named, ECOSYSTEMS))


def toolchains() -> list[Toolchain]:
    return [ecosystem.toolchain for ecosystem in ecosystems()]


def ecosystem_of_path(path: str) -> Ecosystem | None:
    """The ecosystem of a source file's language."""
    language = language_of(path)
    return next((ecosystem for ecosystem in ecosystems() if language and language.name in ecosystem.languages), None)


def manifest_names() -> list[str]:
    return [name for ecosystem in ecosystems() for name in ecosystem.manifests]


def script_call(call: Call) -> ScriptCall | None:
    return next(filter(None, (ecosystem.script_call(call) for ecosystem in ecosystems())), None)


class ManifestError(ValueError):
    """The file is not what its name says. The message is the parser's."""


def is_manifest(path: str) -> bool:
    """Whether a file of this name declares dependencies."""
    return _dependency_reader(path) is not None


def affects_install(path: str) -> bool:
    """Whether the file is a manifest or a lock file."""
    names = {name for ecosystem in ecosystems() for name in (*ecosystem.manifests, *ecosystem.dependency_files)}
    is_lock_file = re.search(r"[.-]lock(\.json|\.yaml|b)?$", path) is not None
    return is_lock_file or path.rpartition("/")[2] in names or is_manifest(path)


def dependencies_in(path: str, text: str) -> list[str]:
    """The packages that a manifest asks for from outside the repository."""
    reader = _dependency_reader(path)
    try:
        return list(dict.fromkeys(reader(text))) if reader and text.strip() else []
    except ValueError as error:
        raise ManifestError(str(error)) from None


def dependency_aliases(path: str, name: str) -> set[str]:
    """What else people call a package that this manifest asks for."""
    owners = (ecosystem for ecosystem in ecosystems() if ecosystem.dependency_reader(path))
    return {alias for ecosystem in owners for alias in ecosystem.dependency_aliases(name)}


def _dependency_reader(path: str) -> DependencyReader | None:
    return next(filter(None, (ecosystem.dependency_reader(path) for ecosystem in ecosystems())), None)
