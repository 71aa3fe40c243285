"""The commands of a review and their setup: the policy's, else those that the instructions and conventions give."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from config.policy import POLICY_PATHS, AwaitedCheck, Policy, Step
from jobs.contracts.requirements import Command, Document, ExternalCheck, RuntimeRequirement
from jobs.contracts.verdict import LeftOut
from jobs.discovery.documented import DocumentedCommand, documented_commands
from jobs.discovery.instructions import instructions_by_folder
from jobs.discovery.selection import CommandSelection
from jobs.discovery.setup import find_setup, union
from jobs.ecosystems.base import Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, is_within
from jobs.projects.graph import ProjectGraph, find_projects
from jobs.projects.tracer import (
    CommandTrace,
    CommandTracer,
)
from jobs.workspace.snapshot import Snapshot

_INSTALLS = re.compile(r"\b(?:install|sync)\b")


@dataclass(frozen=True)
class Commands:
    setup: tuple[Command, ...]
    verify: tuple[Command | ExternalCheck, ...]
    notes: tuple[str, ...] = ()
    misses_tests: bool = False  # the project has tests, and no command here runs any
    left_out: tuple[LeftOut, ...] = ()
    runtimes: tuple[RuntimeRequirement, ...] = ()  # as the workflows set them up


def find_commands(
    policy: Policy,
    trusted: Snapshot,
    changed_paths: Sequence[str],
    *,
    also: Sequence[str] = (),
    policy_file: Document | None = None,
) -> Commands:
    """`also` holds commands from elsewhere, such as a TaskSpec's, that setup must provide for."""
    files = ProjectFiles(trusted, changed_paths)
    policy_file = policy_file or Document(path := files.first(".", *POLICY_PATHS) or POLICY_PATHS[0], files.text(path))
    projects, tracer = find_projects(files), CommandTracer(files)
    documented = _read_documented(files, projects) if policy.verify is None else []
    selection = CommandSelection(files, projects, tracer, (command for _, command in documented))
    verify: Sequence[Command | ExternalCheck]
    if policy.verify is None:
        for folder, command in documented:
            selection.add_documented(command, folder)
        selection.add_conventions()
        graph = ProjectGraph(files, projects)
        builds_first = sorted(selection.selected.items(), key=lambda selected: selected[1].kinds != {"build"})
        verify = [_verify_command(graph, command, trace) for command, trace in builds_first]
    else:
        verify = [_from_policy(policy_file, entry) for entry in policy.verify]
    if policy.setup is None:
        steps = [entry.step for entry in verify if isinstance(entry, Command)]
        steps += [Step(run=run) for run in (*also, *(metric.command for metric in policy.metrics))]
        advised = (command.command for _, command in documented if command.advice == "run")
        installs = " ".join(filter(_INSTALLS.search, advised))
        setup = list(find_setup(files, projects, tracer, steps, installs, selection.selected))
    else:
        setup = [Command(step, policy_file.place(step.run, after="setup:")) for step in policy.setup]
    broken = (f"{path} could not be parsed, so no commands were taken from it." for path in files.unreadable)
    notes = tuple(dict.fromkeys((*broken, *selection.notes)))
    misses_tests = selection.skipped_tests and not selection.runs_tests
    return Commands(tuple(setup), tuple(verify), notes, misses_tests, tuple(dict.fromkeys(selection.left_out)))


def _from_policy(policy_file: Document, entry: Step | AwaitedCheck) -> Command | ExternalCheck:
    if isinstance(entry, AwaitedCheck):
        return ExternalCheck(entry, policy_file.place(entry.check, after="verify:"))
    return Command(entry, policy_file.place(entry.run, after="verify:"))


def _read_documented(files: ProjectFiles, projects: Sequence[Project]) -> list[tuple[str, DocumentedCommand]]:
    """Untouched projects count too: the change may be to something that they use."""
    paths = [*sorted(files.changed), *(project.folder for project in projects)]
    return [
        (folder, command)
        for folder, documents in instructions_by_folder(files.trusted, paths).items()
        for document in documents
        for command in documented_commands(document)
    ]


def _verify_command(graph: ProjectGraph, command: ProjectCommand, trace: CommandTrace) -> Command:
    """Its paths follow from where it works, not where it starts. A build always runs: others may need it."""
    subject = command.subject or command.folder
    targets = {target for run in trace.runs for target in run.targets or {run.folder}}
    if "build" in trace.kinds:
        paths: tuple[str, ...] = ()
    elif subject != "." and all(is_within(target, subject) for target in targets):
        paths = graph.paths_for(subject)
    else:
        paths = union({graph.paths_for(run.folder) for run in trace.runs})
    return Command(Step(run=command.command, cwd=command.folder, paths=paths, env=dict(command.env)), command.source)
