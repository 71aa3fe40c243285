"""The outcome of a review."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from jobs.context.request import IterationCount
from jobs.contracts.team import TaskResult, TaskRow
from jobs.contracts.verdict import ReviewVerdict


@dataclass(frozen=True)
class ReviewOutcome:
    """A verdict, with all that a team's state or a TaskSpec adds to it."""

    verdict: ReviewVerdict
    iterations: IterationCount = field(default_factory=IterationCount)  # for the next review of this pull request
    tasks: tuple[TaskRow, ...] = ()
    gate: TaskResult | None = None  # `open` until it is due; None with no team state
    update: Mapping[str, str] = field(default_factory=dict)  # the whole new text of each file to commit, by path
    patch: str = ""  # the same, for `git apply`
    guard: str | None = None  # the question for a maintainer, once the limit of iterations is reached
