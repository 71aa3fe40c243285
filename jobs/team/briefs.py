"""What the whole branch is held to, and the share of it that is one task's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from config.policy import GateCheckId
from jobs.context.commands import PlannedCommand
from jobs.context.inputs import ReviewInputs, Revisions, read_inputs
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.requirements import Command, Criterion, Document, same_command
from jobs.contracts.team import TeamState, TeamTask
from jobs.formats.markdown import LIST_MARKER, MAX_TEXT_LENGTH
from jobs.sandbox.checkout import not_run
from jobs.specs.criteria import criteria_in
from jobs.specs.stories import key_of
from jobs.team.remediation import is_remediation
from jobs.team.work import Work, is_bookkeeping, work_of
from jobs.verdict.criteria import named_command, settle
from jobs.workspace.change import compare
from jobs.workspace.repository import Commit
from jobs.workspace.snapshot import Snapshot

COVERAGE_SOURCE = "task review"

_ONLY_AT_THE_GATE: tuple[GateCheckId, ...] = ("docs-alignment", "adr-sync", "success-metrics")
_BOX = re.compile(rf"^[ \t]{{0,8}}{LIST_MARKER}\[[ xX]\]\s", re.M)


@dataclass(frozen=True)
class Share:
    """One task's part in a review."""

    id: str
    work: Work
    criteria: frozenset[str]  # ids
    findings: tuple[Finding, ...] = ()  # what its commits show by themselves
    coverage: tuple[Criterion, ...] = ()  # for a model to judge
    gaps: tuple[Undecided, ...] = ()

    @property
    def is_empty_handed(self) -> bool:
        """Then it fails with no review."""
        return bool(self.findings) and not self.work.paths


def brief_for(revisions: Revisions, state: TeamState, specs: Sequence[Document]) -> ReviewInputs:
    """A pull request's brief, with every task and the whole spec added. Raises as `prepare` does."""
    request = revisions.request
    stated = (*specs, *map(_described, state.work))
    inputs = read_inputs(replace(revisions, request=replace(request, issues=(*request.issues, *stated))))
    ids = {task.id for task in state.work}
    criteria = tuple(replace(each, story=each.source) if each.source in ids else each for each in inputs.criteria)
    # A WorkerReport has to account for the books too. Otherwise, what they claim would only sway the model.
    files = tuple(file for file in inputs.change.files if inputs.submission or not is_bookkeeping(file.path))
    return replace(inputs, criteria=criteria, change=replace(inputs.change, files=files))


def share_of(
    task: TeamTask,
    inputs: ReviewInputs,
    specs: Sequence[Document],
    *,
    has_model: bool,
    unread: tuple[Undecided, ...] = (),
) -> Share:
    """A task has the criteria of its description and of its story. With none, they may be in an `unread` spec."""
    key = key_of(task.id)
    of_story = [each for spec in specs for each in _criteria(spec) if each.story and key_of(each.story) == key]
    ids = frozenset(each.id for each in (*of_story, *_criteria(_described(task))))
    share = Share(task.id, work_of(task.id, inputs), ids, gaps=() if ids else unread)
    if task.type != "FEAT" or not task.is_handed_in:
        return share
    if not (share.work.commits if is_remediation(task) else share.work.paths):
        return replace(share, findings=(_no_commit(task, share.work),))
    if is_remediation(task) or not share.work.has_code or not inputs.revisions.policy.is_on("untested-change"):
        return share
    if not share.work.has_tests:
        return replace(share, findings=(_no_test(task, share.work),))
    return _with_coverage(share) if has_model else share


def with_shares(inputs: ReviewInputs, shares: Sequence[Share]) -> ReviewInputs:
    seen = CheckResult(tuple(finding for share in shares for finding in share.findings))
    criteria = (*inputs.criteria, *(each for share in shares for each in share.coverage))
    return replace(inputs, criteria=criteria, observations=CheckResult.join([inputs.observations, seen]))


def in_groups(shares: Sequence[Share], inputs: ReviewInputs) -> list[list[Share]]:
    """Tasks that can have one review, and so one run of the commands.

    A review has one answer for a criterion, so tasks that a model has to judge by the same words are kept apart.
    """
    runs = [
        not_run(planned.entry, "")
        for planned in inputs.commands
        if planned.applies and isinstance(planned.entry, Command)
    ]
    kinds = inputs.revisions.kinds
    judged = {each.id for each in inputs.criteria if not settle(each, runs, lambda run: kinds.of(run.command, run.cwd))}

    def go_together(one: Share, other: Share) -> bool:
        return not (one.is_empty_handed or other.is_empty_handed or one.criteria & other.criteria & judged)

    groups: list[list[Share]] = []
    for share in shares:
        if group := next((each for each in groups if all(go_together(share, other) for other in each)), None):
            group.append(share)
        else:
            groups.append([share])
    return groups


def narrowed(inputs: ReviewInputs, shares: Sequence[Share], title: str) -> ReviewInputs:
    """The files of the tasks' commits, as the head has them. Docs, records, metrics and proof wait for the gate."""
    revisions = inputs.revisions
    commits = tuple(each for each in inputs.commits if any(each in share.work.commits for share in shares))
    paths = {path for share in shares for path in share.work.paths}
    change = compare(_before(commits[0], revisions), revisions.head)
    files = tuple(file for file in change.files if paths & {file.path, file.old_path})
    gate = revisions.policy.gate | dict.fromkeys(_ONLY_AT_THE_GATE, "off")
    policy = revisions.policy.model_copy(update={"gate": gate, "budget_usd": revisions.policy.budget_usd * len(shares)})
    criteria = tuple(each for each in inputs.criteria if any(each.id in share.criteria for share in shares))
    own = replace(
        inputs,
        revisions=replace(revisions, policy=policy, request=replace(revisions.request, title=title)),
        change=replace(change, files=files),
        commands=tuple(planned.without_proof() for planned in inputs.commands if _is_needed(planned, criteria)),
        submission=None,
        commits=commits,
        criteria=criteria,
        metrics=(),
    )
    return with_shares(own, shares)


def _before(commit: Commit, revisions: Revisions) -> Snapshot:
    """Its parent. If the target was merged in later, the merge base, so that the target's lines are nobody's work."""
    repository, parent, base = revisions.request.repository, commit.parents[0], revisions.base
    return Snapshot(repository, parent) if repository.merge_base(parent, base.commit) == base.commit else base


def _described(task: TeamTask) -> Document:
    """A list of boxes needs no label here: a task's description has no other kind."""
    document = Document(task.id, task.description or "")
    if (box := _BOX.search(document.text)) and not _criteria(document):
        return Document(
            task.id, f"{document.text[: box.start()]}\n\nAcceptance Criteria:\n\n{document.text[box.start() :]}"
        )
    return document


def _criteria(document: Document) -> tuple[Criterion, ...]:
    """Of a text past the limit, the brief already says that it was not read."""
    return criteria_in(document) if len(document.text) <= MAX_TEXT_LENGTH else ()


def _is_needed(planned: PlannedCommand, criteria: Sequence[Criterion]) -> bool:
    if planned.verifies or not isinstance(planned.entry, Command):
        return True
    return any(same_command(each.command or named_command(each) or "", planned.entry.step.run) for each in criteria)


def _with_coverage(share: Share) -> Share:
    code = ", ".join(f"`{path}`" for path in sorted(share.work.paths)[:20])
    text = f"Tests cover the new behaviour of {share.id}, whose commits change {code}"
    criterion = Criterion(text, COVERAGE_SOURCE, story=share.id)
    return replace(share, criteria=share.criteria | {criterion.id}, coverage=(criterion,))


def _no_commit(task: TeamTask, work: Work) -> Finding:
    lack = "the commits that name it change nothing" if work.commits else "no commit has its id in the subject"
    return Finding.of(
        "report-mismatch",
        f"{task.id} is marked {task.status}, but {lack}.",
        anchor=task.id,
        severity="blocker",
        suggestion=f"Commit the work with a subject such as `[{task.id}] - title`.",
    )


def _no_test(task: TeamTask, work: Work) -> Finding:
    return Finding.of(
        "untested-change",
        f"The commits of {task.id} change code, and neither add nor change a test.",
        anchor=task.id,
        severity="blocker",
        suggestion="Add a test of the new behaviour, in a commit that names the task.",
        evidence=", ".join(sorted(work.paths)[:10]),
    )
