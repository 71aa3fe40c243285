"""Python projects: their test runner, and how they are installed."""

import re
import shlex
from collections.abc import Iterator, Sequence

from jobs.discovery.choice import Candidate
from jobs.ecosystems.files import ProjectFiles, join, parent, table
from jobs.ecosystems.requirements import Bundle, choose, read_bundles
from jobs.ecosystems.tools import facts_of
from jobs.projects.projects import MANIFESTS, Project, project_at, python_tests
from jobs.projects.tracer import ToolCall

_LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_PYTEST_CONFIGS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_PACKAGE_OF = {"py.test": "pytest", "lint-imports": "import-linter"}
_PLUGINS = {
    "--cov": "pytest-cov",
    " -n ": "pytest-xdist",
    "--timeout": "pytest-timeout",
    "asyncio_mode": "pytest-asyncio",
}
_ASKED_OPTION = re.compile(
    r"(?:--extra|--group|--with|--extras)[= ]([\w,-]+)|\.\[([\w, -]+)\]|(--all-\w+)|-r (\S+\.txt)"
)
_VENV = "python3 -m venv ~/venv"


def manager_of(files: ProjectFiles, home: str) -> str | None:
    """None for plain pip."""
    data = files.data(home, "pyproject.toml")
    locked = next((manager for name, manager in _LOCK_FILES.items() if join(home, name) in files), None)
    configured = next((name for name in ("uv", "poetry") if table(data, "tool", name)), None)
    # An application that is no package: pip cannot install its dependencies alone.
    is_application = table(data, "project").get("dependencies") and not _is_package(files, home)
    return locked or configured or ("uv" if is_application else None)


def launcher(files: ProjectFiles, project: Project) -> str:
    manager = manager_of(files, project.home)
    return f"{manager} run " if manager else ""


def own_tests(files: ProjectFiles, project: Project) -> list[str]:
    """Without those of the projects nested in it."""
    found = python_tests(files, project.folder)
    folders = {parent(join(project.folder, test)) for test in found}
    own = {folder for folder in folders if project_at(files, folder, "python").folder == project.folder}
    return [test for test in found if parent(join(project.folder, test)) in own]


def tests(files: ProjectFiles, project: Project) -> Iterator[Candidate]:
    found, folder, launch = own_tests(files, project), project.folder, launcher(files, project)
    if not found:
        return
    config = _pytest_config(files, folder)
    source = files.place(config, "pytest") if config else join(folder, found[0])
    if not config and join(folder, "manage.py") in files:
        yield Candidate(f"{launch}python manage.py test", folder, join(folder, "manage.py"))
    elif not config and (discovery := _unittest_discovery(files, folder, found)) is not None:
        yield Candidate(f"{launch}python3 -m unittest{discovery}", folder, source)
    else:
        # Left alone, pytest would collect examples and nested projects too, and would miss a `tests.py`.
        everything = [path for path in files.with_added if re.search(r"(?:^|/)test_[^/]*\.py$", path)]
        others = {path for path in everything if folder == "." or path.startswith(f"{folder}/")}
        others -= {join(folder, test) for test in found}
        named = [test for test in found if not re.search(r"test_|_test", test.rpartition("/")[2])]
        tops = sorted({test.partition("/")[0] for test in found})
        targets = [] if has_testpaths(files, folder) else named if named == found else tops if others else []
        yield Candidate(launch + shlex.join(["python", "-m", "pytest", *targets]), folder, source)


def has_testpaths(files: ProjectFiles, folder: str) -> bool:
    return any("testpaths" in files.text(join(folder, name)) for name in _PYTEST_CONFIGS)


def install(
    files: ProjectFiles, home: str, runs: Sequence[ToolCall], called: set[str], said: str
) -> Iterator[Candidate]:
    """`runs` and `called` are what the commands start there; `said` is every command written for it."""
    manager = manager_of(files, home) or next((name for name in _LOCK_FILES.values() if name in called), None)
    if manager and not files.first(home, "pyproject.toml", "Pipfile"):
        yield Candidate(get_tool(manager), ".", "the commands")
        manager = None
    bundles = [each for each in read_bundles(files, home) if not (manager and each.kind == "file")]
    asked = {word.strip() for found in _ASKED_OPTION.findall(said) for word in ",".join(found).split(",")} - {""}
    asked |= {each.name for each in bundles if f"--all-{each.kind}s" in asked}
    chosen, missing = choose(bundles, _packages_for(files, runs), asked)
    source = files.first(home, *_LOCK_FILES, *MANIFESTS["python"]) or "the commands"
    if manager:
        yield Candidate(get_tool(manager), ".", source)
        yield Candidate(_with_manager(files, home, manager, chosen, missing), home, source)
    elif command := _with_pip(files, home, chosen, missing):
        yield Candidate(command, home, source)


def get_tool(name: str) -> str:
    """Into an environment of its own, which is last on the PATH and so shadows no project's Python."""
    return f"command -v {name} || (python3 -m venv ~/.local && ~/.local/bin/pip install {name})"


def _with_manager(files: ProjectFiles, home: str, manager: str, chosen: list[Bundle], missing: list[str]) -> str:
    extras, groups = ([each.name for each in chosen if each.kind == kind] for kind in ("extra", "group"))
    if manager == "uv":
        options = ["--all-packages"] if table(files.data(home, "pyproject.toml"), "tool", "uv", "workspace") else []
        options += _each("--extra", extras) + _each("--group", [name for name in groups if name != "dev"])
        # Not `--frozen`: where the lock file is stale, `uv run` would then want the network.
        return shlex.join(["uv", "sync", *options]) + (f" && uv pip install {shlex.join(missing)}" if missing else "")
    options = {
        "poetry": _each("--extras", extras) + _each("--with", groups),
        "pdm": _each("-G", extras + groups),
        "pipenv": ["--dev"],
    }[manager]
    more = f" && .venv/bin/pip install {shlex.join(missing)}" if missing else ""
    return f"python3 -m venv .venv && {shlex.join([manager, 'install', *options])}{more}"


def _with_pip(files: ProjectFiles, home: str, chosen: list[Bundle], missing: list[str]) -> str | None:
    extras, groups, listed = (
        [each.name for each in chosen if each.kind == kind] for kind in ("extra", "group", "file")
    )
    others = [*_each("--group", groups), *_each("-r", listed), *missing]
    manifests = [join(home, name) for name in MANIFESTS["python"]]
    needs_install = (
        any(each.packages for each in chosen)
        or join(home, "src") in files.folders
        or any(
            path in files.changed or re.search("install_requires|ext_modules", files.text(path)) for path in manifests
        )
    )
    package = ["-e", f".[{','.join(dict.fromkeys(extras))}]" if extras else "."]
    arguments = [*(package if _is_package(files, home) and (needs_install or others) else ()), *others]
    if not arguments:
        return None
    newer_pip = " && pip install -U pip" if groups else ""  # `--group` came with pip 25.1
    return f"{_VENV}{newer_pip} && pip install {shlex.join(arguments)}"


def _each(option: str, values: list[str]) -> list[str]:
    return [word for value in dict.fromkeys(values) for word in (option, value)]


def _is_package(files: ProjectFiles, folder: str) -> bool:
    data = files.data(folder, "pyproject.toml")
    is_described = "project" in data or "[metadata]" in files.text(join(folder, "setup.cfg"))
    return join(folder, "setup.py") in files or (
        is_described and ("build-system" in data or join(folder, "src") in files.folders)
    )


def _packages_for(files: ProjectFiles, runs: Sequence[ToolCall]) -> list[str]:
    packages = []
    for run in runs:
        if "coverage" in (run.tool, *run.call.launchers):
            packages.append("coverage")
        if (facts_of(run.tool) or ("",))[0] == "python" and run.tool not in ("unittest", "pre-commit"):
            packages.append(_PACKAGE_OF.get(run.tool, run.tool))
        if run.tool == "pre-commit" and run.call.launchers:
            packages.append("pre-commit")
        if run.tool == "pytest":
            lines = files.text(_pytest_config(files, run.folder) or "").split("\n")
            options = " ".join(
                ("", *run.call.arguments, *(line for line in lines if line.startswith(("addopts", "asyncio"))))
            )
            packages += [plugin for sign, plugin in _PLUGINS.items() if sign in options]
    return list(dict.fromkeys(packages))


def _pytest_config(files: ProjectFiles, folder: str) -> str | None:
    """A file that shows that the project uses pytest."""
    listings = (each.name for each in read_bundles(files, folder) if each.kind == "file")
    paths = (join(folder, name) for name in (*_PYTEST_CONFIGS, "setup.py", *listings))
    naming = next((path for path in paths if "pytest" in files.text(path)), None)
    return naming or files.first(folder, "pytest.ini", "conftest.py", "tests/conftest.py")


def _unittest_discovery(files: ProjectFiles, folder: str, found: list[str]) -> str | None:
    """The arguments with which unittest finds every one of these tests, if it can."""
    texts = [files.text(path) for test in found if (path := join(folder, test)) in files]
    if not texts or any("unittest" not in text or re.search(r"pytest|^def test", text, re.M) for text in texts):
        return None
    if not all(test.rpartition("/")[2].startswith("test") for test in found):
        return None
    starts = {_first_plain_folder(files, folder, parent(test)) for test in found}
    if len(starts) > 1:
        return None
    return "" if starts == {"."} else f" discover -s {shlex.quote(starts.pop())}"


def _first_plain_folder(files: ProjectFiles, project: str, folder: str) -> str:
    """Discovery descends into packages only, so it must start here."""
    while folder != "." and join(project, f"{folder}/__init__.py") in files:
        folder = parent(folder)
    return folder
