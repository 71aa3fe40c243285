"""pip and uv. The project itself is never installed ahead, so no stale copy of it can be kept."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel, Field

from jobs.sandbox.dependencies.install import Folder, Install, UncacheableError

# A name on an index, with any extras, versions, markers and hashes: no path, address, variable or archive.
_PUBLISHED = re.compile(r"(?![^;]*\.(?:whl|zip|tar|tgz)\b)([A-Za-z0-9][\w.-]*+)(?:\[([\w, .-]*)\])?[^/@$\\]*")
_LOCAL = re.compile(r"(\.[\w./-]*|[\w.-]+/[\w./-]*)(?:\[([\w, .-]*)\])?")
_PIP_FLAG = re.compile(r"-U|-q+|--(upgrade|quiet|pre|user|require-hashes|no-cache-dir|disable-pip-version-check)")
_INCLUDE = re.compile(r"(?:-[rc]\s*|--(?:requirement|constraint)[=\s]\s*)([\w./-]+)")
_INDEX_OPTION = re.compile(r"(-i|--(extra-)?index-url)[=\s]\s*https?://[^\s$]+|--(only|no)-binary[=\s]\S+")
_UV_FLAGS = re.compile(r"( (--(frozen|locked|dev|no-dev|quiet|all-\w+)|--(extra|group|python)[ =][\w.-]+))*")


class _Project(BaseModel):
    name: str = ""
    dependencies: list[str] = []
    extras: dict[str, list[str]] = Field({}, alias="optional-dependencies")


class _Manifest(BaseModel):
    project: _Project = _Project()
    groups: dict[str, list[str | dict[str, str]]] = Field({}, alias="dependency-groups")


class _Locked(BaseModel):
    name: str
    source: dict[str, object]


class _Lock(BaseModel):
    package: list[_Locked]


def pip(command: str, launcher: str, arguments: Sequence[str], folder: Folder) -> Install:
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
            _check_groups(folder)
            wanted += [word, _name(next(words, ""))]
            files.append(folder.at("pyproject.toml"))
        elif local := _LOCAL.fullmatch(next(words, "") if word in ("-e", "--editable") else word):
            wanted += _declared(folder, local[1], local[2] or "")
            is_local = True
        else:
            wanted.append(_published(word)[0])
    if not is_local:
        return Install(command, "", tuple(files))
    return Install(f"{launcher} install {shlex.join([*flags, *wanted])}" if wanted else "", command, tuple(files))


def uv(command: str, arguments: Sequence[str], folder: Folder) -> Install:
    if arguments[0] != "sync" or not _UV_FLAGS.fullmatch("".join(f" {word}" for word in arguments[1:])):
        raise UncacheableError
    locked = _Lock.model_validate(tomllib.loads(folder.read("uv.lock"))).package
    local = [each.name for each in locked if not each.source.keys() & {"registry", "git", "url"}]
    ahead = [
        *("uv", *(word for word in arguments if word not in ("--frozen", "--locked")), "--frozen"),
        *(word for name in local for word in ("--no-install-package", name)),
    ]
    settings = folder.here_and_above("uv.toml", ".python-version")
    return Install(
        shlex.join(ahead), command, (folder.at("uv.lock"), *folder.here_and_below("pyproject.toml"), *settings)
    )


def _published(requirement: str) -> re.Match[str]:
    if found := _PUBLISHED.fullmatch(requirement.strip()):
        return found
    raise UncacheableError


def _name(word: str) -> str:
    if not re.fullmatch(r"[\w.-]+", word):
        raise UncacheableError
    return word


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def _manifest(folder: Folder, path: str) -> _Manifest:
    name = f"{path}/pyproject.toml"
    return _Manifest.model_validate(tomllib.loads(folder.read(name)) if folder.has(name) else {})


def _check_groups(folder: Folder) -> None:
    for group in _manifest(folder, ".").groups.values():
        for requirement in group:
            if isinstance(requirement, str):
                _published(requirement)


def _declared(folder: Folder, path: str, extras: str) -> list[str]:
    """Only what the project surely gets. Whatever is left out, the command itself installs afterwards."""
    project = _manifest(folder, path).project
    offered = {_canonical(name): requirements for name, requirements in project.extras.items()}

    def expand(requirements: Iterable[str]) -> Iterator[str]:
        for found in filter(None, map(_PUBLISHED.fullmatch, requirements)):
            if _canonical(found[1]) != _canonical(project.name):
                yield found[0]
            elif ";" not in found[0]:
                yield from of_extras(found[2] or "")

    def of_extras(names: str) -> Iterator[str]:
        for name in names.split(","):
            yield from expand(offered.pop(_canonical(name), ()))

    return [*expand(project.dependencies), *of_extras(extras)]


def _requirement_files(folder: Folder, name: str, seen: set[str]) -> set[str]:
    if (path := folder.at(name)) in seen:
        return seen
    seen.add(path)
    for line in folder.read(name).replace("\\\n", " ").split("\n"):
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        if included := _INCLUDE.fullmatch(line):
            _requirement_files(folder, posixpath.join(posixpath.dirname(name), included[1]), seen)
        elif line and not _INDEX_OPTION.fullmatch(line):
            _published(line)
    return seen
