"""Keeps a case in step with its pull request: which commit is the head, since when, and whether the run still fits."""

import re
from collections.abc import Sequence

from jobs.github.api.models import Pull
from jobs.github.gather import Target
from jobs.queue.notes import Changed, Commented, Note
from jobs.queue.records import Case

_TICK = re.compile(r"\[[xX]\]")


def follow(case: Case, pull: Pull, notes: Sequence[Note]) -> Case:
    """The case with the present head, and without a run that reviewed something else."""
    sightings = [note.at for note in notes if isinstance(note, Changed) and note.head == pull.head_sha and note.at]
    if case.head == pull.head_sha and case.head_since:
        sightings.append(case.head_since)
    fits = case.run is not None and pull.is_open and _basis(case.run.target) == _basis(Target.of(pull))
    return case.model_copy(
        update={
            "head": pull.head_sha,
            "head_since": min([*sightings, pull.updated_at]),
            "run": case.run if fits else None,
        }
    )


def saw_head(comment: Commented, before: Case, case: Case, notes: Sequence[Note]) -> bool:
    """Whether the present head was pushed before the comment was written. A comment does not name its commit."""
    assert case.head_since
    if case.head_since != comment.at:
        return case.head_since < comment.at
    # GitHub's clock counts whole seconds. Within one, the order of arrival decides.
    pushes = [note.head for note in notes[: notes.index(comment)] if isinstance(note, Changed) and note.head]
    return case.head in (before.head, *pushes) or not (before.head or pushes)


def _basis(target: Target) -> tuple[str, str, list[str]]:
    """A ticked box claims nothing, and neither do line ends. The title and the target branch's tip do not count."""
    lines = [line.rstrip() for line in _TICK.sub("[ ]", target.description).strip().splitlines()]
    return target.head, target.base_branch, lines
