"""The commands of the projects that a change adds. The head may add a command in this way, and never remove one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from config.policy import Policy
from jobs.contracts.requirements import Command, ExternalCheck
from jobs.discovery.find import Commands, find_commands
from jobs.ecosystems.files import ProjectFiles, is_within
from jobs.ecosystems.registry import manifest_names
from jobs.languages.roles import role_of
from jobs.projects.graph import find_projects
from jobs.projects.tracer import CommandTracer
from jobs.workspace.snapshot import Snapshot


def with_added_projects(
    found: Commands, policy: Policy, trusted: Snapshot, head: Snapshot, changed: Sequence[str]
) -> Commands:
    """`found` holds the trusted commit's commands."""
    manifests = [path for path in changed if path.endswith(tuple(manifest_names())) and path not in trusted]
    if policy.verify is not None or not manifests:
        return found
    # What says how to check a project, or forbids a command, is still the trusted commit's.
    files = ProjectFiles(head.with_files_of(trusted, _gives_orders), changed)
    known = {(project.folder, project.ecosystem) for project in find_projects(ProjectFiles(trusted, ()))}
    added = [
        project
        for project in find_projects(files)
        if (project.folder, project.ecosystem) not in known
        and any(is_within(path, project.folder) for path in manifests)
    ]
    if not added:
        return found
    on_head, tracer = find_commands(policy, files.trusted, changed), CommandTracer(files)
    roots = {project.root for project in added}

    def is_for_added(command: Command) -> bool:
        trace = tracer.trace(command.step.run, command.step.cwd)
        places = {command.step.cwd, *(place for run in trace.runs for place in (run.folder, *run.targets))}
        is_shared_build = "build" in trace.kinds and command.step.cwd in roots
        return is_shared_build or any(is_within(place, project.folder) for place in places for project in added)

    verify = [command for command in _missing(on_head.verify, found.verify) if is_for_added(command)]
    folders = roots | {command.step.cwd for command in verify}
    setup = [command for command in _missing(on_head.setup, found.setup) if command.step.cwd in folders]
    return replace(
        found,
        setup=(*found.setup, *setup),
        verify=(*found.verify, *verify),
        notes=tuple(dict.fromkeys((*found.notes, *on_head.notes))),
        left_out=tuple(dict.fromkeys((*found.left_out, *on_head.left_out))),
    )


def _gives_orders(path: str) -> bool:
    return path.startswith(".github/") or role_of(path) == "docs"


def _missing(entries: Iterable[Command | ExternalCheck], others: Iterable[Command | ExternalCheck]) -> list[Command]:
    present = {(other.step.run, other.step.cwd) for other in others if isinstance(other, Command)}
    commands = (entry for entry in entries if isinstance(entry, Command))
    return [command for command in commands if (command.step.run, command.step.cwd) not in present]
