"""Caching the installs of pip and uv. The project itself is never installed ahead, so no stale copy of it is kept."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from pydantic import BaseModel, Field

from jobs.ecosystems.install import CachedInstall, InstallCommand, InstallFolder, UncacheableError
from jobs.ecosystems.python.requirements import canonical_name, parse_requirement, requirement_lines
from jobs.formats.data import parse_data, strings

_PIP = re.compile(r"((?:[\w.~/-]*/)?(?:pip3?|python3? -m pip)) install ")
_VENV = re.compile(r"python(3(\.[0-9]+)?)? -m venv (--[a-z-]+ )*(~/)?\.?\w[\w.-]*")
_NOT_ON_AN_INDEX = re.compile(r"[/@$\\]|^[^;]*\.(?:whl|zip|tar|tgz)\b")  # a path, an address, a variable or an archive
_LOCAL = re.compile(r"(\.[\w./-]*|[\w.-]+/[\w./-]*)(?:\[([\w, .-]*)\])?")
_PIP_FLAG = re.compile(r"-U|-q+|--(upgrade|quiet|pre|user|require-hashes|no-cache-dir|disable-pip-version-check)")
_INCLUDE = re.compile(r"(?:-[rc]\s*|--(?:requirement|constraint)[=\s]\s*)([\w./-]+)")
_INDEX_OPTION = re.compile(r"(-i|--(extra-)?index-url)[=\s]\s*https?://[^\s$]+|--(only|no)-binary[=\s]\S+")
_UV_FLAGS = re.compile(r"( (--(frozen|locked|inexact|dev|no-dev|quiet|all-\w+)|--(extra|group|python)[ =][\w.-]+))*")


class _ProjectTable(BaseModel):
    name: str = ""
    dependencies: list[str] = []
    extras: dict[str, list[str]] = Field({}, alias="optional-dependencies")


class _Pyproject(BaseModel):
    project: _ProjectTable = _ProjectTable()
    groups: dict[str, list[str | dict[str, str]]] = Field({}, alias="dependency-groups")


class _UvLockEntry(BaseModel):
    name: str
    source: dict[str, object]


class _UvLock(BaseModel):
    package: list[_UvLockEntry]


def cached_install(command: InstallCommand, folder: InstallFolder) -> CachedInstall | None:
    if _VENV.fullmatch(command.text):
        return CachedInstall(command.text)
    if pip := _PIP.match(command.text):
        arguments = command.words[command.words.index("install") + 1 :]
        return _pip(command.text, pip[1], arguments, folder)._replace(overrides_earlier=True)
    if command.words[:2] == ("uv", "sync") and _UV_FLAGS.fullmatch("".join(f" {word}" for word in command.words[2:])):
        return _uv_sync(command, folder)
    return None


def _pip(command: str, launcher: str, arguments: Sequence[str], folder: InstallFolder) -> CachedInstall:
    """`arguments` follow `install`. A local project gives way to the dependencies that it declares."""
    flags, wanted, files = list[str](), list[str](), list[str]()
    is_local = False
    words = iter(arguments)
    for word in words:
        if _PIP_FLAG.fullmatch(word):
            flags.append(word)
        elif word in ("-r", "-c", "--requirement", "--constraint"):
            files += _requirement_files(folder, name := next(words, ""), set())
            (wanted if word in ("-r", "--requirement") else flags).extend((word, name))
        elif word == "--group":
            wanted += [word, _published_group(folder, next(words, ""))]
            files.append(folder.at("pyproject.toml"))
        elif local := _LOCAL.fullmatch(next(words, "") if word in ("-e", "--editable") else word):
            wanted += _declared_requirements(folder, local[1], local[2] or "")
            is_local = True
        else:
            wanted.append(_published(word))
    if not is_local:
        return CachedInstall(command, "", tuple(files))
    return CachedInstall(f"{launcher} install {shlex.join([*flags, *wanted])}" if wanted else "", command, tuple(files))


def _uv_sync(command: InstallCommand, folder: InstallFolder) -> CachedInstall:
    locked = _UvLock.model_validate(parse_data(folder.read("uv.lock"), "toml")).package
    local = [package.name for package in locked if not package.source.keys() & {"registry", "git", "url"}]
    ahead = [word for word in command.words if word not in ("--frozen", "--locked")]
    ahead += ["--frozen", *(word for name in local for word in ("--no-install-package", name))]
    settings = folder.here_and_above("uv.toml", ".python-version")
    files = (folder.at("uv.lock"), *folder.here_and_below("pyproject.toml"), *settings)
    return CachedInstall(shlex.join(ahead), command.text, files)


def _published(line: str) -> str:
    if _NOT_ON_AN_INDEX.search(line) or not parse_requirement(line):
        raise UncacheableError
    return line.strip()


def _published_group(folder: InstallFolder, name: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name):
        raise UncacheableError
    for requirement in strings(list(chain(*_manifest(folder, ".").groups.values()))):
        _published(requirement)
    return name


def _manifest(folder: InstallFolder, path: str) -> _Pyproject:
    name = f"{path}/pyproject.toml"
    return _Pyproject.model_validate(parse_data(folder.read(name), "toml") if folder.has(name) else {})


def _declared_requirements(folder: InstallFolder, path: str, extras: str) -> list[str]:
    """Only what the project surely gets. Whatever is left out, the command itself installs afterwards."""
    project = _manifest(folder, path).project
    offered = {canonical_name(name): requirements for name, requirements in project.extras.items()}

    def expand(requirements: Iterable[str]) -> Iterator[str]:
        for line in requirements:
            if _NOT_ON_AN_INDEX.search(line) or not (requirement := parse_requirement(line)):
                continue
            if canonical_name(requirement.name) != canonical_name(project.name):
                yield line
            elif not requirement.marker:
                yield from of_extras(sorted(requirement.extras))

    def of_extras(names: Iterable[str]) -> Iterator[str]:
        for name in names:
            yield from expand(offered.pop(canonical_name(name), ()))

    return [*expand(project.dependencies), *of_extras(extras.split(","))]


def _requirement_files(folder: InstallFolder, name: str, seen: set[str]) -> set[str]:
    if (path := folder.at(name)) in seen:
        return seen
    seen.add(path)
    for line in requirement_lines(folder.read(name)):
        if included := _INCLUDE.fullmatch(line):
            _requirement_files(folder, posixpath.join(posixpath.dirname(name), included[1]), seen)
        elif not _INDEX_OPTION.fullmatch(line):
            _published(line)
    return seen
