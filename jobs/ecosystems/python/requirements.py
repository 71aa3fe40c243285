"""The requirements that Python's manifests declare."""

import ast
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

from jobs.ecosystems.base import DependencyReader
from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.formats.data import Data, DataError, parse_data, parse_table, strings, table

if TYPE_CHECKING:
    from packaging.requirements import Requirement

TEST_PURPOSES = ("test", "tests", "testing")
PYTEST_CONFIGS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")

_INSTALLABLE_FILE = re.compile(
    r"(?:requirements[/_.-](?P<after>\w+)|(?P<before>\w+)[/_-]requirements|requirements)\.txt", re.I
)
_URL = re.compile(r"\s*(?:-e\s+)?((?:git\+)?\w+://[^\s#]+)(?:#egg=([\w.-]+))?")
_COMPILED = re.compile(r"^#.*(?:pip-compile|uv pip compile|uv export)", re.MULTILINE)
_FOR_DEVELOPMENT = re.compile(r"(?<![a-z])(?:dev|test|doc(?!ker|x)|lint|typ|mypy|bench|cov|ci\b|build|release)", re.I)
_STUBS = re.compile(r"^types-|-stubs$")
_SETUP_KEYWORDS = ("install_requires", "extras_require", "setup_requires", "tests_require")


class RequirementSet(NamedTuple):
    """Requirements that are installed together."""

    kind: Literal["main", "extra", "group", "file"]
    name: str  # of a file, its path from the project's folder
    purpose: str  # such as `test` or `dev`
    packages: list[str]

    @property
    def is_for_tests(self) -> bool:
        return self.purpose in TEST_PURPOSES


def parse_requirement(line: str) -> "Requirement | None":
    """None for anything else, such as a path, an address or one of pip's options."""
    from packaging.requirements import InvalidRequirement, Requirement  # slow to import

    try:
        return Requirement(re.split(r"\s--", line, maxsplit=1)[0])
    except (InvalidRequirement, RecursionError):
        return None


def canonical_name(name: str) -> str:
    from packaging.utils import canonicalize_name

    return canonicalize_name(name.strip())


def requirement_lines(text: str) -> list[str]:
    """The logical lines of a requirements file, without comments."""
    lines = (re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip() for line in text.replace("\\\n", " ").split("\n"))
    return [line for line in lines if line]


def names_in(texts: Iterable[str]) -> list[str]:
    """Versions are left unread, so that one that is misspelt or comes from a variable does not hide the name."""
    names = []
    for line in requirement_lines("\n".join(texts)):
        if url := _URL.match(line):
            names.append(url[2] or posixpath.basename(url[1]).partition("@")[0].removesuffix(".git"))
        elif requirement := parse_requirement(re.split(r"[\[(<>=!~;@#\\]", line, maxsplit=1)[0]):
            names.append(requirement.name)
    return names


def requirement_sets(files: ProjectFiles, folder: str) -> list[RequirementSet]:
    """What can be installed for a project. A broken manifest offers nothing."""
    found = list(_in_pyproject(files.data(folder, "pyproject.toml")))
    found += _extras_in_setup_cfg(files.text(join(folder, "setup.cfg")))
    with suppress(DataError):
        found += _extras_in_setup_py(files.text(join(folder, "setup.py")))
    for name, purpose in requirement_files(files, folder):
        found.append(RequirementSet("file", name, purpose, names_in([files.text(join(folder, name))])))
    return found


def requirement_files(files: ProjectFiles, folder: str) -> Iterator[tuple[str, str]]:
    """A project's own, each by its path from the folder and with the purpose that its name gives."""
    for path in files.with_added:
        name = posixpath.relpath(path, folder) if "requirements" in path and is_within(path, folder) else ""
        if found := _INSTALLABLE_FILE.fullmatch(name):
            purpose = (found["after"] or found["before"] or "").lower()
            is_own = not found["before"] or "/" not in name or purpose in TEST_PURPOSES
            if is_own and (requirement_lines(files.text(path)) or path in files.changed):
                yield name, purpose


def pytest_config(files: ProjectFiles, folder: str) -> str | None:
    """A file that shows that the project uses pytest."""
    names = (*PYTEST_CONFIGS, "setup.py", *(name for name, _ in requirement_files(files, folder)))
    naming = next((path for name in names if "pytest" in files.text(path := join(folder, name))), None)
    return naming or files.first(folder, "pytest.ini", "conftest.py", "tests/conftest.py")


def _in_pyproject(data: Data) -> Iterator[RequirementSet]:
    poetry = table(data, "tool", "poetry")
    listed = strings(table(data, "project").get("dependencies"))
    listed += strings(table(data, "tool", "uv").get("dev-dependencies"))
    yield RequirementSet("main", "", "", names_in(listed) + _in_poetry_table(poetry))
    for name, extra in table(data, "project", "optional-dependencies").items():
        yield RequirementSet("extra", name, name, names_in(strings(extra)))
    groups = {**table(data, "tool", "pdm", "dev-dependencies"), **table(data, "dependency-groups")}
    for name, group in groups.items():
        included = strings([table(item).get("include-group") for item in group]) if isinstance(group, list) else []
        listed = [line for other in (name, *included) for line in strings(groups.get(other))]
        yield RequirementSet("group", name, name, names_in(listed))
    for name, group in table(poetry, "group").items():
        yield RequirementSet("group", name, name, _in_poetry_table(group))


def _in_poetry_table(holder: object) -> list[str]:
    return [name for name in (*table(holder, "dependencies"), *table(holder, "dev-dependencies")) if name != "python"]


def _extras_in_setup_cfg(text: str) -> Iterator[RequirementSet]:
    for name, listed in table(parse_table(text, "ini"), "options.extras_require").items():
        yield RequirementSet("extra", name, name, names_in([str(listed)]))


def _extras_in_setup_py(text: str) -> Iterator[RequirementSet]:
    for node in python_nodes(text):
        label = node.arg if isinstance(node, ast.keyword) else None
        label = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else label
        value = getattr(node, "value", None)
        if label and label.lower().startswith("extra") and isinstance(value, ast.Dict):
            for key, extra in zip(value.keys, value.values, strict=True):
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    constants = [part.value for part in ast.walk(extra) if isinstance(part, ast.Constant)]
                    yield RequirementSet("extra", key.value, key.value, names_in(strings(constants)))


def python_nodes(text: str) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise DataError(str(error)) from None


def _requirements_file(text: str) -> list[str]:
    """A compiled list is a lock file: its new lines follow from entries elsewhere."""
    return [] if _COMPILED.search(text[:500]) else names_in([text])


def _pyproject(text: str) -> list[str]:
    data = table(parse_data(text, "toml"))
    names = names_in(strings(table(data, "build-system").get("requires")))
    names += [name for requirements in _in_pyproject(data) for name in requirements.packages]
    return [name for name in names if name != table(data, "project").get("name")]


def _pipfile(text: str) -> list[str]:
    data = parse_data(text, "toml")
    return [*table(data, "packages"), *table(data, "dev-packages")]


def _setup_cfg(text: str) -> list[str]:
    data = parse_data(text, "ini")
    listed = [*map(table(data, "options").get, _SETUP_KEYWORDS), *table(data, "options.extras_require").values()]
    return names_in(strings(listed))


def _setup_py(text: str) -> list[str]:
    """Lists that are written out, in the call or in a variable that it names. Nothing is run."""
    nodes = python_nodes(text)
    assignments = (node for node in nodes if isinstance(node, ast.Assign))
    variables = {name.id: node.value for node in assignments for name in node.targets if isinstance(name, ast.Name)}
    pending = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg in _SETUP_KEYWORDS]
    for node in pending:
        if isinstance(node, ast.Name) and node.id in variables:
            pending.append(variables.pop(node.id))
        elif isinstance(node, ast.List | ast.Tuple | ast.Dict):
            pending += node.values if isinstance(node, ast.Dict) else node.elts
    return names_in(strings([node.value for node in pending if isinstance(node, ast.Constant)]))


def opt_in_dependencies(path: str, text: str) -> set[str]:
    """Stubs, dependency groups, extras, and the requirements files that are named for the work on a project."""
    name = posixpath.basename(path)
    if name == "pyproject.toml":
        data = table(parse_data(text, "toml"))
        main = names_in(strings(table(data, "project").get("dependencies")))
        shipped = {*main, *table(data, "tool", "poetry", "dependencies")}
        return {package for package in _pyproject(text) if package not in shipped or _STUBS.search(package)}
    if name == "Pipfile":
        return set(_pipfile(text)) - table(parse_data(text, "toml"), "packages").keys()
    if name in ("setup.py", "setup.cfg"):
        listed = _extras_in_setup_py(text) if name == "setup.py" else _extras_in_setup_cfg(text)
        extras = Counter(package for extra in listed for package in extra.packages)
        everywhere = Counter(_setup_py(text) if name == "setup.py" else _setup_cfg(text))
        return {package for package in extras if everywhere[package] <= extras[package]}
    return {package for package in names_in([text]) if _FOR_DEVELOPMENT.search(name) or _STUBS.search(package)}


DEPENDENCY_READERS: dict[str, DependencyReader] = {
    r"(?i:((?>[\w.-]*requirements)[\w.-]*|requirements/[\w.-]+)\.(txt|in))": _requirements_file,
    r"pyproject\.toml": _pyproject,
    "Pipfile": _pipfile,
    r"setup\.cfg": _setup_cfg,
    r"setup\.py": _setup_py,
}
