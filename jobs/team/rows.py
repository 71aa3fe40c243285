"""From a review to the result of each task in it."""

from collections.abc import Sequence

from config.text import shorten
from jobs.context.inputs import ReviewInputs
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.team import Standing, TaskRow, TeamTask
from jobs.contracts.verdict import ReviewVerdict
from jobs.specs.stories import key_of
from jobs.team.briefs import Share
from jobs.team.faults import of_criterion, of_finding
from jobs.team.work import is_by_others, stories_in, work_of
from jobs.verdict.criteria import UNDECIDED_CODES, binding_criteria

_MAX_NOTES = 20
_MAX_STORIES = 100
# These speak of the branch as a whole, or of a task that they name.
_NOT_SHARED = ("docs-alignment", "adr-sync", "success-metrics", "criteria-weakened", "report-mismatch")


def task_row(task: TeamTask, share: Share, inputs: ReviewInputs, verdict: ReviewVerdict) -> TaskRow:
    row = _row(share, inputs, verdict).model_copy(update={"title": task.title, "status": task.status})
    return row if task.is_handed_in else row.model_copy(update={"result": "open", "notes": ()})


def unreviewed_row(task: TeamTask, share: Share) -> TaskRow:
    notes = tuple(of_finding(each).note for each in share.findings)
    return TaskRow(id=task.id, title=task.title, status=task.status, result="fail", notes=notes)


def common_doubts(verdict: ReviewVerdict) -> list[Undecided]:
    """Those that name no task, and so hold up every task of the review."""
    return [each for each in verdict.undecided if each.code not in UNDECIDED_CODES]


def story_rows(inputs: ReviewInputs, verdict: ReviewVerdict) -> tuple[TaskRow, ...]:
    """With no team state, the tags of the commits are all that groups them."""
    rows = []
    for story, title in list(stories_in(inputs.commits).items())[:_MAX_STORIES]:
        ids = (each.id for each in verdict.acceptance_check if each.story and key_of(each.story) == key_of(story))
        share = Share(story, work_of(story, inputs), frozenset(ids))
        rows.append(_row(share, inputs, verdict).model_copy(update={"title": title}))
    return tuple(rows)


def _row(share: Share, inputs: ReviewInputs, verdict: ReviewVerdict) -> TaskRow:
    binding = [each for each in binding_criteria(verdict) if each.id in share.criteria]
    findings = [each for each in verdict.findings if verdict.blocks(each) and _is_its_own(each, share, inputs)]
    faults = [*map(of_finding, findings), *(of_criterion(each) for each in binding if each.met is False)]
    unjudged = [each for each in binding if each.met is None]
    doubts = [
        *(each.reason for each in (*share.gaps, *common_doubts(verdict))),
        *(f'Undecided: "{shorten(each.criterion, 200)}" {each.evidence}' for each in unjudged),
    ]
    result: Standing = "fail" if faults else "undecided" if doubts else "pass"
    return TaskRow(
        id=share.id,
        result=result,
        commits=tuple(commit.sha for commit in share.work.commits),
        criteria=len(share.criteria),
        met=sum(each.met is True for each in verdict.acceptance_check if each.id in share.criteria),
        notes=_few([fault.note for fault in faults] or doubts),
    )


def _is_its_own(finding: Finding, share: Share, inputs: ReviewInputs) -> bool:
    """A fault with no place, such as a command that fails, is every task's."""
    if any(finding.id == each.id for each in share.findings):
        return True
    if finding.path is None:
        return finding.rule not in (*_NOT_SHARED, "untested-change")
    if finding.rule in _NOT_SHARED or finding.path not in share.work.paths:
        return False
    return not (finding.line and is_by_others(share.work, inputs, finding.path, finding.line))


def _few(notes: Sequence[str]) -> tuple[str, ...]:
    more = len(notes) - _MAX_NOTES
    return (*notes[:_MAX_NOTES], f"And {more:,} more.") if more > 0 else tuple(notes)
