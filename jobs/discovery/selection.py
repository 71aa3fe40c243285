"""The commands selected so far, and the rules that every command must pass."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jobs.discovery.documented import DocumentedCommand
from jobs.ecosystems.base import ProjectCommand
from jobs.ecosystems.launchers import call_of
from jobs.ecosystems.tool import SkipReason, ToolCall
from jobs.projects.tracer import CommandTrace, CommandTracer, identity

# Nobody expects a review to deploy or to watch, but these leave something unchecked.
_WORTH_A_NOTE = (SkipReason.DOWNLOADS, SkipReason.NEEDS_SERVICES, SkipReason.NOT_INSTALLED, SkipReason.MISSING)


class SelectedCommand(NamedTuple):
    command: ProjectCommand
    trace: CommandTrace


class CommandSelection:
    def __init__(self, tracer: CommandTracer, documented: Iterable[DocumentedCommand]) -> None:
        self.tracer = tracer
        self.selected: list[SelectedCommand] = []
        self.notes: list[str] = []
        self.skipped_tests = False
        self._bans = [command for command in documented if command.advice in ("indirect", "forbidden")]

    @property
    def runs(self) -> list[ToolCall]:
        return [run for selected in self.selected for run in selected.trace.runs]

    @property
    def runs_tests(self) -> bool:
        return any(run.kind == "test" for run in self.runs)

    def trace(self, command: ProjectCommand) -> CommandTrace:
        return self.tracer.trace(command.command, command.folder)

    def add(self, command: ProjectCommand) -> bool:
        """Selects it if it verifies and does nothing worse. True if its work will be done, by it or by another."""
        trace = self.trace(command)
        if ban := self._ban_on(command, trace):
            if trace.is_verification and ban.advice == "forbidden":
                self.skip(command, f"{ban.source} forbids it")
            return False
        if not trace.is_verification:
            would_verify = trace.kinds - {"build"} and all(run.kind for run in trace.runs)
            if would_verify and trace.skip_reason in _WORTH_A_NOTE:
                self.skip(command, str(trace.skip_reason))
            return False
        if not _covers(self.runs, trace):
            self.selected = [selected for selected in self.selected if not _covers(trace.runs, selected.trace)]
            self.selected.append(SelectedCommand(command, trace))
        return True

    def add_first(self, alternatives: Iterable[ProjectCommand]) -> None:
        for command in alternatives:
            if self.add(command):
                return

    def skip(self, command: ProjectCommand, reason: str) -> None:
        self.notes.append(f"`{command.command}` ({command.source}) is not run: {reason}.")
        self.skipped_tests |= "test" in self.trace(command).kinds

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
