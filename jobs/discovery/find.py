"""The commands of a review and their setup: the policy's, else those that the instructions and conventions give."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from config.policy import POLICY_PATHS, AwaitedCheck, Policy, Step
from jobs.contracts.requirements import Command, ExternalCheck
from jobs.discovery.documented import DocumentedCommand, documented_commands
from jobs.discovery.instructions import instructions_by_folder
from jobs.discovery.selection import CommandSelection, SelectedCommand
from jobs.ecosystems import pre_commit
from jobs.ecosystems.base import Ecosystem, Project, ProjectUsage
from jobs.ecosystems.files import ProjectFiles, is_within
from jobs.ecosystems.install import DiscoveredSetup, Install
from jobs.ecosystems.registry import ecosystem_named, ecosystems, manifest_names
from jobs.projects.graph import ProjectGraph, find_projects
from jobs.projects.tools import known_tools
from jobs.projects.tracer import CommandTrace, CommandTracer
from jobs.workspace.snapshot import Snapshot

_INSTALLS = re.compile(r"\b(?:install|sync)\b")


@dataclass(frozen=True)
class Commands:
    setup: tuple[Command, ...]
    verify: tuple[Command | ExternalCheck, ...]
    notes: tuple[str, ...] = ()
    misses_tests: bool = False  # the project has tests, and no command here runs any


def find_commands(
    policy: Policy, trusted: Snapshot, changed_paths: Sequence[str], *, also: Sequence[str] = ()
) -> Commands:
    """`also` holds commands from elsewhere, such as a TaskSpec's, that setup must provide for."""
    files = ProjectFiles(trusted, changed_paths)
    projects, tracer = find_projects(files), CommandTracer(files)
    documented = _read_documented(files, projects) if policy.verify is None else []
    selection = CommandSelection(files, projects, tracer, (command for _, command in documented))
    verify: Sequence[Command | ExternalCheck]
    if policy.verify is None:
        for folder, command in documented:
            selection.add_documented(command, folder)
        selection.add_conventions()
        graph = ProjectGraph(files, projects)
        builds_first = sorted(selection.selected, key=lambda selected: selected.trace.kinds != {"build"})
        verify = [_verify_command(graph, selected) for selected in builds_first]
    else:
        verify = [_from_policy(files, entry) for entry in policy.verify]
    setup: Iterable[Command]
    if policy.setup is None:
        steps = [entry.step for entry in verify if isinstance(entry, Command)]
        steps += [Step(run=run) for run in (*also, *(metric.command for metric in policy.metrics))]
        advised = (command.command for _, command in documented if command.advice == "run")
        installs = _find_setup(files, projects, tracer, steps, " ".join(filter(_INSTALLS.search, advised)))
        setup = [_setup_command(install, needing) for install, needing in installs.items()]
    else:
        setup = [Command(step, _policy_place(files, step.run, "setup")) for step in policy.setup]
    broken = (f"{path} could not be parsed, so no commands were taken from it." for path in files.unreadable)
    notes = tuple(dict.fromkeys((*broken, *selection.notes)))
    return Commands(tuple(setup), tuple(verify), notes, selection.skipped_tests and not selection.runs_tests)


def _from_policy(files: ProjectFiles, entry: Step | AwaitedCheck) -> Command | ExternalCheck:
    if isinstance(entry, AwaitedCheck):
        return ExternalCheck(entry, _policy_place(files, entry.check, "verify"))
    return Command(entry, _policy_place(files, entry.run, "verify"))


def _policy_place(files: ProjectFiles, words: str, key: str) -> str:
    return files.place(files.first(".", *POLICY_PATHS) or POLICY_PATHS[0], words, after=f"{key}:")


def _read_documented(files: ProjectFiles, projects: Sequence[Project]) -> list[tuple[str, DocumentedCommand]]:
    """Untouched projects count too: the change may be to something that they use."""
    paths = [*sorted(files.changed), *(project.folder for project in projects)]
    return [
        (folder, command)
        for folder, documents in instructions_by_folder(files.trusted, paths).items()
        for document in documents
        for command in documented_commands(document)
    ]


def _verify_command(graph: ProjectGraph, selected: SelectedCommand) -> Command:
    """Its paths follow from where it works, not where it starts. A build always runs: others may need it."""
    command, trace = selected
    subject = command.subject or command.folder
    targets = {target for run in trace.runs for target in run.targets or {run.folder}}
    if "build" in trace.kinds:
        paths: tuple[str, ...] = ()
    elif subject != "." and all(is_within(target, subject) for target in targets):
        paths = graph.paths_for(subject)
    else:
        paths = _union({graph.paths_for(run.folder) for run in trace.runs})
    return Command(Step(run=command.command, cwd=command.folder, paths=paths), command.source)


def _setup_command(install: Install, needing: Iterable[Step]) -> Command:
    """It applies whenever a step that needs it does."""
    step = Step(run=install.script, cwd=install.folder, paths=_union({step.paths for step in needing}))
    return DiscoveredSetup(step, install.source, install)


def _union(lists: set[tuple[str, ...]]) -> tuple[str, ...]:
    """Patterns that match whatever any of the lists does. No patterns match everything."""
    if len(lists) == 1 or not all(lists):
        return min(lists)
    if all(first == "**" and all(pattern.startswith("!") for pattern in rest) for first, *rest in lists):
        shared = [pattern for pattern in min(lists) if all(pattern in patterns for patterns in lists)]
        return tuple(shared) if len(shared) > 1 else ()
    return tuple(sorted({pattern for patterns in lists for pattern in patterns if not pattern.startswith("!")}))


def _find_setup(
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
