"""The installs that a review's commands need."""

from collections.abc import Iterable, Iterator, Sequence

from config.policy import Step
from jobs.contracts.requirements import Command
from jobs.ecosystems import just, pre_commit
from jobs.ecosystems.base import Ecosystem, Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.install import UNKNOWN_SOURCE, DiscoveredSetup, Install, ProjectUsage
from jobs.ecosystems.registry import call_of, ecosystem_named, ecosystems, manifest_names
from jobs.formats.shell import Call, split
from jobs.projects.tracer import (
    CommandTrace,
    CommandTracer,
    known_tools,
)


def union(lists: set[tuple[str, ...]]) -> tuple[str, ...]:
    """Patterns that match whatever any of the lists does. No patterns match everything."""
    if len(lists) == 1 or not all(lists):
        return min(lists)
    if all(first == "**" and all(pattern.startswith("!") for pattern in rest) for first, *rest in lists):
        shared = [pattern for pattern in min(lists) if all(pattern in patterns for patterns in lists)]
        return tuple(shared) if len(shared) > 1 else ()
    return tuple(sorted({pattern for patterns in lists for pattern in patterns if not pattern.startswith("!")}))


def find_setup(
    files: ProjectFiles,
    projects: Sequence[Project],
    tracer: CommandTracer,
    steps: Sequence[Step],
    documented: str,
    origins: Iterable[ProjectCommand] = (),
) -> Iterator[Command]:
    """An install applies whenever a step that needs it does. `documented` holds the instructions' install commands.

    `origins` are the discovered commands behind the steps, which know what their workflow or task installs.
    """
    traces = {step: tracer.trace(step.run, step.cwd) for step in steps}
    origins = list(origins)
    written = {origin[:2]: origin.source for origin in origins}
    sources = {step: written.get((step.run, step.cwd)) or UNKNOWN_SOURCE for step in steps}
    asked = {(origin.command, origin.folder): list(_install_calls(files, origin)) for origin in origins}

    def usage_of(needing: Sequence[Step]) -> ProjectUsage:
        trace = CommandTrace.join(traces[step] for step in needing)
        calls = [call for step in needing for call in asked.get((step.run, step.cwd), ())]
        env = dict(sorted(set.intersection(*(set(step.env.items()) for step in needing))))
        programs = {program for _, program in trace.programs}
        return ProjectUsage(trace.runs, programs, documented, calls, env=env, source=sources[needing[0]])

    users: dict[tuple[str, Ecosystem], list[Step]] = {}
    for step in steps:
        for project in dict.fromkeys(_projects_used(files, projects, traces[step], step.cwd)):
            users.setdefault((project.root, project.ecosystem), []).append(step)
    installs: dict[Install, list[Step]] = {}
    for (root, ecosystem), needing in users.items():
        # What only a linter needs is a step of its own, so that the tests can run even if that step fails.
        linters = [step for step in needing if {run.kind for run in traces[step].runs} == {"check"}]
        first = [step for step in needing if step not in linters] or linters
        usage = usage_of(first)
        later = (([step], usage_of([step])._replace(after=usage)) for step in needing if step not in first)
        for served, their_usage in ((first, usage), *later):
            for install in ecosystem.install(files, root, their_usage):
                work = (install.script, install.folder, install.env)
                same = (other for other in installs if (other.script, other.folder, other.env) == work)
                installs.setdefault(next(same, install), []).extend(served)
    for step in steps:
        programs = {program for _, program in traces[step].programs}
        for install in (*just.install(programs, sources[step]), *pre_commit.install_hooks(traces[step].runs)):
            same = (other for other in installs if other.script == install.script)
            installs.setdefault(next(same, install), []).append(step)
    for install, needing in installs.items():
        paths = union({step.paths for step in needing})
        step = Step(run=install.script, cwd=install.folder, paths=paths, env=dict(install.env))
        yield DiscoveredSetup(step, install.source, install, frozenset((user.cwd, user.run) for user in needing))


def _install_calls(files: ProjectFiles, command: ProjectCommand) -> Iterator[tuple[str, Call]]:
    """Each after the folder that it runs in."""
    for line in command.installs:
        folder = command.folder
        for call in map(call_of, split(line).commands):
            if call.program == "cd" and call.operands:
                paths = (join(folder, call.operands[0]), join(".", call.operands[0]))
                folder = next((path for path in paths if path in files.folders), folder)
            else:
                yield folder, call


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
