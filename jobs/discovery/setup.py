"""What must be downloaded before a set of commands can run with no network."""

from collections.abc import Iterator, Sequence

from jobs.discovery.choice import Candidate, Chosen
from jobs.discovery.conventions import PRE_COMMIT_CONFIG
from jobs.ecosystems import node, python
from jobs.ecosystems.files import ProjectFiles, is_within
from jobs.ecosystems.scripts import MANAGERS, ORCHESTRATORS
from jobs.ecosystems.tools import Ecosystem, facts_of
from jobs.projects.projects import MANIFESTS, Project, project_at
from jobs.projects.tracer import CommandTrace

_PROGRAMS: dict[Ecosystem, tuple[str, ...]] = {
    "node": (*MANAGERS, *ORCHESTRATORS, "node", "npx", "bunx"),
    "python": ("python", "uv", "poetry", "pdm", "pipenv", "coverage"),
    "cargo": ("cargo",),
    "go": ("go",),
}


def find_setup(
    files: ProjectFiles, projects: Sequence[Project], commands: Sequence[Chosen], said: str
) -> dict[Candidate, list[Chosen]]:
    """Each step, with the commands that need it. `said` holds the install commands that the instructions give."""
    users: dict[tuple[str, Ecosystem], list[Chosen]] = {}
    for command in commands:
        for project in dict.fromkeys(_projects_used(files, projects, command)):
            users.setdefault((project.home, project.ecosystem), []).append(command)
    steps: dict[Candidate, list[Chosen]] = {}
    for (home, ecosystem), needing in users.items():
        for step in _install(files, home, ecosystem, needing, said):
            same = next((each for each in steps if (each.command, each.folder) == (step.command, step.folder)), step)
            steps.setdefault(same, []).extend(needing)
    for command in commands:
        for step in _pre_commit(command.purpose):
            steps.setdefault(step, []).append(command)
    return steps


def _projects_used(files: ProjectFiles, projects: Sequence[Project], command: Chosen) -> Iterator[Project]:
    purpose = command.purpose
    for folder, program in sorted(purpose.launchers):
        known = facts_of(program) if program != "pre-commit" else None
        for ecosystem, programs in _PROGRAMS.items():
            if program in programs or (known and known[0] == ecosystem):
                yield project_at(files, folder, ecosystem)
    for run in purpose.runs:
        facts = facts_of(run.tool)
        # Hooks, and programs that we do not know, may use whatever the project around them installs.
        uses_hooks = run.tool == "pre-commit" and "repo: local" in files.text(PRE_COMMIT_CONFIG)
        if uses_hooks or not facts:
            around = files.nearest(run.folder, *(name for names in MANIFESTS.values() for name in names))
            yield from (each for each in projects if each.folder == around or not around)
        elif run.tool != "pre-commit":
            yield from (project_at(files, target, facts[0]) for target in sorted(run.targets))
    if not purpose.runs:
        yield from (each for each in projects if each.folder == command.candidate.folder)


def _install(
    files: ProjectFiles, home: str, ecosystem: Ecosystem, needing: list[Chosen], said: str
) -> Iterator[Candidate]:
    purpose = CommandTrace.join(each.purpose for each in needing)
    called = {program for _, program in purpose.launchers}
    manifest = files.first(home, *MANIFESTS[ecosystem])
    if ecosystem == "python":
        runs = [run for run in purpose.runs if is_within(run.folder, home) or is_within(home, run.folder)]
        options = " ".join(option for run in runs for option in run.call.launcher_options)
        yield from python.install(files, home, runs, called, f"{said} {options}")
    elif manifest and ecosystem == "node":
        yield from node.install(files, home, called)
    elif manifest and (ecosystem == "go" or _cargo_may_fetch(files, manifest)):  # Go's is also its build cache
        command = "cargo fetch" if ecosystem == "cargo" else "go mod download"
        yield Candidate(
            command, home, files.first(home, "Cargo.lock" if ecosystem == "cargo" else "go.sum") or manifest
        )


def _cargo_may_fetch(files: ProjectFiles, manifest: str) -> bool:
    return manifest in files.changed or any(sign in files.text(manifest) for sign in ("dependencies", "[workspace]"))


def _pre_commit(purpose: CommandTrace) -> Iterator[Candidate]:
    for run in purpose.runs:
        if run.tool == "pre-commit":
            manager = next((f"{name} run " for name in run.call.launchers if name != "python"), "")
            if not run.call.launchers:
                yield Candidate(python.get_tool("pre-commit"), ".", PRE_COMMIT_CONFIG)
            yield Candidate(f"{manager}pre-commit install-hooks", run.folder, PRE_COMMIT_CONFIG)
