"""What there is to run: the project's commands, and those that the pull request adds to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from config.globs import matches
from jobs.contracts.requirements import Command, ExternalCheck, same_command
from jobs.contracts.task import WorkerReport


@dataclass(frozen=True)
class PlannedCommand:
    entry: Command | ExternalCheck
    applies: bool = True
    claimed_exit: int | None = None
    must_be_claimed: bool = False  # the TaskSpec names it, so the report has to list it
    verifies: bool = True  # False where it only decides a criterion

    @property
    def will_run(self) -> bool:
        return self.applies and isinstance(self.entry, Command)

    def without_proof(self) -> "PlannedCommand":
        """The same command, left out of the test comparison."""
        if not isinstance(self.entry, Command):
            return self
        return replace(self, entry=replace(self.entry, step=self.entry.step.model_copy(update={"proof": False})))


def is_touched(paths: Sequence[str], changed: Sequence[str]) -> bool:
    return not paths or any(matches(path, paths) for path in changed)


def combine(
    project: Sequence[Command | ExternalCheck],
    changed: Sequence[str],
    *,
    of_spec: Sequence[Command] = (),
    of_report: Sequence[Command] = (),
    of_criteria: Sequence[Command] = (),
    report: WorkerReport | None = None,
) -> tuple[PlannedCommand, ...]:
    """The pull request can add a command, or make one apply, and never take one away. None runs twice."""
    asked = (*of_spec, *of_report, *of_criteria)
    entries = list(project)
    for command in asked:
        if not _is_among(command, entries):
            entries.append(command)
    return tuple(
        PlannedCommand(
            entry,
            applies=_is_among(entry, asked) or is_touched(_paths(entry), changed),
            claimed_exit=_claim(entry, report),
            must_be_claimed=_is_among(entry, of_spec),
            verifies=entry in project or _is_among(entry, (*of_spec, *of_report)),
        )
        for entry in entries
    )


def _paths(entry: Command | ExternalCheck) -> tuple[str, ...]:
    return entry.step.paths if isinstance(entry, Command) else entry.awaited.paths


def _is_among(entry: Command | ExternalCheck, others: Sequence[Command | ExternalCheck]) -> bool:
    return isinstance(entry, Command) and any(
        isinstance(other, Command) and other.step.cwd == entry.step.cwd and same_command(other.step.run, entry.step.run)
        for other in others
    )


def _claim(entry: Command | ExternalCheck, report: WorkerReport | None) -> int | None:
    """A worker may list a command once for each try; the last stands for the work as handed in."""
    if report is None or not isinstance(entry, Command) or entry.step.cwd != ".":
        return None
    return next((run.exit for run in reversed(report.verification) if same_command(run.command, entry.step.run)), None)
