"""Python's task runners, read and never run: their own environments would need the network and hide the tests."""

import re
import shlex
from collections.abc import Iterator
from pkgutil import resolve_name

from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.task import Task, TaskCall, UnreadableTaskError
from jobs.formats.shell import Call

TASK_RUNNERS = ("tox", "nox", "hatch", "poe")

_SETTINGS = (
    ("tox", "tox.ini", "[testenv"),
    ("tox", "setup.cfg", "[tox:tox]"),
    ("tox", "pyproject.toml", "[tool.tox"),
    ("tox", "tox.toml", ""),
    ("nox", "noxfile.py", ""),
)
_FETCHERS = (("uvx",), ("uv", "tool", "run"), ("pipx", "run"))
_PACKAGE_OPTIONS = ("--from", "--spec", "--with", "-w")
_FETCH_OPTIONS = (*_PACKAGE_OPTIONS, "--python", "-p", "--with-requirements", "--with-editable")
_SET_OPTIONS = ("--extra", "--group", "--only-group")


def tasks_run_by(files: ProjectFiles, called: TaskCall) -> list[Task] | None:
    call, installs = _without_fetching(called.call)
    label = shlex.join((call.program, *call.arguments))
    if call.program not in TASK_RUNNERS:
        return [Task(label, folder=called.folder, commands=(label,), installs=installs)] if installs else None
    try:
        tasks = resolve_name(f"{__name__}.{call.program}:read_tasks")(files, called._replace(call=call))
    except UnreadableTaskError as error:
        return [Task(label, problem=str(error))]
    except RecursionError:
        return [Task(label, problem="its settings nest too deep to follow")]
    shared = installs or (_sync(call) if "uv" in call.launchers else ())
    return [task._replace(installs=(*shared, *task.installs)) for task in tasks]


def default_task_runners(files: ProjectFiles, folder: str) -> Iterator[tuple[str, str]]:
    """Those that the folder has settings for, each with the file that holds them."""
    for runner, name, sign in _SETTINGS:
        if (path := files.first(folder, name)) and sign in files.text(path):
            yield runner, path


def _without_fetching(call: Call) -> tuple[Call, tuple[str, ...]]:
    """`uvx tool` and `uv run --with other tool`, as the tool alone and the installs that provide for it."""
    words = [call.program, *call.arguments]
    if fetcher := next((start for start in _FETCHERS if tuple(words[: len(start)]) == start), None):
        words, options = words[len(fetcher) :], list[str]()
        while words and words[0].startswith("-"):
            taken = 2 if words[0] in _FETCH_OPTIONS else 1
            options, words = options + words[:taken], words[taken:]
        if not words:
            return call, ()
        given = Call("", tuple(options))
        own = [] if given.has("--from", "--spec") else [words[0].removesuffix("@latest").replace("@", "==")]
        plain = Call(re.split(r"[@=<>\[]", words[0])[0], tuple(words[1:]))
        return plain, () if plain.program in TASK_RUNNERS else (_pip_install(given, *own),)
    given = Call("", call.launcher_options)
    if "uv" not in call.launchers or not given.has(*_FETCH_OPTIONS, "--isolated"):
        return call, ()
    if len(call.launchers) > 1:
        call = Call("python", ("-m", *words))
    return call, (*_sync(Call("", launcher_options=given.arguments)), _pip_install(given))


def _pip_install(options: Call, *packages: str) -> str:
    files = (f"-r{path}" for path in options.values_of("--with-requirements"))
    return shlex.join(("pip", "install", *packages, *options.values_of(*_PACKAGE_OPTIONS), *files))


def _sync(call: Call) -> tuple[str]:
    """What `uv run` installs before it starts the program."""
    given = Call("", call.launcher_options)
    named = (f"{option}={name}" for option in _SET_OPTIONS for name in given.values_of(option))
    return (shlex.join(("uv", "sync", *named, *(word for word in given.arguments if word.startswith("--all-")))),)
