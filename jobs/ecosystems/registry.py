"""The ecosystems, and questions to all of them at once."""

import operator
import re
from functools import cache, lru_cache, reduce
from pkgutil import resolve_name
from typing import Any

from jobs.ecosystems.base import DependencyReader, Ecosystem, ScriptCall
from jobs.ecosystems.runtime import Runtime
from jobs.ecosystems.toolchain import Toolchain
from jobs.formats.shell import Call, precedes_program, words_of
from jobs.languages.registry import language_of

# Their folders come on a command's PATH in this order.
ECOSYSTEMS = {
    "python": "jobs.ecosystems.python:PythonEcosystem",
    "node": "jobs.ecosystems.node:NodeEcosystem",
    "cargo": "jobs.ecosystems.cargo:CargoEcosystem",
    "go": "jobs.ecosystems.go:GoEcosystem",
    "ruby": "jobs.ecosystems.ruby:RubyEcosystem",
    "php": "jobs.ecosystems.php:PhpEcosystem",
    "jvm": "jobs.ecosystems.jvm:JvmEcosystem",
    "cmake": "jobs.ecosystems.cmake:CMakeEcosystem",
}


@cache
def ecosystem_named(name: str) -> Ecosystem:
    ecosystem: Ecosystem = resolve_name(ECOSYSTEMS[name])()
    return ecosystem


@cache
def ecosystems() -> tuple[Ecosystem, ...]:
    return tuple(map(ecosystem_named, ECOSYSTEMS))


@cache
def all_toolchains() -> Toolchain:
    """Every ecosystem's toolchain in one, with each field's entries in the order of the ecosystems."""
    fields: list[Any] = []
    for values in zip(*(ecosystem.toolchain for ecosystem in ecosystems()), strict=True):
        fields.append(reduce(operator.or_ if isinstance(values[0], dict) else operator.add, values))
    return Toolchain(*fields)


def runtime_named(name: str) -> Runtime:
    return next(found.runtime for found in ecosystems() if found.runtime and found.runtime.name == name)


def ecosystem_of_path(path: str) -> Ecosystem | None:
    """The ecosystem of a source file's language."""
    language = language_of(path)
    return next((ecosystem for ecosystem in ecosystems() if language and language.name in ecosystem.languages), None)


def manifest_names() -> list[str]:
    return [name for ecosystem in ecosystems() for name in ecosystem.manifests]


def script_call(call: Call) -> ScriptCall | None:
    return next(filter(None, (ecosystem.script_call(call) for ecosystem in ecosystems())), None)


def usual_form(call: Call) -> Call:
    return next(filter(None, (ecosystem.usual_form(call) for ecosystem in ecosystems())), call)


def is_manifest(path: str) -> bool:
    """Whether a file of this name declares dependencies."""
    return bool(_dependency_readers(path))


def affects_install(path: str) -> bool:
    """Whether the file is a manifest or a lock file."""
    names = {name for ecosystem in ecosystems() for name in (*ecosystem.manifests, *ecosystem.dependency_files)}
    is_lock_file = re.search(r"[.-]lock(\.json|\.yaml|b)?$", path) is not None
    return is_lock_file or path.rpartition("/")[2] in names or is_manifest(path)


def dependencies_in(path: str, text: str) -> list[str]:
    """The packages that a manifest asks for from outside the repository. Raises DataError for a broken one."""
    readers = _dependency_readers(path).values() if text.strip() else ()
    return list(dict.fromkeys(name for read in readers for name in read(text)))


def opt_in_dependencies(path: str, text: str) -> set[str]:
    """Those of `dependencies_in` that the project's users do not get by default."""
    return {name for ecosystem in _dependency_readers(path) for name in ecosystem.opt_in_dependencies(path, text)}


def dependency_aliases(path: str, name: str) -> set[str]:
    """What else people call a package that this manifest asks for."""
    return {alias for ecosystem in _dependency_readers(path) for alias in ecosystem.dependency_aliases(name)}


def _dependency_readers(path: str) -> dict[Ecosystem, DependencyReader]:
    return {
        ecosystem: reader
        for ecosystem in ecosystems()
        for ending, reader in ecosystem.dependency_readers.items()
        if re.search(rf"(?:^|/)(?:{ending})\Z", path)
    }


@lru_cache(maxsize=32_768)  # every pass over a plan reads the same lines again
def call_of(command: str) -> Call:
    """The program in a command, behind whatever merely launches it."""
    words = words_of(command)
    launchers: list[str] = []
    options: list[str] = []
    while words:
        words[0] = re.sub(r"^\$\{\w+\}(?=[a-z])", "", words[0])  # a folder or a launcher, as in `${PREFIX}tool`
        for ecosystem in ecosystems():
            words[0] = ecosystem.program_name(words[0])
        if precedes_program(words[0]):
            words = words[1:]
        elif length := max(ecosystem.launcher_length(words) for ecosystem in ecosystems()):
            launchers.append(words[0])
            words = words[length:]
            while words and words[0].startswith("-"):
                taken = 2 if any(words[0] in ecosystem.launcher_options for ecosystem in ecosystems()) else 1
                options, words = options + words[:taken], words[taken:]
        else:
            break
    return Call(words[0] if words else "", tuple(words[1:]), tuple(launchers), tuple(options))
