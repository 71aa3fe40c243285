"""What a project runs by custom, where its instructions are silent."""

from collections.abc import Iterable, Iterator, Sequence

from jobs.discovery.choice import Candidate, Choice
from jobs.ecosystems import node, python
from jobs.ecosystems.files import ProjectFiles, is_within, join, table
from jobs.ecosystems.scripts import MANAGERS, script_call
from jobs.ecosystems.tools import facts_of
from jobs.formats import makefile
from jobs.formats.shell import call_of, split
from jobs.projects.projects import MANIFESTS, Project, members_of
from jobs.projects.tracer import ToolCall

PRE_COMMIT_CONFIG = ".pre-commit-config.yaml"


def offer_conventions(choice: Choice, files: ProjectFiles, projects: Sequence[Project]) -> None:
    """Tests for every project that has none yet; the other checks only where the instructions chose nothing."""
    instructed = {run.folder for run in choice.runs}
    for project in projects:
        if project.ecosystem == "node" and _is_node_tested(files, project):
            _first_fit(choice, node.build(files, project, only_if_needed=True))
        if not instructed & {project.folder, project.home}:
            for alternatives in _checks(files, project):
                _first_fit(choice, (each for each in alternatives if not _only_fans_out(files, each)))
        if not _is_tested(files, project, choice.runs):
            _offer_tests(choice, files, project)
    if not any(run.kind == "test" for run in choice.runs):
        _first_fit(choice, _make_targets(files, ".", "test", "tests", "check"))
    if not instructed and PRE_COMMIT_CONFIG in files:
        choice.offer(Candidate("pre-commit run --all-files", ".", PRE_COMMIT_CONFIG))
    for project in projects:
        if project.ecosystem == "node" and not choice.chosen:
            _first_fit(choice, node.build(files, project, only_if_needed=False))


def _is_node_tested(files: ProjectFiles, project: Project) -> bool:
    return any("test" in node.scripts_of(files, each) for each in (project.folder, *members_of(files, project.folder)))


def _offer_tests(choice: Choice, files: ProjectFiles, project: Project) -> None:
    for candidate in _tests(files, project):
        if _only_fans_out(files, candidate):
            continue
        if choice.offer(candidate) and "test" in choice.tracer.trace(candidate.command, candidate.folder).kinds:
            return
    if project.ecosystem == "node" and node.has_tests(files, project):
        manifest = join(project.folder, "package.json")
        choice.notes.append(f"{manifest} has test files, but no command for them was found. List one under `verify`.")
        choice.passed_over_tests = True


def _first_fit(choice: Choice, alternatives: Iterable[Candidate]) -> None:
    for candidate in alternatives:
        if choice.offer(candidate):
            return


def _checks(files: ProjectFiles, project: Project) -> Iterator[list[Candidate]]:
    if project.ecosystem == "node":
        yield from node.checks(files, project)


def _tests(files: ProjectFiles, project: Project) -> Iterator[Candidate]:
    manifest = join(project.folder, MANIFESTS[project.ecosystem][0])
    match project.ecosystem:
        case "node":
            yield from node.tests(files, project)
        case "python":
            yield from python.tests(files, project)
        case "cargo" if "package" in files.data(project.folder, "Cargo.toml"):
            yield Candidate("cargo test", project.folder, manifest)
        case "go" if any(path.endswith(".go") and is_within(path, project.folder) for path in files.with_added):
            yield Candidate("go test ./...", project.folder, manifest)
        case _:
            return
    yield from _make_targets(files, project.folder, "test")


def _make_targets(files: ProjectFiles, folder: str, *names: str) -> list[Candidate]:
    path = files.first(folder, *makefile.NAMES)
    targets = makefile.read_targets(files.text(path)) if path else {}
    return [Candidate(f"make {name}", folder, f"{path}:{targets[name].line}") for name in names if name in targets]


def _only_fans_out(files: ProjectFiles, candidate: Candidate) -> bool:
    """A root script that just runs its namesake in each package. Run in each, it can skip the untouched ones."""
    outer = script_call(call_of(candidate.command))
    scripts = node.scripts_of(files, candidate.folder)
    if not outer or f"pre{outer.name}" in scripts:
        return False
    calls = [call_of(command) for command in split(scripts.get(outer.name, "")).commands]
    inner = script_call(calls[0]) if len(calls) == 1 and calls[0].program in MANAGERS else None
    return inner is not None and (inner.name, inner.filter) == (outer.name, "*")


def _is_tested(files: ProjectFiles, project: Project, runs: Iterable[ToolCall]) -> bool:
    return any(run.kind == "test" and _reaches(files, run, project) for run in runs)


def _reaches(files: ProjectFiles, run: ToolCall, project: Project) -> bool:
    facts = facts_of(run.tool)
    if (
        facts[0] if facts else run.call.program if run.call.program in MANIFESTS else project.ecosystem
    ) != project.ecosystem:
        return False
    if run.tool == "cargo test" and run.call.has("-p", "--package", "--doc"):
        return False
    if run.tool == "go test":
        return run.folder == project.folder and "./..." in run.call.arguments
    if run.folder == project.folder or (
        project.folder != "." and any(is_within(each, project.folder) for each in run.targets)
    ):
        return True
    if run.folder != project.home or not all(is_within(project.folder, each) for each in run.targets):
        return False
    if run.tool == "cargo test":
        root = files.data(run.folder, "Cargo.toml")
        return run.call.has("--workspace", "--all") or not (
            "package" in root or "default-members" in table(root, "workspace")
        )
    if run.tool == "pytest":
        return not python.has_testpaths(files, run.folder)
    return run.tool in ("jest", "vitest", "bun test") and run.tool in node.scripts_of(files, project.folder).get(
        "test", run.tool
    )
