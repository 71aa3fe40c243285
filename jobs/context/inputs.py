"""The change, and the commands and criteria that apply to it, read before anything runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from config.errors import UsageError
from config.globs import matches
from config.policy import Policy
from config.text import shorten
from jobs.context.policy import read_policy
from jobs.context.request import ReviewRequest
from jobs.context.submission import AgentSubmission, read_submission
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import (
    Command,
    Criterion,
    Document,
    ExternalCheck,
    StatedMetric,
    plain_command,
    same_command,
)
from jobs.contracts.task import Diagnosis, WorkerReport
from jobs.contracts.verdict import ReviewVerdict
from jobs.discovery.find import Commands, find_commands
from jobs.discovery.instructions import read_instructions
from jobs.projects.tracer import CommandKinds
from jobs.specs.criteria import StatedCriteria, find_criteria
from jobs.verdict.criteria import named_command
from jobs.workspace.change import Change, compare
from jobs.workspace.git import Commit
from jobs.workspace.snapshot import Snapshot

_NO_COMMANDS = Undecided(
    code="no-commands",
    reason="Nothing was verified, because no command to run was found. List the commands under `verify` in "
    "`.github/verdictbot.yml` on the default branch, or write `verify: []` there if there are none.",
)
_NO_TEST_COMMAND = Undecided(
    code="no-test-command",
    reason="The project has tests, but no command that is safe to pick runs them. List the commands under `verify` "
    "in `.github/verdictbot.yml` on the default branch.",
)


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


@dataclass(frozen=True)
class Revisions:
    """The commits of a review, and its policy."""

    request: ReviewRequest
    policy: Policy
    trusted: Snapshot
    base: Snapshot  # the merge base
    head: Snapshot

    @property
    def target(self) -> Snapshot:
        """The tip of the target branch."""
        return Snapshot(self.request.repository, self.request.base)

    @cached_property
    def kinds(self) -> CommandKinds:
        return CommandKinds(self.trusted)

    def blank_verdict(self) -> ReviewVerdict:
        return ReviewVerdict(
            verdict="inconclusive",
            base=self.base.commit,
            head=self.head.commit,
            policy_commit=self.trusted.commit,
            fail_on=self.policy.fail_on,
            criteria=self.policy.criteria,
        )


@dataclass(frozen=True)
class ReviewInputs:
    revisions: Revisions
    change: Change  # without the files that only carry contracts
    setup: tuple[Command, ...]
    commands: tuple[PlannedCommand, ...]
    preliminary: CheckResult  # what reading alone has shown
    submission: AgentSubmission | None = None
    commits: tuple[Commit, ...] = ()
    instructions: tuple[Document, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    metrics: tuple[StatedMetric, ...] = ()

    @property
    def diagnosis(self) -> Diagnosis | None:
        """Set on the debugger branch alone."""
        return (
            self.submission.report.diagnosis or Diagnosis()
            if self.submission and _is_diagnosis(self.submission)
            else None
        )

    @property
    def criteria_to_judge(self) -> tuple[Criterion, ...]:
        """With those that were cut since an earlier review."""
        stated = {criterion.id for criterion in self.criteria}
        return (
            *self.criteria,
            *(criterion for criterion in self.revisions.request.earlier_criteria if criterion.id not in stated),
        )

    @property
    def authors_words(self) -> str:
        """All the text in which a new dependency may have been declared."""
        request = self.revisions.request
        texts = [request.title, request.description, *(issue.text for issue in request.issues)]
        texts += [criterion.text for criterion in self.criteria]
        if self.submission:
            texts += [self.submission.spec.model_dump_json(), *(self.submission.report.notes_for_reviewer or ())]
        elif not request.description:
            texts += [f"{commit.subject}\n{commit.body}" for commit in self.commits]
        return "\n".join(texts)


def resolve_revisions(request: ReviewRequest) -> Revisions:
    repository = request.repository
    trusted = Snapshot(repository, request.policy_commit)
    policy = read_policy(trusted)
    merge_base = repository.merge_base(request.base, request.head)
    if merge_base is None:
        raise UsageError(
            f"{request.head[:7]} and {request.base[:7]} have no history in common. "
            "If this is a shallow clone, fetch the rest with `git fetch --unshallow`."
        )
    base = trusted if merge_base == trusted.commit else Snapshot(repository, merge_base)
    return Revisions(request, policy, trusted, base, Snapshot(repository, request.head))


def read_inputs(revisions: Revisions) -> ReviewInputs:
    """Raises MalformedError or ChangeTooLargeError."""
    request = revisions.request
    change = compare(revisions.base, revisions.head)
    submission = read_submission(request, change, revisions.policy)
    if submission:
        change = replace(change, files=tuple(file for file in change.files if file.path not in submission.files))
    commits = tuple(request.repository.commits(revisions.base.commit, revisions.head.commit))
    stated = StatedCriteria()
    if not _is_diagnosis(submission):
        stated = find_criteria(
            change,
            title=request.title,
            description=request.description,
            issues=request.issues,
            commits=commits,
            branch=request.branch,
        )
    criteria = tuple({criterion.id: criterion for criterion in (*stated.criteria, *_criteria_of(submission))}.values())
    inputs = _with_commands(revisions, change, submission, criteria)
    is_empty = not change.files and not _is_diagnosis(submission)
    notes = (*(["The head does not differ from the base."] if is_empty else []), *stated.notes)
    read = CheckResult(undecided=(*request.undecided, *stated.undecided), notes=notes)
    allowed = submission.spec.allowed_paths if submission else ()
    return replace(
        inputs,
        preliminary=CheckResult.join([read, inputs.preliminary]),
        commits=commits,
        instructions=read_instructions(revisions.trusted, (*change.touched_paths, *allowed)),
        metrics=stated.metrics,
    )


def read_commands_only(revisions: Revisions) -> ReviewInputs:
    """For a merge group. Raises ChangeTooLargeError."""
    inputs = _with_commands(revisions, compare(revisions.base, revisions.head), None, ())
    return replace(inputs, commands=tuple(planned.without_proof() for planned in inputs.commands))


def _is_diagnosis(submission: AgentSubmission | None) -> bool:
    return submission is not None and submission.report.status == "diagnostic_ready"


def _criteria_of(submission: AgentSubmission | None) -> list[Criterion]:
    if submission is None:
        return []
    source = f"TaskSpec {submission.spec.id}"
    return [
        Criterion(criterion, source)
        if isinstance(criterion, str)
        else Criterion(criterion.text, source, criterion.command)
        for criterion in submission.spec.acceptance_criteria
    ]


def _with_commands(
    revisions: Revisions, change: Change, submission: AgentSubmission | None, criteria: Sequence[Criterion]
) -> ReviewInputs:
    report = submission.report if submission else None
    of_spec = [plain_command(text, "TaskSpec") for text in submission.spec.verification_commands] if submission else []
    claimed = list(dict.fromkeys(run.command for run in report.verification)) if report else []
    # A report also lists such things as an install, which cannot be repeated without a network.
    of_report = [plain_command(text, "WorkerReport") for text in claimed if revisions.kinds.only_verifies(text)]
    of_criteria = [
        plain_command(text, criterion.source) for criterion in criteria if (text := _command_of(criterion, revisions))
    ]
    changed = change.touched_paths
    also = [command.step.run for command in (*of_spec, *of_report, *of_criteria)]
    found = find_commands(revisions.policy, revisions.trusted, changed, also=also)
    if _is_diagnosis(submission):
        found = Commands(found.setup, ())  # the project's own suite may well fail: that is what is being diagnosed
    commands = combine(
        found.verify, changed, of_spec=of_spec, of_report=of_report, of_criteria=of_criteria, report=report
    )
    if _is_diagnosis(submission):
        commands = tuple(planned.without_proof() for planned in commands)
    setup = tuple(command for command in found.setup if also or is_touched(command.step.paths, changed))
    rerun = sum(planned.claimed_exit is not None for planned in commands)
    notes = [*found.notes, *([_unchecked_claims(claimed, commands)] if rerun < len(claimed) else [])]
    preliminary = CheckResult(undecided=_undecided(found, commands, revisions), notes=tuple(notes))
    return ReviewInputs(revisions, change, setup, commands, preliminary, submission, criteria=tuple(criteria))


def _command_of(criterion: Criterion, revisions: Revisions) -> str | None:
    named = named_command(criterion)
    return criterion.command or (named if named and revisions.kinds.only_verifies(named) else None)


def _unchecked_claims(claimed: Sequence[str], commands: Sequence[PlannedCommand]) -> str:
    run = [
        planned.entry.step.run.split()
        for planned in commands
        if isinstance(planned.entry, Command) and planned.claimed_exit is not None
    ]
    listed = ", ".join(f"`{shorten(text, 60)}`" for text in claimed if text.split() not in run)
    return f"The WorkerReport also lists {shorten(listed, 400)}; the TaskSpec does not, and that was not re-run."


def _undecided(found: Commands, commands: Sequence[PlannedCommand], revisions: Revisions) -> tuple[Undecided, ...]:
    """A command that only a criterion brings cannot stand in for the project's verification."""
    entries = [planned.entry for planned in commands if planned.verifies]
    if revisions.policy.verify is None and not entries:
        return (_NO_COMMANDS,)
    kinds = (revisions.kinds.of(entry.step.run, entry.step.cwd) for entry in entries if isinstance(entry, Command))
    return (_NO_TEST_COMMAND,) if found.misses_tests and not any("test" in found_kinds for found_kinds in kinds) else ()
