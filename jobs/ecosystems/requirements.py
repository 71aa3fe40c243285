"""What a Python project declares, and which of its extras, groups and requirements files hold the test tools."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from jobs.ecosystems.files import ProjectFiles, is_within, join, strings, table

_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")
_REQUIREMENTS_FILE = re.compile(
    r"(?:requirements[/_.-](?P<after>\w+)|(?P<before>\w+)[/_-]requirements|requirements)\.txt", re.I
)
_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPERS = ("dev", "develop", "development")
_FOR_RUNNING = ("", "base", "common", "main")


@dataclass(frozen=True)
class Bundle:
    """Requirements that are installed together."""

    kind: Literal["main", "extra", "group", "file"]
    name: str  # of a file, its path from the project's folder
    purpose: str
    packages: frozenset[str]


def read_bundles(files: ProjectFiles, folder: str) -> list[Bundle]:
    return [*_in_pyproject(files, folder), *_in_setuptools(files, folder), *_in_files(files, folder)]


def choose(bundles: Sequence[Bundle], tools: Iterable[str], asked: set[str]) -> tuple[list[Bundle], list[str]]:
    """The bundles to install, and the tools that none of them brings. `asked` holds those that commands name."""
    chosen = [each for each in bundles if each.purpose in (*_FOR_RUNNING, *_FOR_TESTS) or each.name in asked]
    if not any(each.purpose in _FOR_TESTS for each in chosen):
        chosen += [each for each in bundles if each.purpose in _FOR_DEVELOPERS and each not in chosen]
    missing = []
    for tool in tools:
        if not any(_brings(each, tool) for each in chosen):
            holders = [each for each in bundles if _brings(each, tool)]
            chosen += sorted(holders, key=lambda each: each.purpose not in _FOR_DEVELOPERS)[:1]
            missing += [] if holders else [tool]
    return chosen, missing


def _brings(bundle: Bundle, tool: str) -> bool:
    return tool in bundle.packages or (tool == "pytest" and any(name.startswith("pytest-") for name in bundle.packages))


def _names(requirements: Iterable[str]) -> frozenset[str]:
    return frozenset(found[1].lower().replace("_", "-") for each in requirements if (found := _NAME.match(each)))


def _in_pyproject(files: ProjectFiles, folder: str) -> Iterator[Bundle]:
    data = files.data(folder, "pyproject.toml")
    poetry = table(data, "tool", "poetry")
    main = [*strings(table(data, "project").get("dependencies")), *table(poetry, "dependencies")]
    main += strings(table(data, "tool", "uv").get("dev-dependencies")) + list(table(poetry, "dev-dependencies"))
    main += [each for each in strings(table(data, "project").get("dynamic")) if each == "dependencies"]
    yield Bundle("main", "", "", _names(main) - {"python"})
    for name, listed in table(data, "project", "optional-dependencies").items():
        yield Bundle("extra", name, name, _names(strings(listed)))
    groups = {**table(data, "tool", "pdm", "dev-dependencies"), **table(data, "dependency-groups")}
    for name, listed in groups.items():
        included = [table(each).get("include-group") for each in listed] if isinstance(listed, list) else []
        lists = (listed, *(groups.get(each) for each in strings(included)))
        yield Bundle("group", name, name, _names(each for one in lists for each in strings(one)))
    for name in table(poetry, "group"):
        yield Bundle("group", name, name, _names(table(poetry, "group", name, "dependencies")))


def _in_setuptools(files: ProjectFiles, folder: str) -> Iterator[Bundle]:
    section = files.text(join(folder, "setup.cfg")).partition("[options.extras_require]")[2].partition("\n[")[0]
    for name, listed in re.findall(r"^([\w-]+) *=(.*(?:\n[ \t].*)*)", section, re.M):
        yield Bundle("extra", name, name, _names(listed.split("\n")))
    try:
        tree = ast.parse(files.text(join(folder, "setup.py")))
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        label = node.arg if isinstance(node, ast.keyword) else None
        label = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else label
        value = getattr(node, "value", None)
        if label and label.lower().startswith("extra") and isinstance(value, ast.Dict):
            for key, item in zip(value.keys, value.values, strict=True):
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    texts = [each.value for each in ast.walk(item) if isinstance(each, ast.Constant)]
                    yield Bundle("extra", key.value, key.value, _names(strings(texts)))


def _in_files(files: ProjectFiles, folder: str) -> Iterator[Bundle]:
    for path in files.with_added:
        name = posixpath.relpath(path, folder) if "requirements" in path and is_within(path, folder) else ""
        found = _REQUIREMENTS_FILE.fullmatch(name)
        purpose = (found["after"] or found["before"] or "").lower() if found else ""
        if found and (not found["before"] or "/" not in name or purpose in _FOR_TESTS):
            lines = [line for line in files.text(path).split("\n") if line.strip() and not line.startswith("#")]
            if lines or path in files.changed:
                yield Bundle("file", name, purpose, _names(lines))
