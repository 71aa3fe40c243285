"""Selects the commands that verify a repository, from those that its instructions and conventions offer."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from jobs.contracts.verdict import LeftOut
from jobs.discovery.documented import DocumentedCommand
from jobs.ecosystems import pre_commit
from jobs.ecosystems.base import Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.registry import ECOSYSTEMS, call_of, ecosystem_named, manifest_names, script_call
from jobs.ecosystems.tool import SkipReason, ToolCall
from jobs.formats.shell import Call
from jobs.projects.tracer import (
    SHELLS,
    CommandTrace,
    CommandTracer,
    identity,
    is_only_an_example,
    is_special_suite,
    make_targets,
    path_arguments,
    tool_of,
)

# Nobody expects a review to deploy or to watch, but these leave something unchecked.
_WORTH_A_NOTE = (SkipReason.DOWNLOADS, SkipReason.NEEDS_SERVICES, SkipReason.NOT_INSTALLED, SkipReason.MISSING)

_PLACEHOLDER = re.compile(r"[<>\[\]{}$…`]|(?<!/)\.\.\.|path/to|::|\b(?:your|my)[_-]|\b(?:TEST|FILE|NAME|K)\w*=\S+$")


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
        self.left_out: list[LeftOut] = []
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
        self.left_out.append(LeftOut(command=command.command, source=command.source, reason=reason))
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
