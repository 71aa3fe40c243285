"""Keeps a case in step with its pull request: which commit is the head, since when, and whether the run still fits."""

import re
from collections.abc import Sequence

from jobs.contracts.base import fingerprint
from jobs.contracts.requirements import Criterion
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.api.models import Pull
from jobs.github.gather import Target
from jobs.queue.notes import Changed, Commented, Note
from jobs.queue.records import Case, Run

_TICK = re.compile(r"\[[xX]\]")
_UNTRACKED_SOURCE = re.compile(r"(description|issue \S*#\d+)(?![\w./-])|TaskSpec ")


def follow(case: Case, pull: Pull, notes: Sequence[Note]) -> Case:
    """The case with the present head, and without a run that reviewed something else."""
    now = pull.head_sha, pull.base_ref
    sightings = [(_change(note), note.at) for note in notes if isinstance(note, Changed) and note.at]
    sightings += [(_change(case), case.since)] if case.since else []
    # A commit that was replaced and pushed back is the head only since its return.
    others = [at for change, at in sightings if change != now]
    times = [at for change, at in sightings if change == now and all(at >= other for other in others)]
    changes = {"head": pull.head_sha, "base_branch": pull.base_ref, "since": min([*times, pull.updated_at])}
    return case.model_copy(
        update=changes | {"run": _fitting(case.run, pull), "plan_run": _fitting(case.plan_run, pull)}
    )


def lags(pull: Pull, notes: Sequence[Note]) -> bool:
    """Whether GitHub's answer is older than a delivery. Nothing else would ever tell of that push or edit again."""
    return any(isinstance(note, Changed) and note.at and note.at > pull.updated_at for note in notes)


def saw_head(comment: Commented, before: Case, case: Case, notes: Sequence[Note]) -> bool:
    """Whether the last push or retarget came before the comment was written. A comment does not name its commit."""
    assert case.since
    if case.since != comment.at:
        return case.since < comment.at
    # GitHub's clock counts whole seconds. Within one, the order of arrival decides.
    known = [_change(note) for note in notes[: notes.index(comment)] if isinstance(note, Changed) and note.at]
    known += [_change(before)] if before.since else []
    return not known or _change(case) in known


def promised(earlier: Sequence[Criterion], verdict: ReviewVerdict) -> tuple[Criterion, ...]:
    """The criteria to hold later reviews to: all that the author could cut without a trace, unless a cut was waived."""
    stated = [
        Criterion(check.criterion, check.source, story=check.story)
        for check in verdict.acceptance_check
        if _UNTRACKED_SOURCE.match(check.source)
    ]
    waived = {finding.id for finding in verdict.findings if finding.waived}
    criteria = {each.id: each for each in (*earlier, *stated)}.values()
    return tuple(each for each in criteria if fingerprint("criteria-weakened", "", each.text) not in waived)


def _fitting(run: Run | None, pull: Pull) -> Run | None:
    return run if run and pull.is_open and _basis(run.target) == _basis(Target.of(pull)) else None


def _change(of: Case | Changed) -> tuple[str | None, str | None]:
    return of.head, of.base_branch


def _basis(target: Target) -> tuple[str, str, list[str]]:
    """A ticked box claims nothing, and neither do line ends. The title and the target branch's tip do not count."""
    lines = [line.rstrip() for line in _TICK.sub("[ ]", target.description).strip().splitlines()]
    return target.head, target.base_branch, lines
