"""Python's task runners, read and never run: their own environments would need the network and hide the tests."""

import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile
from pkgutil import resolve_name

from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.python.tasks.common import pip_install
from jobs.ecosystems.registry import call_of
from jobs.ecosystems.task import RunnerTask, TaskCall, UnreadableTaskError
from jobs.formats.shell import Call, precedes_program, words_of, written_words

TASK_RUNNERS = ("tox", "nox", "hatch", "poe")

_SETTINGS = (
    ("tox", "tox.ini", "[testenv"),
    ("tox", "setup.cfg", "[tox:tox]"),
    ("tox", "pyproject.toml", "[tool.tox"),
    ("tox", "tox.toml", ""),
    ("nox", "noxfile.py", ""),
)
_FETCHERS = (("uvx",), ("uv", "tool", "run"), ("pipx", "run"), ("uv", "run"))
_PACKAGE_OPTIONS = ("--from", "--spec", "--with", "-w")
_FETCH_OPTIONS = (*_PACKAGE_OPTIONS, "--python", "-p", "--with-requirements", "--with-editable")
_SET_OPTIONS = ("--extra", "--group", "--only-group")
_OPTIONS_WITH_VALUE = (
    *_FETCH_OPTIONS,
    *_SET_OPTIONS,
    "--no-group",
    "--resolution",
    "--python-preference",
    "--env-file",
)
_CHECK_NAME = re.compile(r"lint|typ(?:e|ing)|mypy|pyright|flake8|ruff|style|pep8")


def tasks_run_by(files: ProjectFiles, called: TaskCall) -> list[RunnerTask] | None:
    plain, installs, fetches = _without_fetching(called.text)
    call = call_of(plain) if fetches else called.call
    if call.program not in TASK_RUNNERS:
        return (
            [RunnerTask(called.text, folder=called.folder, commands=(plain,), installs=installs)] if fetches else None
        )
    label = shlex.join((call.program, *call.arguments))
    try:
        tasks = resolve_name(f"{__name__}.{call.program}:read_tasks")(files, called._replace(call=call))
    except UnreadableTaskError as error:
        return [RunnerTask(label, folder=called.folder, problem=str(error))]
    except RecursionError:
        return [RunnerTask(label, folder=called.folder, problem="its settings nest too deep to follow")]
    shared = installs if call.program == "poe" else ()  # the others make environments of their own
    return [task._replace(installs=(*shared, *task.installs)) for task in tasks]


def default_tasks(files: ProjectFiles, folder: str) -> Iterator[tuple[str, str]]:
    """A bare call of the project's task runner, and those for its other lint and type tasks, each with its source."""
    for runner, name, sign in _SETTINGS:
        if (path := files.first(folder, name)) and sign in files.text(path):
            yield runner, path
            if runner == "tox":
                tasks = tasks_run_by(files, TaskCall(call_of("tox -e ALL"), folder, {}, {})) or ()
                yield from ((task.label, path) for task in tasks if _CHECK_NAME.search(task.label))
            return


def _without_fetching(command: str) -> tuple[str, tuple[str, ...], bool]:
    """`uvx tool` or `uv run --with other tool` as the tool alone, its installs, and whether it would fetch anything."""
    words = list(dropwhile(precedes_program, written_words(command)))
    fetcher = next((start for start in _FETCHERS if tuple(words[: len(start)]) == start), ())
    at = len(fetcher)
    while at < len(words) and words[at].startswith("-") and words[at] != "-m":
        at += 2 if words[at] in _OPTIONS_WITH_VALUE else 1
    if not fetcher or at >= len(words):
        return command, (), False
    options, (program, *arguments) = Call("", tuple(words_of(" ".join(words[:at])))), words[at:]
    packages = [
        *options.values_of(*_PACKAGE_OPTIONS),
        *(f"-r{path}" for path in options.values_of("--with-requirements")),
    ]
    if fetcher != ("uv", "run"):
        wanted = program.strip("'\"").removesuffix("@latest").replace("@", "==")
        packages += [] if options.has("--from", "--spec") else [wanted]
        return " ".join((re.split(r"[=<>\[]", wanted)[0], *arguments)), pip_install(packages), True
    sets = [f"{option}={name}" for option in _SET_OPTIONS for name in options.values_of(option)]
    sync = shlex.join(("uv", "sync", *sets, *(word for word in options.arguments if word.startswith("--all-"))))
    plain = " ".join(("python -m" if program == "-m" else program, *arguments))
    return plain, (sync, *pip_install(packages)), options.has(*_FETCH_OPTIONS, "--isolated")
