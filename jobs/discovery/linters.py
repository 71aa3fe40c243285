"""The linters that a repository has settings for."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from jobs.ecosystems.base import Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, join, parent
from jobs.projects.tracer import known_tools


def configured_linters(files: ProjectFiles, projects: Sequence[Project]) -> Iterator[ProjectCommand]:
    """Each by its bare name, once, with the place of its settings."""
    folders = {project.folder for project in projects}
    paths = [path for path in files.trusted.entries if parent(path) in folders]
    for ecosystem in dict.fromkeys(project.ecosystem for project in projects):
        shared = [join(folder, name) for folder in sorted(folders) for name in ecosystem.settings.shared_files]
        for tool in ecosystem.settings.tools:
            if tool.name not in known_tools() or known_tools()[tool.name].kind != "check":
                continue
            section = re.compile(rf"^\[(?:tool\.)?{re.escape(tool.name)}[].]", re.M)
            own = (path for path in paths if re.fullmatch(tool.files, posixpath.basename(path)))
            within = (files.place(path, found[0]) for path in shared if (found := section.search(files.text(path))))
            if source := next(own, None) or next(within, None):
                yield ProjectCommand(tool.name, parent(source), source)
