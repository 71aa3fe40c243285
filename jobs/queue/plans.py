"""Which plan reviews a pull request owes, and what their results mean for its check. Pure.

A review that was asked for is owed for good, on every later commit. Another path or focus only adds one.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pydantic import AwareDatetime, Field

from config.text import shorten
from jobs.contracts.base import Value
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.plan import PlanResult, PlanReview
from jobs.queue.notes import Person

MOST_WISHES = 5

WAITING = Undecided(code="plan-running", reason="Waiting for the plan review.")
UNFINISHED = Undecided(
    code="plan-undecided", reason="The plan review did not come to an end. The check `verdictbot plan` says why."
)


class Wish(Value):
    """One `/review plan`."""

    path: str | None = None  # None until the plan has been found
    focus: str | None = None
    last: Literal["new", "passed", "open"] = "new"  # how its latest review ended

    @property
    def subject(self) -> tuple[str | None, str | None]:
        return self.path, self.focus


class Replied(Value):
    """A reply to the question that a review asked at the checkpoint `mark`, and to no other."""

    kind: Literal["answer", "override"]
    text: str
    by: str
    at: AwareDatetime
    mark: str


class PlanOrder(Value):
    """What a plan run is to do."""

    wishes: tuple[Wish, ...] = ()
    required: tuple[str, ...] = ()  # the paths that `plan.required` adds
    author: Person
    afresh: bool = False  # someone asked just now, so a known result has to fit today's words and standards too
    reply: Replied | None = None


class Scored(Value):
    """One plan's review, or else the reason why there is none."""

    wish: Wish
    review: PlanReview | None = None
    trouble: str = ""
    is_asked: bool = True
    counts: bool = True  # for the check
    revised: dict[str, str] = Field(default_factory=dict)  # the files to commit, in base64
    in_diff: frozenset[str] = frozenset()  # ids of the findings whose lines can take a comment
    mark: str = ""

    @property
    def result(self) -> PlanResult:
        return self.review.result if self.review else "inconclusive"

    @property
    def patch(self) -> str:
        return self.review.patch if self.review else ""


def with_wish(wishes: Sequence[Wish], wish: Wish) -> tuple[Wish, ...]:
    """Only a focused review that has passed makes room."""
    if any(each.subject == wish.subject for each in wishes):
        return tuple(wishes)
    return (*(each for each in wishes if not (each.focus and each.last == "passed")), wish)


def still_counts(wish: Wish, *, is_gone: bool) -> bool:
    """For a plan that cannot be reviewed. A mistyped path holds nothing, and a plan that passed may be taken out."""
    return wish.last == "open" or (wish.last == "passed" and not is_gone)


def wishes_after(scores: Sequence[Scored]) -> tuple[Wish, ...]:
    kept = (each for each in scores if each.is_asked and each.counts)
    return tuple(each.wish.model_copy(update={"last": "passed" if each.result == "pass" else "open"}) for each in kept)


def covers(order: PlanOrder, scores: Sequence[Scored], required: Sequence[str]) -> bool:
    """Whether each required plan gets a whole review from this run. A focused one does not do."""
    wishes = [each.wish for each in scores if each.counts] if scores else order.wishes
    return set(required) <= {*order.required, *(each.path for each in wishes if each.focus is None)}


def worst(results: Iterable[PlanResult]) -> PlanResult:
    """Of none at all, it is not a pass."""
    found = set(results)
    return "fail" if "fail" in found else "pass" if found == {"pass"} else "inconclusive"


def objections(scores: Sequence[Scored]) -> CheckResult:
    """What the `verdictbot` check takes over."""
    return CheckResult.join(_objections(scores))


def _objections(scores: Sequence[Scored]) -> Iterator[CheckResult]:
    for each in (each for each in scores if each.counts and each.result != "pass"):
        name = f"The review of `{shorten(each.wish.path or 'the plan', 200)}`"
        if each.result == "fail":
            cure = "Rework the plan, or take its revision with `/review apply`. See the check `verdictbot plan`."
            anchor = repr(each.wish.subject)
            issue = f"{name} failed."
            yield CheckResult((Finding.of("plan-review", issue, anchor=anchor, suggestion=cure, severity="blocker"),))
        else:
            how = "waits for an answer" if each.review and each.review.question else "is inconclusive"
            reason = f"{name} {how}. See the check `verdictbot plan`."
            yield CheckResult(undecided=(Undecided(code="plan-undecided", reason=reason),))
