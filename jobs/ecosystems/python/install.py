"""How a Python project is installed, with the extras, groups and requirements files that its commands need."""

import re
from collections.abc import Iterable, Iterator, Sequence

from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.ecosystems.install import Install, InstallCommand, ProjectUsage
from jobs.ecosystems.python.requirements import RequirementSet, canonical_name, pytest_config, requirement_sets
from jobs.ecosystems.tool import ToolCall
from jobs.formats.data import strings, table

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")

_LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_DEVELOPER_PURPOSES = ("dev", "develop", "development")
_RUNTIME_PURPOSES = ("", "base", "common", "main")
_PACKAGE_OF = {"py.test": "pytest", "lint-imports": "import-linter"}
_PYTEST_PLUGINS = {
    "--cov": "pytest-cov",
    " -n ": "pytest-xdist",
    "--timeout": "pytest-timeout",
    "asyncio_mode": "pytest-asyncio",
}
_NAMES_A_SET = re.compile(
    r"(?:--extra|--group|--with|--extras)[= ]([\w,-]+)|\.\[([\w, -]+)\]|(--all-\w+)|-r (\S+\.txt)"
)


def manager_of(files: ProjectFiles, root: str) -> str | None:
    """None for plain pip."""
    data = files.data(root, "pyproject.toml")
    locked = next((manager for name, manager in _LOCK_FILES.items() if join(root, name) in files), None)
    configured = next((name for name in ("uv", "poetry") if table(data, "tool", name)), None)
    # An application that is no package: pip cannot install its dependencies alone.
    is_application = table(data, "project").get("dependencies") and not _is_package(files, root)
    return locked or configured or ("uv" if is_application else None)


def install_tool(name: str, source: str) -> Install:
    """Into an environment of its own, which comes late on the PATH and so shadows no project's Python."""
    commands = (InstallCommand.of("python3 -m venv ~/.local"), InstallCommand.of("~/.local/bin/pip install", name))
    return Install(commands, ".", source, unless_found=name)


def install_steps(files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
    manager = manager_of(files, root) or next((name for name in _LOCK_FILES.values() if name in usage.programs), None)
    if manager and not files.first(root, "pyproject.toml", "Pipfile"):
        yield install_tool(manager, "the commands")
        manager = None
    runs = [run for run in usage.runs if is_within(run.folder, root) or is_within(root, run.folder)]
    options = " ".join([usage.documented_installs, *(option for run in runs for option in run.call.launcher_options)])
    available = [found for found in requirement_sets(files, root) if not (manager and found.kind == "file")]
    selected, missing = _select(available, _packages_for(files, runs), options)
    source = files.first(root, *_LOCK_FILES, *MANIFESTS) or "the commands"
    if manager:
        yield install_tool(manager, source)
        yield Install(tuple(_with_manager(files, root, manager, selected, missing)), root, source)
    elif commands := tuple(_with_pip(files, root, selected, missing)):
        yield Install(commands, root, source)


def _select(
    available: Sequence[RequirementSet], tools: Iterable[str], options: str
) -> tuple[list[RequirementSet], list[str]]:
    """The sets to install, and the tools that none of them brings."""
    named = {word.strip() for groups in _NAMES_A_SET.findall(options) for word in ",".join(groups).split(",")}
    named |= {found.name for found in available if f"--all-{found.kind}s" in named}
    named.discard("")
    selected = [
        found for found in available if found.purpose in _RUNTIME_PURPOSES or found.is_for_tests or found.name in named
    ]
    if not any(found.is_for_tests for found in selected):
        selected += [found for found in available if found.purpose in _DEVELOPER_PURPOSES and found not in selected]
    missing = []
    for tool in tools:
        if any(_brings(found, tool) for found in selected):
            continue
        if bringing := [found for found in available if _brings(found, tool)]:
            selected.append(min(bringing, key=lambda found: found.purpose not in _DEVELOPER_PURPOSES))
        else:
            missing.append(tool)
    return selected, missing


def _brings(requirements: RequirementSet, tool: str) -> bool:
    names = map(canonical_name, requirements.packages)
    return any(name == tool or (tool == "pytest" and name.startswith("pytest-")) for name in names)


def _packages_for(files: ProjectFiles, runs: Sequence[ToolCall]) -> list[str]:
    packages = []
    for run in runs:
        if "coverage" in (run.tool, *run.call.launchers):
            packages.append("coverage")
        is_separate = run.tool == "unittest" or (run.tool == "pre-commit" and not run.call.launchers)
        if run.known and run.known.ecosystem == "python" and not is_separate:
            packages.append(_PACKAGE_OF.get(run.tool, run.tool))
        if run.tool == "pytest":
            lines = files.text(pytest_config(files, run.folder) or "").split("\n")
            settings = (line for line in lines if line.startswith(("addopts", "asyncio")))
            options = " ".join(("", *run.call.arguments, *settings))
            packages += [plugin for sign, plugin in _PYTEST_PLUGINS.items() if sign in options]
    return list(dict.fromkeys(packages))


def _with_manager(
    files: ProjectFiles, root: str, manager: str, selected: list[RequirementSet], missing: list[str]
) -> Iterator[InstallCommand]:
    extras, groups = _names_of(selected, "extra"), _names_of(selected, "group")
    if manager == "uv":
        options = ["--all-packages"] if table(files.data(root, "pyproject.toml"), "tool", "uv", "workspace") else []
        options += _repeat("--extra", extras) + _repeat("--group", [name for name in groups if name != "dev"])
        # Not `--frozen`: where the lock file is stale, `uv run` would then want the network.
        yield InstallCommand.of("uv sync", *options)
    else:
        options = {
            "poetry": _repeat("--extras", extras) + _repeat("--with", groups),
            "pdm": _repeat("-G", extras + groups),
            "pipenv": ["--dev"],
        }[manager]
        yield InstallCommand.of("python3 -m venv .venv")
        yield InstallCommand.of(f"{manager} install", *options)
    if missing:
        yield InstallCommand.of("uv pip install" if manager == "uv" else ".venv/bin/pip install", *missing)


def _with_pip(
    files: ProjectFiles, root: str, selected: list[RequirementSet], missing: list[str]
) -> Iterator[InstallCommand]:
    extras, groups = _names_of(selected, "extra"), _names_of(selected, "group")
    arguments = [*_repeat("--group", groups), *_repeat("-r", _names_of(selected, "file")), *missing]
    has_requirements = arguments or any(found.packages for found in selected)
    if _is_package(files, root) and (has_requirements or _needs_install(files, root)):
        arguments = ["-e", f".[{','.join(extras)}]" if extras else ".", *arguments]
    if arguments:
        yield InstallCommand.of("python3 -m venv ~/venv")
        if groups:
            yield InstallCommand.of("pip install -U pip")  # `--group` came with pip 25.1
        yield InstallCommand.of("pip install", *arguments)


def _names_of(selected: Iterable[RequirementSet], kind: str) -> list[str]:
    return list(dict.fromkeys(found.name for found in selected if found.kind == kind))


def _repeat(option: str, values: list[str]) -> list[str]:
    return [word for value in dict.fromkeys(values) for word in (option, value)]


def _is_package(files: ProjectFiles, folder: str) -> bool:
    data = files.data(folder, "pyproject.toml")
    is_described = "project" in data or "[metadata]" in files.text(join(folder, "setup.cfg"))
    is_built = "build-system" in data or join(folder, "src") in files.folders
    return join(folder, "setup.py") in files or (is_described and is_built)


def _needs_install(files: ProjectFiles, folder: str) -> bool:
    """Whether a package that lists no requirements may still not work from its own folder."""
    is_dynamic = "dependencies" in strings(table(files.data(folder, "pyproject.toml"), "project").get("dynamic"))
    manifests = [join(folder, name) for name in MANIFESTS]
    may_need = any(re.search("install_requires|ext_modules", files.text(path)) for path in manifests)
    return is_dynamic or may_need or not files.changed.isdisjoint(manifests) or join(folder, "src") in files.folders
