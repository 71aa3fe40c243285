"""What must be downloaded before a set of commands can run with no network."""

from collections.abc import Iterator, Sequence

from config.policy import Step
from jobs.ecosystems import pre_commit
from jobs.ecosystems.base import Ecosystem, Project, ProjectUsage
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.install import Install
from jobs.ecosystems.registry import ecosystem_named, ecosystems, manifest_names
from jobs.projects.tools import known_tools
from jobs.projects.tracer import CommandTrace, CommandTracer


def find_setup(
    files: ProjectFiles, projects: Sequence[Project], tracer: CommandTracer, steps: Sequence[Step], documented: str
) -> dict[Install, list[Step]]:
    """Each install, with the steps that need it. `documented` holds the install commands that the instructions give."""
    users: dict[tuple[str, Ecosystem], list[Step]] = {}
    for step in steps:
        for project in dict.fromkeys(_projects_used(files, projects, tracer.trace(step.run, step.cwd), step.cwd)):
            users.setdefault((project.root, project.ecosystem), []).append(step)
    installs: dict[Install, list[Step]] = {}
    for (root, ecosystem), needing in users.items():
        trace = CommandTrace.join(tracer.trace(step.run, step.cwd) for step in needing)
        usage = ProjectUsage(trace.runs, {program for _, program in trace.programs}, documented)
        for install in ecosystem.install(files, root, usage):
            same = (other for other in installs if (other.script, other.folder) == (install.script, install.folder))
            installs.setdefault(next(same, install), []).extend(needing)
    for step in steps:
        for install in pre_commit.install_hooks(tracer.trace(step.run, step.cwd).runs):
            installs.setdefault(install, []).append(step)
    return installs


def _projects_used(
    files: ProjectFiles, projects: Sequence[Project], trace: CommandTrace, cwd: str
) -> Iterator[Project]:
    for folder, program in sorted(trace.programs):
        tool = known_tools().get(program) if program != "pre-commit" else None
        for ecosystem in ecosystems():
            if program in ecosystem.programs or (tool and tool.ecosystem == ecosystem.name):
                yield ecosystem.project_at(files, folder)
    for run in trace.runs:
        # Unknown programs, and the repository's own hooks, may use whatever the project around them installs.
        if not run.known or (run.tool == "pre-commit" and "repo: local" in files.text(pre_commit.CONFIG)):
            around = files.nearest(run.folder, *manifest_names())
            yield from (project for project in projects if project.folder == around or not around)
        elif run.tool != "pre-commit":
            yield from (ecosystem_named(run.known.ecosystem).project_at(files, path) for path in sorted(run.targets))
    if not trace.runs:
        yield from (project for project in projects if project.folder == cwd)
