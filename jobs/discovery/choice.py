"""The commands chosen so far, and the rules that every candidate must pass."""

from collections.abc import Iterable
from dataclasses import dataclass

from jobs.discovery.written import Written
from jobs.ecosystems.tools import DOWNLOADS, NEEDS_SERVICES, NOT_INSTALLED
from jobs.formats.shell import call_of
from jobs.projects.tracer import MISSING, CommandTrace, CommandTracer, ToolCall, identity

# Nobody expects a review to deploy or to watch, but these leave something unchecked.
_WORTH_A_NOTE = (DOWNLOADS, NEEDS_SERVICES, NOT_INSTALLED, MISSING)


@dataclass(frozen=True)
class Candidate:
    command: str
    folder: str
    source: str
    subject: str | None = None  # the folder that it checks, where that is not the one it runs in


@dataclass(frozen=True)
class Chosen:
    candidate: Candidate
    purpose: CommandTrace


class Choice:
    def __init__(self, tracer: CommandTracer, written: Iterable[Written]) -> None:
        self.tracer = tracer
        self.chosen: list[Chosen] = []
        self.notes: list[str] = []
        self.passed_over_tests = False
        self._bans = [each for each in written if each.stance in ("shunned", "forbidden")]

    @property
    def runs(self) -> list[ToolCall]:
        return [run for each in self.chosen for run in each.purpose.runs]

    def offer(self, candidate: Candidate) -> bool:
        """Takes it if it verifies and does nothing worse. True if its work will be done, by it or by another."""
        purpose = self.tracer.trace(candidate.command, candidate.folder)
        if ban := self._ban_on(candidate, purpose):
            if purpose.is_verification and ban.stance == "forbidden":
                self.pass_over(candidate, f"{ban.source} forbids it")
            return False
        if not purpose.is_verification:
            is_verification = purpose.kinds - {"build"} and all(run.kind for run in purpose.runs)
            if is_verification and purpose.objection in _WORTH_A_NOTE:
                self.pass_over(candidate, str(purpose.objection))
            return False
        if not _covers(self.runs, purpose):
            self.chosen = [each for each in self.chosen if not _covers(purpose.runs, each.purpose)]
            self.chosen.append(Chosen(candidate, purpose))
        return True

    def pass_over(self, candidate: Candidate, reason: str) -> None:
        self.notes.append(f"`{candidate.command}` ({candidate.source}) is not run: {reason}.")
        self.passed_over_tests |= "test" in self.tracer.trace(candidate.command, candidate.folder).kinds

    def _ban_on(self, candidate: Candidate, purpose: CommandTrace) -> Written | None:
        typed = call_of(candidate.command)
        for ban in self._bans:
            banned = call_of(ban.command)
            if identity(banned) == identity(typed) and banned.launchers == typed.launchers:
                return ban
            if ban.stance == "forbidden" and identity(banned) in purpose.invoked:
                return ban
        return None


def _covers(runs: Iterable[ToolCall], purpose: CommandTrace) -> bool:
    runs = list(runs)
    return all(any(run.covers(other) for run in runs) for other in purpose.runs)
