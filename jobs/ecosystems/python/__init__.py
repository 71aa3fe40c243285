"""Python projects, with pip, uv, Poetry, PDM or Pipenv."""

import os
import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import ClassVar

from jobs.ecosystems.base import LINE_START, CommandTable, Ecosystem, Project, ProjectCommand, members_of
from jobs.ecosystems.files import ProjectFiles, in_non_project_folder, is_within, join, parent, upwards
from jobs.ecosystems.install import Install, ProjectUsage
from jobs.ecosystems.python.install import MANIFESTS, install_steps, manager_of
from jobs.ecosystems.python.requirements import (
    DEPENDENCY_READERS,
    PYTEST_CONFIGS,
    opt_in_dependencies,
    pytest_config,
)
from jobs.ecosystems.python.runtime import PythonRuntime
from jobs.ecosystems.python.settings import SETTINGS
from jobs.ecosystems.python.tasks import default_tasks, tasks_run_by
from jobs.ecosystems.task import RunnerTask, TaskCall
from jobs.ecosystems.tool import SkipReason, Tool, ToolCall, ToolLookup
from jobs.ecosystems.toolchain import PrivateMirror, Toolchain, read_worker_file
from jobs.formats.data import parse_data, parse_table, table
from jobs.languages.python import LANGUAGE as PYTHON
from jobs.languages.roles import role_of

_LINTERS = ("mypy", "pyright", "basedpyright", "flake8", "pylint", "black", "isort", "lint-imports")
_OTHER_LINTERS = ("codespell", "pycodestyle", "pydocstyle", "pyflakes", "bandit", "vulture", "deptry")
_GLOBAL_TOOLS = ("tox", "nox", "pre-commit", "ruff")
_NEED_TARGETS = ("mypy", "pylint", "black", "isort", "pyflakes", "bandit", "vulture", "deptry")
_ENVIRONMENTS = ("~/venv", "~/.local", "venv", ".venv", "*/.venv", "*/*/.venv", ".tox/*")
_INDEX_VARIABLES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"),
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
)
_MIRROR = PrivateMirror(
    {"PIP_INDEX_URL": "{url}/", "UV_DEFAULT_INDEX": "{url}/", "PIP_TRUSTED_HOST": "{host}"},
    hidden_variables=_INDEX_VARIABLES,  # in any other index, a stranger could take a private package's name
)

# The worker's Pythons are read-only. So the first `pip install` makes ~/venv, which then leads PATH.
_SHIM = """#!/bin/sh
case "${0##*/}" in pip*) set -- -m pip "$@" ;; esac
[ -x "$HOME/venv/bin/python" ] && exec "$HOME/venv/bin/python" "$@"
case " $* " in
  *" --user "*) ;;
  " -m pip install "* | " -m pip -"*" install "*)
    {python} -m venv "$HOME/venv" || uv venv --quiet --clear --seed --python {python} "$HOME/venv" || exit
    exec "$HOME/venv/bin/python" "$@" ;;
esac
exec {python} "$@"
"""


def _installed_commands(text: str) -> list[str]:
    data = parse_data(text, "toml")
    return [*table(data, "project", "scripts"), *table(data, "tool", "poetry", "scripts")]


class PythonEcosystem(Ecosystem):
    name = "python"
    languages = interpreters = ("python",)
    manifests = MANIFESTS
    command_files = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", ".pre-commit-config.yaml")
    command_tables = (
        CommandTable(("pyproject.toml",), _installed_commands, rf"(?:{LINE_START}|\b(?:uvx|uv run|poetry run) )"),
    )
    package_managers = ("uv", "poetry")
    standalone_programs = ("pip", "pip3", "pipx", "pytest")
    programs = ("python", "uv", "poetry", "pdm", "pipenv", "coverage")
    launchers = ("uv run", "poetry run", "pdm run", "pipenv run", "coverage run")
    launcher_options = (
        *("--extra", "--group", "--package", "--project", "--directory", "--with", "--python", "--env-file"),
        *("--source", "--rcfile", "--include"),
    )
    manifests_class = "jobs.ecosystems.python.manifests:PythonManifests"
    dependency_readers: ClassVar = DEPENDENCY_READERS
    download_options = ("--with", "--python", "--isolated")
    test_scripts = ("manage.py test",)
    cache_function = "jobs.ecosystems.python.cache:cached_install"
    tools = (
        Tool("ruff", rewrite_options=("--fix-only",), subcommands=("check", "format"), compared_by_operands=True),
        Tool("ty", subcommands=("check",)),
        Tool("pre-commit", subcommands=("run",)),
        Tool("pyrefly", subcommands=("check",)),
        *map(Tool, (*_LINTERS, *_OTHER_LINTERS)),
    )
    settings = SETTINGS
    type_checkers = ("mypy", "pyright", "basedpyright", "ty", "pyrefly")
    formatters = ("black", "isort", "ruff format")
    check_forms: ClassVar = {"ruff check": "", "ruff format": "--check", "black": "--check", "isort": "--check-only"}
    script_names: ClassVar = {"test": ("pytest",)}
    skipped_commands: ClassVar = {
        SkipReason.REWRITES: ("pre-commit autoupdate",),
        SkipReason.NEVER_ENDS: ("ptw", "pytest-watch", "uvicorn"),
        SkipReason.PUBLISHES: ("uv publish", "poetry publish", "twine upload"),
        SkipReason.DOWNLOADS: (
            *("pip install", "pip3 install", "uv pip", "uv tool", "uvx", "pipx", "tox", "nox", "hatch"),
            *("poetry install", "pdm install", "pip-audit", "build", "uv build", "poetry build"),
        ),
    }
    runtime = PythonRuntime()
    toolchain = Toolchain(
        programs=("python", "python3", "uv", "uvx", "poetry", "pdm", "hatch", "pipenv", *_GLOBAL_TOOLS),
        version_options={"python3": "--version", "uv": "--version"},
        environment_markers={"pyvenv.cfg": "python"},
        etc_paths=("python3", "python3.*"),
        credential_files=(".pypirc", ".condarc", "condarc", "pip.conf", "uv.toml", "etc/pip.conf", "local/pip.conf"),
        path=("~/venv/bin", ".venv/bin"),
        shims=dict.fromkeys(("python", "python3", "pip", "pip3"), _SHIM),
        variables={"PYTHONUNBUFFERED": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1", "UV_LINK_MODE": "copy"},
        isolated_variables={"PIP_BREAK_SYSTEM_PACKAGES": "1"},
        offline_variables={"UV_OFFLINE": "1"},  # `uv run` may build the project again
        index_variables=_INDEX_VARIABLES,
        certificate_variables=("REQUESTS_CA_BUNDLE", "PIP_CERT"),
        mirror_variables=("PIP_TRUSTED_HOST", "UV_NATIVE_TLS"),
        private_mirrors={"pypi": _MIRROR},
        download_folders=("~/.cache/pip", "~/.cache/uv"),
        dependency_folders=(".venv", "venv", "__pycache__", "htmlcov", ".tox"),
        bytecode_folders={".py": "__pycache__"},
        package_files=("__init__.py",),
        installed_folders=tuple(f"{environment}/lib/*/site-packages" for environment in _ENVIRONMENTS),
    )

    def implicit_project(self, files: ProjectFiles, others: Collection[Project]) -> Project | None:
        """Tests need no manifest to be a suite. Beside other projects, a stray `scripts/test_x.py` is none."""
        folders = [project.folder for project in others if project.ecosystem is self]
        for test in _find_tests(files, "."):
            is_suite = not others or parent(test) == "." or test.startswith(("test/", "tests/"))
            if is_suite and not any(is_within(test, folder) for folder in folders):
                return Project(".", self, ".")
        return None

    def marks_project(self, files: ProjectFiles, path: str) -> bool:
        """A `setup.py` or a `requirements.txt` inside a package marks none."""
        is_in_package = parent(path) != "." and join(parent(path), "__init__.py") in files
        return super().marks_project(files, path) and not is_in_package

    def is_project_folder(self, files: ProjectFiles, folder: str) -> bool:
        return posixpath.basename(folder) not in ("test", "tests") and super().is_project_folder(files, folder)

    def member_patterns(self, files: ProjectFiles, root: str) -> list[str]:
        return members_of(table(files.data(root, "pyproject.toml"), "tool", "uv", "workspace"))

    def declared_name(self, files: ProjectFiles, folder: str) -> object:
        data = files.data(folder, "pyproject.toml")
        return (table(data, "project") or table(data, "tool", "poetry")).get("name")

    def opt_in_dependencies(self, path: str, text: str) -> Iterable[str]:
        return opt_in_dependencies(path, text)

    def dependency_aliases(self, name: str) -> set[str]:
        """People take stubs for their package."""
        return {name.removeprefix("types-")}

    def program_name(self, word: str) -> str:
        name = posixpath.basename(word) if posixpath.dirname(word).endswith("venv/bin") else word
        return "python" if re.fullmatch(r"python[\d.]*|py", name) else name

    def launcher_length(self, words: list[str]) -> int:
        return words.index("-m") + 1 if words[0] == "python" and "-m" in words[1:5] else super().launcher_length(words)

    def tasks_run_by(self, files: ProjectFiles, called: TaskCall) -> list[RunnerTask] | None:
        return tasks_run_by(files, called)

    def can_run(self, files: ProjectFiles, run: ToolCall, projects: Collection[Project]) -> bool:
        """Above several projects, a bare `uv run pytest` is meant for each of them, and fails where it stands."""
        folders = [project.folder for project in projects if project.ecosystem is self]
        if folders and not any(is_within(path, folder) for path in run.targets or {run.folder} for folder in folders):
            return False
        if run.kind == "test":
            return bool(_find_tests(files, run.folder))
        configured = table(files.data(run.folder, "pyproject.toml"), "tool", run.tool).keys() & {"files", "packages"}
        lacks_target = run.tool in _NEED_TARGETS and not run.call.operands and not configured
        return not lacks_target and any(path.endswith(".py") for path in files.with_added)

    def launcher(self, files: ProjectFiles, folder: str, tool: str) -> str:
        manager = manager_of(files, self.project_at(files, folder).root)
        return f"{manager} run " if manager else ""

    def check_commands(self, files: ProjectFiles, project: Project) -> Iterator[list[ProjectCommand]]:
        for command, source in default_tasks(files, project.folder):
            yield [ProjectCommand(command, project.folder, source)]

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        """For its own tests, and not those of the projects nested in it."""
        folders = {test: parent(join(project.folder, test)) for test in _find_tests(files, project.folder)}
        own = {folder for folder in set(folders.values()) if self.project_at(files, folder).folder == project.folder}
        if not (tests := [test for test, folder in folders.items() if folder in own]):
            return
        folder = project.folder
        for command, path in islice(default_tasks(files, folder), 1):
            yield ProjectCommand(command, folder, path)
        config, launcher = pytest_config(files, folder), self.launcher(files, folder, "python")
        source = files.place(config, "pytest") if config else join(folder, tests[0])
        if not config and (manage := files.first(folder, "manage.py")):
            yield ProjectCommand(f"{launcher}python manage.py test", folder, manage)
        elif not config and (arguments := _unittest_arguments(files, folder, tests)) is not None:
            yield ProjectCommand(f"{launcher}python3 -m unittest{arguments}", folder, source)
        else:
            words = ["python", "-m", "pytest", *_pytest_targets(files, folder, tests)]
            yield ProjectCommand(launcher + shlex.join(words), folder, source)

    def is_tested_from_root(self, files: ProjectFiles, member: Project, run: ToolCall) -> bool:
        return run.tool == "pytest" and not _has_testpaths(files, run.folder)

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        return install_steps(files, root, usage)

    def configured_variables(self, env: Mapping[str, str], home: Path) -> dict[str, str]:
        config_home = Path(env.get("XDG_CONFIG_HOME") or home / ".config")
        named = Path(env.get("PIP_CONFIG_FILE", os.devnull))
        system = (Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf"))
        paths = (*system, home / ".pip/pip.conf", config_home / "pip/pip.conf", named)
        configs = [parse_table(text, "ini") for path in paths if (text := read_worker_file(path))]
        return {
            f"PIP_{key.upper().replace('-', '_')}": " ".join(str(value).split())
            for section in ("global", "install")
            for config in configs
            for key, value in table(config, section).items()
        }


def _find_tests(files: ProjectFiles, folder: str) -> list[str]:
    """The test files under a folder, by their paths from there."""
    inside = (path for path in files.with_added if PYTHON.is_test_file(path) and is_within(path, folder))
    paths = (posixpath.relpath(path, folder) for path in inside if role_of(path) != "vendored")
    return [path for path in paths if not in_non_project_folder(re.sub(r"(?:^|(?<=/))tests?/", "", path))]


def _has_testpaths(files: ProjectFiles, folder: str) -> bool:
    return any("testpaths" in files.text(join(folder, name)) for name in PYTEST_CONFIGS)


def _pytest_targets(files: ProjectFiles, folder: str, tests: Sequence[str]) -> Sequence[str]:
    """Left alone, pytest would miss a `tests.py`, and would collect examples and nested projects too."""
    if _has_testpaths(files, folder):
        return []
    if not any(re.search(r"test_|_test", posixpath.basename(test)) for test in tests):
        return tests
    collected = {path for path in files.with_added if re.search(r"(?:^|/)test_[^/]*\.py$", path)}
    others = collected - {join(folder, test) for test in tests}
    return sorted({test.partition("/")[0] for test in tests}) if any(is_within(path, folder) for path in others) else []


def _unittest_arguments(files: ProjectFiles, folder: str, tests: Sequence[str]) -> str | None:
    """The arguments with which unittest finds every one of these tests, if it can."""
    texts = [files.text(path) for test in tests if (path := join(folder, test)) in files]
    if not texts or any("unittest" not in text or re.search(r"pytest|^def test", text, re.M) for text in texts):
        return None
    starts = {_first_plain_folder(files, folder, parent(test)) for test in tests}
    if len(starts) > 1 or not all(posixpath.basename(test).startswith("test") for test in tests):
        return None
    return "" if starts == {"."} else f" discover -s {shlex.quote(starts.pop())}"


def _first_plain_folder(files: ProjectFiles, project: str, folder: str) -> str:
    """Discovery descends into packages only, so it must start here."""
    return next((above for above in upwards(folder) if join(project, f"{above}/__init__.py") not in files), ".")
