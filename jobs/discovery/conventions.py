"""What a project runs by convention, where its instructions are silent."""

from collections.abc import Sequence
from itertools import chain

from jobs.discovery.selection import CommandSelection
from jobs.ecosystems import pre_commit
from jobs.ecosystems.base import Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.registry import ECOSYSTEMS
from jobs.ecosystems.tool import ToolCall
from jobs.projects.tools import tool_of
from jobs.projects.tracer import make_targets


def add_conventions(selection: CommandSelection, files: ProjectFiles, projects: Sequence[Project]) -> None:
    """Tests for every project that has none yet; the other checks only where the instructions gave nothing."""
    documented = {run.folder for run in selection.runs}
    for project in projects:
        ecosystem = project.ecosystem
        if ecosystem.tests_need_build(files, project):
            selection.add_first(ecosystem.build_commands(files, project))
        if not documented & {project.folder, project.root}:
            for alternatives in ecosystem.check_commands(files, project):
                selection.add_first(alternatives)
        if not any(_tests(files, run, project) for run in selection.runs) and ecosystem.has_code(files, project):
            _add_tests(selection, files, project)
    if not selection.runs_tests:
        selection.add_first(_make_commands(files, ".", "test", "tests", "check"))
    if not documented and pre_commit.CONFIG in files:
        selection.add(ProjectCommand("pre-commit run --all-files", ".", pre_commit.CONFIG))
    for project in projects:
        if not selection.selected:
            selection.add_first(project.ecosystem.build_commands(files, project))


def _add_tests(selection: CommandSelection, files: ProjectFiles, project: Project) -> None:
    ecosystem = project.ecosystem
    for command in chain(
        ecosystem.test_commands(files, project, tool_of), _make_commands(files, project.folder, "test")
    ):
        if selection.add(command) and "test" in selection.trace(command).kinds:
            return
    if ecosystem.has_test_files(files, project):
        manifest = files.first(project.folder, *ecosystem.manifests)
        selection.notes.append(
            f"{manifest} has test files, but no command for them was found. List one under `verify`."
        )
        selection.skipped_tests = True


def _make_commands(files: ProjectFiles, folder: str, *names: str) -> list[ProjectCommand]:
    path, targets = make_targets(files, folder)
    return [ProjectCommand(f"make {name}", folder, f"{path}:{targets[name].line}") for name in names if name in targets]


def _tests(files: ProjectFiles, run: ToolCall, project: Project) -> bool:
    """Whether the run includes the project's tests. An unknown program may run those of any ecosystem."""
    owner = run.known.ecosystem if run.known else run.call.program
    is_foreign = owner in ECOSYSTEMS and owner != project.ecosystem.name
    return run.kind == "test" and not is_foreign and project.ecosystem.is_tested_by(files, project, run)
