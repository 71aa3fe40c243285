"""What we know of pull requests, runs and commits. Each record has one task that writes it."""

from typing import Literal

from pydantic import AwareDatetime, Field

from jobs.contracts.base import Value
from jobs.contracts.duties import Criterion
from jobs.contracts.findings import Decision
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.checks import Shown
from jobs.github.conversation import Conversation
from jobs.github.gather import Target
from jobs.github.placing import Placing
from jobs.github.views import View
from jobs.queue.tasks import Stored, Task


class Run(Stored):
    """One review of one target. Its id cannot be guessed."""

    id: str
    subject: Task
    target: Target
    mode: str
    outsider: bool = False  # from a fork, and nobody with write permission has vouched for the commit
    earlier_criteria: tuple[Criterion, ...] = ()
    deliveries: tuple[str, ...] = ()
    started_at: AwareDatetime | None = None
    cancelled_by: str | None = None
    overdue: bool = False

    @property
    def task(self) -> Task:
        return self.subject.beside("review", self.id)

    @property
    def is_stopped(self) -> bool:
        return self.overdue or self.cancelled_by is not None


class Result(Stored):
    """How a run ended: with a verdict, before anyone's decisions, or else with the reason why there is none."""

    verdict: ReviewVerdict | None = None
    failure: str = ""
    placing: Placing = Placing()
    held: bool = False
    tries: int = 1
    retry_at: AwareDatetime | None = None
    provisional: bool = False  # the check waits for the retry


class Act(Value):
    """A maintainer's decision, which holds while `bound_to` does."""

    verb: Literal["waive", "confirm", "override"]
    about: str  # the id of a finding or criterion
    bound_to: str
    decision: Decision


class Case(Stored):
    """A pull request or a merge group."""

    head: str = ""
    base_branch: str = ""
    since: AwareDatetime | None = None  # when both were so, by GitHub's clock; never earlier than the push or retarget
    run: Run | None = None
    released: str | None = None  # the fork's commit that may run
    criteria: tuple[Criterion, ...] = ()  # what the author has promised in any review, and may not quietly take back
    acts: tuple[Act, ...] = ()
    obeyed: tuple[str, ...] = ()  # the latest comments and button presses, so that none counts twice
    shown_on: str | None = None  # the commit whose board has this case's view
    conversation: Conversation = Conversation()


class Board(Stored):
    """A commit: what each case with that head wants shown, and what its checks show."""

    views: dict[str, View] = Field(default_factory=dict)
    checks: dict[str, Shown] = Field(default_factory=dict)
