"""All that a review is held to, gathered before anything runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from config.errors import UsageError
from config.policy import Policy
from config.text import shorten
from jobs.contracts.duties import Command, Criterion, Document, StatedMetric
from jobs.contracts.findings import Observations, Undecided
from jobs.contracts.task import Diagnosis
from jobs.documents.commands.find import Commands, find_commands
from jobs.documents.commands.kinds import Kinds
from jobs.documents.criteria import Stated, find_criteria
from jobs.documents.instructions import read_instructions
from jobs.review.commands import Duty, combine, is_touched, plain_command
from jobs.review.criteria import named_command
from jobs.review.handover import Handover, read_handover
from jobs.review.policy import read_policy
from jobs.review.request import ReviewRequest
from jobs.workspace.change import Change, compare
from jobs.workspace.repository import Commit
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
class Footing:
    """The commits of a review, and its policy."""

    request: ReviewRequest
    policy: Policy
    trusted: Snapshot
    base: Snapshot  # the merge base
    head: Snapshot

    @cached_property
    def kinds(self) -> Kinds:
        return Kinds(self.trusted)


@dataclass(frozen=True)
class Brief:
    footing: Footing
    change: Change  # without the files that only carry contracts
    setup: tuple[Command, ...]
    duties: tuple[Duty, ...]
    observations: Observations  # what reading alone has shown
    handover: Handover | None = None
    commits: tuple[Commit, ...] = ()
    instructions: tuple[Document, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    metrics: tuple[StatedMetric, ...] = ()

    @property
    def diagnosis(self) -> Diagnosis | None:
        """Set on the debugger branch alone."""
        return self.handover.report.diagnosis or Diagnosis() if self.handover and _is_diagnosis(self.handover) else None

    @property
    def criteria_to_judge(self) -> tuple[Criterion, ...]:
        """With those that were cut since an earlier review."""
        stated = {each.id for each in self.criteria}
        return (*self.criteria, *(each for each in self.footing.request.earlier_criteria if each.id not in stated))

    @property
    def authors_words(self) -> str:
        """All the text in which a new dependency may have been declared."""
        request = self.footing.request
        texts = [request.title, request.description, *(issue.text for issue in request.issues)]
        texts += [criterion.text for criterion in self.criteria]
        if self.handover:
            texts += [self.handover.spec.model_dump_json(), *(self.handover.report.notes_for_reviewer or ())]
        elif not request.description:
            texts += [f"{commit.subject}\n{commit.body}" for commit in self.commits]
        return "\n".join(texts)


def find_footing(request: ReviewRequest) -> Footing:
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
    return Footing(request, policy, trusted, base, Snapshot(repository, request.head))


def prepare(footing: Footing) -> Brief:
    """Raises MalformedError or ChangeTooLargeError."""
    request = footing.request
    change = compare(footing.base, footing.head)
    handover = read_handover(request, change, footing.policy)
    if handover:
        change = replace(change, files=tuple(file for file in change.files if file.path not in handover.files))
    commits = tuple(request.repository.commits(footing.base.commit, footing.head.commit))
    stated = Stated()
    if not _is_diagnosis(handover):
        stated = find_criteria(
            change,
            title=request.title,
            description=request.description,
            issues=request.issues,
            commits=commits,
            branch=request.branch,
        )
    criteria = tuple({each.id: each for each in (*stated.criteria, *_criteria_of(handover))}.values())
    brief = _with_commands(footing, change, handover, criteria)
    is_empty = not change.files and not _is_diagnosis(handover)
    notes = (*(["The head does not differ from the base."] if is_empty else []), *stated.notes)
    read = Observations(undecided=(*request.gaps, *stated.undecided), notes=notes)
    allowed = handover.spec.allowed_paths if handover else ()
    return replace(
        brief,
        observations=Observations.join([read, brief.observations]),
        commits=commits,
        instructions=read_instructions(footing.trusted, (*change.touched_paths, *allowed)),
        metrics=stated.metrics,
    )


def prepare_commands_only(footing: Footing) -> Brief:
    return _with_commands(footing, compare(footing.base, footing.head), None, ())


def _is_diagnosis(handover: Handover | None) -> bool:
    return handover is not None and handover.report.status == "diagnostic_ready"


def _criteria_of(handover: Handover | None) -> list[Criterion]:
    if handover is None:
        return []
    source = f"TaskSpec {handover.spec.id}"
    return [
        Criterion(each, source) if isinstance(each, str) else Criterion(each.text, source, each.command)
        for each in handover.spec.acceptance_criteria
    ]


def _with_commands(footing: Footing, change: Change, handover: Handover | None, criteria: Sequence[Criterion]) -> Brief:
    report = handover.report if handover else None
    of_spec = [plain_command(each, "TaskSpec") for each in handover.spec.verification_commands] if handover else []
    claimed = list(dict.fromkeys(each.command for each in report.verification)) if report else []
    # A report also lists such things as an install, which cannot be repeated without a network.
    of_report = [plain_command(each, "WorkerReport") for each in claimed if footing.kinds.only_verifies(each)]
    of_criteria = [plain_command(text, each.source) for each in criteria if (text := _command_of(each, footing))]
    changed = change.touched_paths
    also = [each.step.run for each in (*of_spec, *of_report, *of_criteria)]
    found = find_commands(footing.policy, footing.trusted, changed, also=also)
    if _is_diagnosis(handover):
        found = Commands(found.setup, ())  # the project's own suite may well fail: that is what is being diagnosed
    duties = combine(
        found.verify, changed, of_spec=of_spec, of_report=of_report, of_criteria=of_criteria, report=report
    )
    setup = tuple(each for each in found.setup if also or is_touched(each.step.paths, changed))
    rerun = sum(duty.claimed_exit is not None for duty in duties)
    notes = [*found.notes, *([_unchecked_claims(claimed, duties)] if rerun < len(claimed) else [])]
    observations = Observations(undecided=_gaps(found, duties, footing), notes=tuple(notes))
    return Brief(footing, change, setup, duties, observations, handover, criteria=tuple(criteria))


def _command_of(criterion: Criterion, footing: Footing) -> str | None:
    named = named_command(criterion)
    return criterion.command or (named if named and footing.kinds.only_verifies(named) else None)


def _unchecked_claims(claimed: Sequence[str], duties: Sequence[Duty]) -> str:
    run = [
        duty.entry.step.run.split()
        for duty in duties
        if isinstance(duty.entry, Command) and duty.claimed_exit is not None
    ]
    listed = ", ".join(f"`{shorten(each, 60)}`" for each in claimed if each.split() not in run)
    return f"The WorkerReport also lists {shorten(listed, 400)}; the TaskSpec does not, and that was not re-run."


def _gaps(found: Commands, duties: Sequence[Duty], footing: Footing) -> tuple[Undecided, ...]:
    """A command that only a criterion brings cannot stand in for the project's verification."""
    entries = [duty.entry for duty in duties if duty.verifies]
    if footing.policy.verify is None and not entries:
        return (_NO_COMMANDS,)
    kinds = (footing.kinds.of(each.step.run, each.step.cwd) for each in entries if isinstance(each, Command))
    return (_NO_TEST_COMMAND,) if found.misses_tests and not any("test" in each for each in kinds) else ()
