"""The environments that a call of tox runs."""

import posixpath
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from jobs.ecosystems.files import ProjectFiles, join, parent
from jobs.ecosystems.python.tasks.common import pip_install, read_or_explain, split_arguments
from jobs.ecosystems.python.tasks.tox_settings import IniSettings, TomlSettings, ToxSettings, env_names
from jobs.ecosystems.task import RunnerTask, TaskCall, UnreadableTaskError
from jobs.formats.data import DataError, parse_data, table
from jobs.formats.shell import Call

_FILES = ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")
_IDLE_OPTIONS = ("--notest", "-n", "--version", "--help", "-l", "-a", "--listenvs", "--listenvs-all", "--showconfig")
_IDLE_COMMANDS = ("list", "l", "config", "c", "devenv", "d", "depends", "de", "quickstart", "exec")
_PYTHON = re.compile(r"(?:py|python|cpython)?3\.?(\d\d?)|py3?|python3?")
_OTHER_PYTHON = re.compile(r"(?:pypy|graalpy|jython)[\d.]*|(?:py)?3\.?\d+t|py2\d*")
_UNUSUAL_VERSIONS = re.compile(r"min|low|old|main|master|dev|nightly|pre")
_TEMPORARY = ".tox/tmp"
_PROGRAMS = "\x03"  # stands for the environment's `bin`, whose programs are on the PATH


def read_tasks(files: ProjectFiles, called: TaskCall) -> list[RunnerTask]:
    call, posargs = split_arguments(called.call)
    if call.has(*_IDLE_OPTIONS) or (call.arguments and call.arguments[0] in _IDLE_COMMANDS):
        return []
    path, settings = _find_settings(files, called.folder, call.value_of("-c", "--conf"))
    settings = replace(settings, posargs=posargs, variables=called.env)
    tasks = []
    for name in _selected(settings, call, called):
        is_python = any(map(_PYTHON.fullmatch, name.split("-"))) and "doc" not in name
        titles = (f"[testenv:{name}]", f"env.{name}]", "[testenv]", "env_run_base]")
        source = files.place(path, next((title for title in titles if title in files.text(path)), "tox"))
        task = RunnerTask(f"tox -e {name}", source, f"test {name}" if is_python else name, parent(path))
        tasks.append(read_or_explain(task, partial(_read_env, files, replace(settings, name=name))))
    return tasks


def _find_settings(files: ProjectFiles, folder: str, given: str | None) -> tuple[str, ToxSettings]:
    start = join(folder, given) if given else files.nearest(folder, *_FILES) or folder
    for path in [start] if start in files else [join(start, name) for name in _FILES]:
        try:
            if settings := _parse(path, files.text(path)):
                return path, settings
        except DataError:
            raise UnreadableTaskError(f"{path} could not be parsed") from None
    raise UnreadableTaskError("no settings for tox were found")


def _parse(path: str, text: str) -> ToxSettings | None:
    if not path.endswith(".toml"):
        data = table(parse_data(text, "ini"))
        return IniSettings(data) if any(title.startswith(("tox", "testenv")) for title in data) else None
    data = table(parse_data(text, "toml"), *(("tool", "tox") if path.endswith("pyproject.toml") else ()))
    if isinstance(legacy := data.get("legacy_tox_ini"), str):
        return _parse("tox.ini", legacy)
    return TomlSettings(data) if data else None


def _selected(settings: ToxSettings, call: Call, called: TaskCall) -> list[str]:
    joined = (word[2:] for word in call.arguments if re.match(r"-e[^=]", word))
    from_variable = called.env.get("TOX_ENV") or called.env.get("TOXENV", "")
    named = env_names(",".join((*call.values_of("-e"), *joined)) or from_variable)
    if any(re.search(r"[$`(]", name) for name in named):
        named = []  # computed from the Python version, as a rule
    known = list(dict.fromkeys((*settings.listed_envs(), *settings.defined_envs())))
    version = re.match(r"3\.(\d+)", called.versions.get("python", ""))
    minor = int(version[1]) if version else sys.version_info.minor
    if labels := set(call.values_of("-m")):
        named = [name for name in known if labels.intersection(_words(replace(settings, name=name), "labels"))]
        if not named:
            raise UnreadableTaskError("no environment has that label in its own settings")
    elif factors := set(env_names(",".join(call.values_of("-f")).replace("-", ","))):
        named = [name for name in known if factors <= set(name.split("-"))] or ["py"]
    elif named == ["ALL"]:
        named = known
    return _for_one_python(named or _by_default(settings, minor), minor)


def _by_default(settings: ToxSettings, minor: int) -> list[str]:
    """tox-gh's rows name environments, and those of tox-gh-actions name factors of the listed ones."""
    listed, rows = settings.listed_envs(), settings.envs_by_python()
    mapped = []
    for name in (name for version in _for_one_python(list(rows), minor) for name in rows[version]):
        mapped += [other for other in listed if name in other.split("-")] or [name]
    others = [name for name in listed if not mapped or _minor_of(name) is None]
    return [*mapped, *others] or ["py"]


def _minor_of(name: str) -> int | None:
    """Of the CPython 3 that an environment's name asks for."""
    return next((int(found[1]) for part in name.split("-") if (found := _PYTHON.fullmatch(part)) and found[1]), None)


def _for_one_python(names: Sequence[str], minor: int) -> list[str]:
    """Those for the nearest Python come first, and among them those with the usual versions of their dependencies."""
    usual = [name for name in names if not any(map(_OTHER_PYTHON.fullmatch, name.split("-")))] or names
    minors = {found for name in usual if (found := _minor_of(name)) is not None}
    nearest = min(minors, key=lambda other: (abs(other - minor), other), default=None)
    kept = dict.fromkeys(name for name in usual if _minor_of(name) in (None, nearest))
    return sorted(kept, key=lambda name: (bool(_UNUSUAL_VERSIONS.search(name)), not _PYTHON.match(name)))


def _read_env(files: ProjectFiles, settings: ToxSettings, task: RunnerTask) -> RunnerTask:
    root = task.folder
    at_root = replace(settings, fields=_fields(files, root, root, settings.name))
    folder = join(root, "".join(at_root.lines("change_dir")))
    folder = folder if folder in files.folders else root  # else a temporary one, to keep the sources off the path
    settings = replace(settings, fields=_fields(files, root, folder, settings.name))
    env = {name: value for name, value in settings.set_env().items() if name != "PATH" and _PROGRAMS not in value}
    settings.variables = {**settings.variables, **env}
    lists = (words for key in ("commands_pre", "commands") for words in settings.commands(key))
    commands = [_command(words, settings.fields["envtmpdir"]) for words in lists if words and words[0][:1] != "-"]
    if not commands:
        raise UnreadableTaskError("it has no commands")
    extras, groups = _words(at_root, "extras"), _words(at_root, "dependency_groups")
    installs = pip_install(_dependencies(at_root), extras, groups)
    return task._replace(folder=folder, commands=tuple(commands), env=tuple(env.items()), installs=installs)


def _fields(files: ProjectFiles, root: str, folder: str, name: str) -> dict[str, str]:
    """Paths are relative to the folder that the commands run in. The project is installed from its own sources."""
    top = posixpath.relpath(root, folder)
    return {
        **dict.fromkeys(("toxinidir", "toxroot", "packageroot"), top),
        **dict.fromkeys(("envtmpdir", "envlogdir", "tempdir", "envdir"), join(top, _TEMPORARY)),
        **dict.fromkeys(("toxworkdir", "workdir"), join(top, ".tox")),
        **dict.fromkeys(("envpython", "basepython"), "python"),
        "envsitepackagesdir": join(top, "src") if join(root, "src") in files.folders else top,
        "envbindir": _PROGRAMS,
        "envname": name,
    }


def _command(words: list[str], temporary: str) -> str:
    if words[0].startswith("!"):
        raise UnreadableTaskError("one of its commands is expected to fail")
    command = shlex.join(word.replace(f"{_PROGRAMS}/", "") for word in words)
    return f"mkdir -p {temporary} && {command}" if temporary in command else command


def _words(settings: ToxSettings, key: str) -> list[str]:
    return env_names(",".join(settings.lines(key)))


def _dependencies(settings: ToxSettings) -> Iterator[str]:
    for line in settings.lines("deps"):
        yield from line.split() if line.startswith("-") else [line]
