"""Selects the commands that verify a repository, from those that its instructions and conventions offer."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from jobs.contracts.verdict import LeftOut
from jobs.discovery.documented import DocumentedCommand
from jobs.discovery.instructed import InstructedCommands
from jobs.ecosystems import pre_commit
from jobs.ecosystems.base import Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.registry import ECOSYSTEMS
from jobs.ecosystems.tool import SkipReason, ToolCall
from jobs.projects.tasks import expand
from jobs.projects.tracer import (
    CommandTrace,
    CommandTracer,
    is_special_suite,
    just_recipes,
    make_targets,
    tool_of,
)

# Nobody expects a review to deploy or to watch, but these leave something unchecked.
_WORTH_A_NOTE = (
    SkipReason.DOWNLOADS,
    SkipReason.NEEDS_SERVICES,
    SkipReason.NOT_INSTALLED,
    SkipReason.MISSING,
    SkipReason.REWRITES,
)


class CommandSelection:
    """Selects the commands that verify a repository, from its instructions and then from its projects' conventions."""

    def __init__(
        self, files: ProjectFiles, projects: Sequence[Project], tracer: CommandTracer, bans: Iterable[DocumentedCommand]
    ) -> None:
        self._files = files
        self._projects = projects
        self._tracer = tracer
        self._instructions = InstructedCommands(files, projects, tracer, bans)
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
        if not (command := self._instructions.command_for(documented, folder)):
            return
        if not is_special_suite(re.sub(r"--ignore[= ]\S+", "", documented.command)):
            self._add(command)
        elif "test" in self._tracer.trace(command.command, command.folder).kinds:
            self._skip(command, "such suites mostly need services; list it under `verify` to run it")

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
        """Selects it, or the plain commands that stand for it. True if any of its work will be done."""
        is_banned = self._instructions.ban_on(command, self._tracer.trace(command.command, command.folder))
        if is_banned or (expansion := expand(self._files, self._tracer, command, {})) is None:
            return self._add_plain(command)
        for left_out, reason in expansion.left_out:
            self._skip(left_out, reason)
        return sum(map(self._add_plain, expansion.commands)) > 0

    def _add_plain(self, command: ProjectCommand) -> bool:
        """Selects it if it verifies and does nothing worse. True if its work will be done, by it or by another."""
        trace = self._tracer.trace(command.command, command.folder).named(command.purpose)
        if ban := self._instructions.ban_on(command, trace):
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


def _covers(runs: Sequence[ToolCall], trace: CommandTrace) -> bool:
    return all(any(run.covers(other) for run in runs) for other in trace.runs)


def _make_commands(files: ProjectFiles, folder: str, *names: str) -> list[ProjectCommand]:
    path, targets = make_targets(files, folder)
    other, recipes = just_recipes(files, folder)
    return [
        *(ProjectCommand(f"make {name}", folder, f"{path}:{targets[name].line}") for name in names if name in targets),
        *(ProjectCommand(f"just {name}", folder, f"{other}:{recipes[name].line}") for name in names if name in recipes),
    ]


def _tests(files: ProjectFiles, run: ToolCall, project: Project) -> bool:
    """Whether the run includes the project's tests. An unknown program may run those of any ecosystem."""
    owner = run.known.ecosystem if run.known else run.call.program
    is_foreign = owner in ECOSYSTEMS and owner != project.ecosystem.name
    return run.kind == "test" and not is_foreign and project.ecosystem.is_tested_by(files, project, run)
