"""The projects in a repository, and which changes can break each. If unsure, any change can."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

from jobs.ecosystems.base import Ecosystem, Project
from jobs.ecosystems.files import ProjectFiles, in_non_project_folder, is_within, join, parent, upwards
from jobs.ecosystems.registry import ecosystems
from jobs.languages.roles import role_of

_RELATIVE_PATH = re.compile(r"(?<![\w./])(?:\./)?(?:\.\./)+[\w@./-]*")
_WORD = re.compile(r"[\w@./-]+")
_WEBSITES = ("website", "site", "www")  # beside a project at the root, these only present it
_PLAIN_FOLDER = re.compile(r"[\w@. /-]+")


def find_projects(files: ProjectFiles) -> list[Project]:
    """Outermost first."""
    found = {project for ecosystem in ecosystems() for project in _projects_of(files, ecosystem)}
    found |= {project for ecosystem in ecosystems() if (project := ecosystem.implicit_project(files, found))}
    return sorted(found, key=lambda project: (project.folder != ".", project.folder, project.ecosystem.name))


def _projects_of(files: ProjectFiles, ecosystem: Ecosystem) -> Iterator[Project]:
    """Fixtures, examples and vendored code are no projects, unless a workspace lists them."""
    for path in files.trusted.entries:
        if path.endswith(ecosystem.manifests) and ecosystem.marks_project(files, path) and role_of(path) != "vendored":
            project = ecosystem.project_at(files, parent(path))
            is_listed, root_file = project.root != project.folder, join(project.root, posixpath.basename(path))
            if (is_listed or not in_non_project_folder(path)) and not in_non_project_folder(root_file):
                yield project


class ProjectGraph:
    """Which projects use which."""

    def __init__(self, files: ProjectFiles, projects: Sequence[Project]) -> None:
        self._files = files
        self._projects = projects
        self._folders = {project.folder for project in projects}

    def paths_for(self, folder: str) -> tuple[str, ...]:
        """`Step.paths` for a command in this folder: all but the projects that it has nothing to do with."""
        owner = self._owner(folder)
        if owner == ".":
            return ()
        if "." in self._folders and owner in _WEBSITES and not self._uses[owner]:
            return (f"{owner}/**",)
        pairs = product(self._folders, self.used_from(owner) - {"."})
        nested = {other for other, used in pairs if is_within(other, used) or is_within(used, other)}
        excluded = [
            f"!{other}/**" for other in sorted(self._folders - nested - {"."}) if _PLAIN_FOLDER.fullmatch(other)
        ]
        return ("**", *excluded) if excluded else ()

    def used_from(self, folder: str) -> set[str]:
        """The project that holds this folder, and all that it uses, directly or not."""
        needed = [self._owner(folder)]
        for project in needed:
            needed += self._uses.get(project, set()).difference(needed)
        return set(needed)

    def _owner(self, path: str) -> str:
        return next((folder for folder in upwards(path) if folder in self._folders), ".")

    def _name_of(self, project: Project) -> str:
        name = project.ecosystem.declared_name(self._files, project.folder)
        return name if isinstance(name, str) and name else posixpath.basename(project.folder)

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        """The projects that each one names in a manifest, imports, or points into with a relative path."""
        names: dict[str, set[str]] = {}
        for project in self._projects:
            for name in (self._name_of(project), project.folder):
                names.setdefault(_normalized(name), set()).add(project.folder)
        uses: dict[str, set[str]] = {folder: set() for folder in self._folders}
        for project in self._projects:
            manifests = (self._files.text(join(project.folder, name)) for name in project.ecosystem.manifests)
            for word in _WORD.findall(" ".join(manifests)):
                uses[project.folder] |= names.get(_normalized(word), set())
        for user, used in self._links_in_code(names):
            uses.setdefault(user, set()).add(used)
        # A workspace's root names every member, which makes none depend on another.
        for root in {project.root for project in self._projects if project.root != project.folder}:
            if not self._has_code_of_its_own(root):
                uses[root] = set()
        return uses

    def _has_code_of_its_own(self, folder: str) -> bool:
        """A `src` that only holds the members does not count."""
        places = tuple(f"{join(folder, name)}/" for name in ("src", "lib"))
        inside = (path for path in self._files.with_added if path.startswith(places))
        return any(self._owner(path) == folder and role_of(path) == "source" for path in inside)

    def _links_in_code(self, names: dict[str, set[str]]) -> Iterator[tuple[str, str]]:
        """Hoisted packages and shared environments let code import what its manifest never lists."""
        imported = {self._name_of(project) for project in self._projects if project.folder != "."}
        spellings = {spelling for name in imported for spelling in (name, name.replace("-", "_"))}
        openings = [f"{before}{name}" for name in spellings for before in ("'", '"', "import ", "from ")]
        for match in self._files.trusted.search(["../", *openings], within=[":!*.md", ":!*lock*.*", ":!*.lock"]):
            user = self._owner(match.path)
            for path in _RELATIVE_PATH.findall(match.text):
                # Code counts from its own file, and a script from its project's folder.
                for target in (join(parent(match.path), path), join(user, path)):
                    if not target.startswith(".."):
                        yield user, self._owner(target)
            if re.search(r"\b(?:import|from|require)\b", match.text):
                for word in _WORD.findall(match.text):
                    for name in (*upwards(posixpath.normpath(word).lstrip("/") or "."), word.partition(".")[0]):
                        yield from ((user, used) for used in names.get(_normalized(name), ()) if used != ".")


def _normalized(name: str) -> str:
    return name.lower().replace("_", "-")
