"""The commands of a review and their setup: the policy's, else those that the instructions and conventions give."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from config.policy import POLICY_PATHS, AwaitedCheck, Policy, Step
from jobs.contracts.requirements import Command, ExternalCheck
from jobs.discovery.documented import DocumentedCommand, documented_commands
from jobs.discovery.instructions import instructions_by_folder
from jobs.ecosystems import pre_commit
from jobs.ecosystems.base import Ecosystem, Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.ecosystems.install import DiscoveredSetup, Install, ProjectUsage
from jobs.ecosystems.registry import ECOSYSTEMS, call_of, ecosystem_named, ecosystems, manifest_names, script_call
from jobs.ecosystems.tool import SkipReason, ToolCall
from jobs.formats.shell import Call
from jobs.projects.graph import ProjectGraph, find_projects
from jobs.projects.tracer import (
    SHELLS,
    CommandTrace,
    CommandTracer,
    identity,
    is_only_an_example,
    is_special_suite,
    known_tools,
    make_targets,
    path_arguments,
    tool_of,
)
from jobs.workspace.snapshot import Snapshot

_INSTALLS = re.compile(r"\b(?:install|sync)\b")

# Nobody expects a review to deploy or to watch, but these leave something unchecked.
_WORTH_A_NOTE = (SkipReason.DOWNLOADS, SkipReason.NEEDS_SERVICES, SkipReason.NOT_INSTALLED, SkipReason.MISSING)

_PLACEHOLDER = re.compile(r"[<>\[\]{}$…`]|(?<!/)\.\.\.|path/to|::|\b(?:your|my)[_-]|\b(?:TEST|FILE|NAME|K)\w*=\S+$")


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
        builds_first = sorted(selection.selected.items(), key=lambda selected: selected[1].kinds != {"build"})
        verify = [_verify_command(graph, command, trace) for command, trace in builds_first]
    else:
        verify = [_from_policy(files, entry) for entry in policy.verify]
    if policy.setup is None:
        steps = [entry.step for entry in verify if isinstance(entry, Command)]
        steps += [Step(run=run) for run in (*also, *(metric.command for metric in policy.metrics))]
        advised = (command.command for _, command in documented if command.advice == "run")
        setup = list(_find_setup(files, projects, tracer, steps, " ".join(filter(_INSTALLS.search, advised))))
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


def _verify_command(graph: ProjectGraph, command: ProjectCommand, trace: CommandTrace) -> Command:
    """Its paths follow from where it works, not where it starts. A build always runs: others may need it."""
    subject = command.subject or command.folder
    targets = {target for run in trace.runs for target in run.targets or {run.folder}}
    if "build" in trace.kinds:
        paths: tuple[str, ...] = ()
    elif subject != "." and all(is_within(target, subject) for target in targets):
        paths = graph.paths_for(subject)
    else:
        paths = _union({graph.paths_for(run.folder) for run in trace.runs})
    return Command(Step(run=command.command, cwd=command.folder, paths=paths), command.source)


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
) -> Iterator[Command]:
    """An install applies whenever a step that needs it does. `documented` holds the instructions' install commands."""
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
    for install, needing in installs.items():
        paths = _union({step.paths for step in needing})
        yield DiscoveredSetup(Step(run=install.script, cwd=install.folder, paths=paths), install.source, install)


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


class CommandSelection:
    """Selects the commands that verify a repository, from its instructions and then from its projects' conventions."""

    def __init__(
        self, files: ProjectFiles, projects: Sequence[Project], tracer: CommandTracer, bans: Iterable[DocumentedCommand]
    ) -> None:
        self._files = files
        self._projects = projects
        self._tracer = tracer
        self._bans = [command for command in bans if command.advice in ("indirect", "forbidden")]
        self.selected: dict[ProjectCommand, CommandTrace] = {}
        self.notes: list[str] = []
        self.skipped_tests = False

    @property
    def runs(self) -> list[ToolCall]:
        return [run for trace in self.selected.values() for run in trace.runs]

    @property
    def runs_tests(self) -> bool:
        return any(run.kind == "test" for run in self.runs)

    def add_documented(self, documented: DocumentedCommand, folder: str) -> None:
        """`folder` is the one that the instructions are for. Some write their commands for the root all the same."""
        text = documented.command
        if documented.advice != "run" or _PLACEHOLDER.search(text):
            return
        for start in dict.fromkeys((self._files.nearest(folder, *manifest_names()) or folder, folder, ".")):
            cwd = _after_cd(self._files, start, documented.cd_targets)
            if cwd is None:
                continue
            trace = self._tracer.trace(text, cwd)
            if not self._works_in(call_of(text), trace, cwd):
                continue
            command = ProjectCommand(text, cwd, documented.source, subject=folder if cwd == "." else None)
            if not is_special_suite(re.sub(r"--ignore[= ]\S+", "", text)):
                self._add(command._replace(command=_for_a_fresh_tree(self._files, text, cwd)))
            elif "test" in trace.kinds:
                self._skip(command, "such suites mostly need services; list it under `verify` to run it")
            return

    def add_conventions(self) -> None:
        """Tests for every project that has none yet; the other checks only where the instructions gave nothing."""
        documented = {run.folder for run in self.runs}
        for project in self._projects:
            ecosystem = project.ecosystem
            if ecosystem.tests_need_build(self._files, project):
                self._add_first(ecosystem.build_commands(self._files, project))
            if not documented & {project.folder, project.root}:
                for alternatives in ecosystem.check_commands(self._files, project):
                    self._add_first(alternatives)
            is_tested = any(_tests(self._files, run, project) for run in self.runs)
            if not is_tested and ecosystem.has_code(self._files, project):
                self._add_tests(project)
        if not self.runs_tests:
            self._add_first(_make_commands(self._files, ".", "test", "tests", "check"))
        if not documented and pre_commit.CONFIG in self._files:
            self._add(ProjectCommand("pre-commit run --all-files", ".", pre_commit.CONFIG))
        for project in self._projects:
            if not self.selected:
                self._add_first(project.ecosystem.build_commands(self._files, project))

    def _add(self, command: ProjectCommand) -> bool:
        """Selects it if it verifies and does nothing worse. True if its work will be done, by it or by another."""
        trace = self._tracer.trace(command.command, command.folder)
        if ban := self._ban_on(command, trace):
            if trace.is_verification and ban.advice == "forbidden":
                self._skip(command, f"{ban.source} forbids it")
            return False
        if not trace.is_verification:
            would_verify = trace.kinds - {"build"} and all(run.kind for run in trace.runs)
            if would_verify and trace.skip_reason in _WORTH_A_NOTE:
                self._skip(command, str(trace.skip_reason))
            return False
        if not _covers(self.runs, trace):
            self.selected = {other: work for other, work in self.selected.items() if not _covers(trace.runs, work)}
            self.selected[command] = trace
        return True

    def _add_first(self, alternatives: Iterable[ProjectCommand]) -> None:
        for command in alternatives:
            if self._add(command):
                return

    def _skip(self, command: ProjectCommand, reason: str) -> None:
        self.notes.append(f"`{command.command}` ({command.source}) is not run: {reason}.")
        self.skipped_tests |= "test" in self._tracer.trace(command.command, command.folder).kinds

    def _add_tests(self, project: Project) -> None:
        ecosystem = project.ecosystem
        own = ecosystem.test_commands(self._files, project, tool_of)
        for command in chain(own, _make_commands(self._files, project.folder, "test")):
            if self._add(command) and "test" in self._tracer.trace(command.command, command.folder).kinds:
                return
        if ecosystem.has_test_files(self._files, project):
            manifest = self._files.first(project.folder, *ecosystem.manifests)
            self.notes.append(f"{manifest} has test files, but no command for them was found. List one under `verify`.")
            self.skipped_tests = True

    def _works_in(self, call: Call, trace: CommandTrace, folder: str) -> bool:
        if trace.skip_reason == SkipReason.MISSING:
            return False
        if script := script_call(call):
            is_program = script.may_be_program and any(run.call.program == script.name for run in trace.runs)
            if not is_program or script.name in script.ecosystem.scripts(self._files, folder):
                passed_on = Call("", script.arguments)
                return not is_only_an_example(passed_on) and not path_arguments(passed_on)
        elif call.program == "make" or not any(run.call == call for run in trace.runs):
            return call.program == "make" or len(call.operands) <= (call.program in SHELLS)
        return all(self._can_run_directly(run) for run in trace.runs)

    def _can_run_directly(self, run: ToolCall) -> bool:
        """Whether a known tool has its project and gets real paths, and for tests, no single file or name."""
        if not run.known:
            return True
        paths = [join(run.folder, word.removesuffix("...")) for word in path_arguments(run.call) if "*" not in word]
        is_allowed = self._files.folders.__contains__ if run.kind == "test" else self._files.exists
        if not all(map(is_allowed, paths)) or is_only_an_example(run.call):
            return False
        if run.tool == "pre-commit":
            return pre_commit.CONFIG in self._files
        return ecosystem_named(run.known.ecosystem).can_run(self._files, run, self._projects)

    def _ban_on(self, command: ProjectCommand, trace: CommandTrace) -> DocumentedCommand | None:
        typed = call_of(command.command)
        for ban in self._bans:
            banned = call_of(ban.command)
            if identity(banned) == identity(typed) and banned.launchers == typed.launchers:
                return ban
            if ban.advice == "forbidden" and identity(banned) in trace.invoked:
                return ban
        return None


def _covers(runs: Sequence[ToolCall], trace: CommandTrace) -> bool:
    return all(any(run.covers(other) for run in runs) for other in trace.runs)


def _after_cd(files: ProjectFiles, start: str, targets: tuple[str, ...]) -> str | None:
    """A list of commands often leaves out the `cd ..` between two of them."""
    folder: str | None = start
    for target in targets:
        paths = (join(folder or start, target), join(start, target))
        folder = next((path for path in paths if path in files.folders), None)
    return folder


def _for_a_fresh_tree(files: ProjectFiles, command: str, folder: str) -> str:
    call = call_of(command)
    if call.program == "pre-commit":
        return command if call.has("--all-files", "-a") else f"{command} --all-files"  # nothing is staged there
    if folder == "." or not (tool := tool_of(call)):
        return command
    ecosystem = ecosystem_named(tool.ecosystem)
    is_direct = command.startswith((call.program, *ecosystem.interpreters))
    return ecosystem.launcher(files, folder, tool.name) + command if is_direct else command


def _make_commands(files: ProjectFiles, folder: str, *names: str) -> list[ProjectCommand]:
    path, targets = make_targets(files, folder)
    return [ProjectCommand(f"make {name}", folder, f"{path}:{targets[name].line}") for name in names if name in targets]


def _tests(files: ProjectFiles, run: ToolCall, project: Project) -> bool:
    """Whether the run includes the project's tests. An unknown program may run those of any ecosystem."""
    owner = run.known.ecosystem if run.known else run.call.program
    is_foreign = owner in ECOSYSTEMS and owner != project.ecosystem.name
    return run.kind == "test" and not is_foreign and project.ecosystem.is_tested_by(files, project, run)
