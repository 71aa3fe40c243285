"""The projects in a repository, and the workspaces that they belong to."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from jobs.ecosystems.files import ProjectFiles, is_within, join, parent, strings, table, upwards
from jobs.ecosystems.tools import Ecosystem
from jobs.languages.roles import role_of

MANIFESTS: dict[Ecosystem, tuple[str, ...]] = {
    "node": ("package.json",),
    "python": ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"),
    "cargo": ("Cargo.toml",),
    "go": ("go.mod",),
}
_ECOSYSTEM_OF = {name: ecosystem for ecosystem, names in MANIFESTS.items() for name in names}
_NO_PROJECT = re.compile(
    r"(?:^|/)(?:\.[^/]+|_*(?:examples?|samples?|demos?|templates?|fixtures?|tests?|testdata|e2e|docs?|bench\w*|fuzz"
    r"|playgrounds?|requirements|dist)_*|[^/]*\{\{[^/]*)/",
    re.I,
)
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests?)\.py$")


@dataclass(frozen=True)
class Project:
    folder: str
    ecosystem: Ecosystem
    home: str  # where it is installed from: its workspace's root, or its own folder


def find_projects(files: ProjectFiles) -> list[Project]:
    """Outermost first. Fixtures, examples and vendored code are no projects, unless a workspace lists them."""
    found = set()
    for path in files.trusted.entries:
        ecosystem = _ECOSYSTEM_OF.get(posixpath.basename(path))
        if ecosystem and role_of(path) != "vendored" and not _is_module(files, path):
            project = project_at(files, parent(path), ecosystem)
            if project.home != project.folder or not _NO_PROJECT.search(path):
                found.add(project)
    found = {project for project in found if not _NO_PROJECT.search(join(project.home, "x"))}
    python = [project.folder for project in found if project.ecosystem == "python"]
    if any(not any(is_within(test, folder) for folder in python) for test in _loose_python_tests(files, bool(found))):
        found.add(Project(".", "python", "."))
    return sorted(found, key=lambda each: (each.folder != ".", each.folder, each.ecosystem))


def project_at(files: ProjectFiles, folder: str, ecosystem: Ecosystem) -> Project:
    """The project that a command run in this folder works on."""
    own = next((above for above in upwards(folder) if _has_manifest(files, above, ecosystem)), ".")
    home = next((above for above in upwards(own) if _lists(files, above, ecosystem, own)), own)
    return Project(own, ecosystem, home)


def members_of(files: ProjectFiles, folder: str) -> list[str]:
    """The packages of the npm, pnpm, yarn or bun workspace that the folder is in."""
    home = project_at(files, folder, "node").home
    packages = (parent(path) for path in files.trusted.entries if path.endswith("/package.json"))
    return [package for package in packages if _lists(files, home, "node", package)]


def name_of(files: ProjectFiles, project: Project) -> str:
    folder = project.folder
    pyproject = files.data(folder, "pyproject.toml")
    module = re.search(r"^module (\S+)", files.text(join(folder, "go.mod")), re.M)
    name = {
        "node": files.data(folder, "package.json").get("name"),
        "python": (table(pyproject, "project") or table(pyproject, "tool", "poetry")).get("name"),
        "cargo": table(files.data(folder, "Cargo.toml"), "package").get("name"),
        "go": module and module[1],
    }[project.ecosystem]
    return name if isinstance(name, str) and name else posixpath.basename(folder)


def python_tests(files: ProjectFiles, folder: str) -> list[str]:
    """The test files under a folder, by their paths from there."""
    inside = (path for path in files.with_added if _PYTHON_TEST.search(path) and is_within(path, folder))
    paths = (posixpath.relpath(path, folder) for path in inside if role_of(path) != "vendored")
    return [path for path in paths if not _NO_PROJECT.search(re.sub(r"(?:^|(?<=/))tests?/", "", path))]


def _loose_python_tests(files: ProjectFiles, has_projects: bool) -> list[str]:
    """Tests that need no manifest to be a suite. Beside other projects, a stray `scripts/test_x.py` is none."""
    tests = python_tests(files, ".")
    return [test for test in tests if not has_projects or parent(test) == "." or test.startswith(("test/", "tests/"))]


def _is_module(files: ProjectFiles, path: str) -> bool:
    """A `setup.py` or a `requirements.txt` inside a Python package marks no project."""
    return (
        parent(path) != "."
        and _ECOSYSTEM_OF[posixpath.basename(path)] == "python"
        and (join(parent(path), "__init__.py") in files)
    )


def _has_manifest(files: ProjectFiles, folder: str, ecosystem: Ecosystem) -> bool:
    path = files.first(folder, *MANIFESTS[ecosystem])
    is_aside = ecosystem == "python" and posixpath.basename(folder) in ("test", "tests")
    return path is not None and not is_aside and not _is_module(files, path)


def _lists(files: ProjectFiles, root: str, ecosystem: Ecosystem, folder: str) -> bool:
    if root == folder or not is_within(folder, root):
        return False
    patterns = _member_patterns(files, root, ecosystem)
    path = posixpath.relpath(folder, root)
    matching = [pattern for pattern in patterns if _fits(path, posixpath.normpath(pattern.removeprefix("!")))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _fits(path: str, pattern: str) -> bool:
    return fnmatchcase(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))


def _member_patterns(files: ProjectFiles, root: str, ecosystem: Ecosystem) -> list[str]:
    if ecosystem == "node":
        listed = files.data(root, "package.json").get("workspaces")
        pnpm = files.data(root, "pnpm-workspace.yaml").get("packages")
        return strings(pnpm) or strings(listed) or strings(table(listed).get("packages"))
    workspace = {
        "python": table(files.data(root, "pyproject.toml"), "tool", "uv", "workspace"),
        "cargo": table(files.data(root, "Cargo.toml"), "workspace"),
    }.get(ecosystem, {})
    return [*strings(workspace.get("members")), *(f"!{each}" for each in strings(workspace.get("exclude")))]
