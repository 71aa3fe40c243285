"""What we know of pull requests, runs and commits. Each record has one task that writes it."""

from typing import Literal

from pydantic import AwareDatetime, Field

from jobs.contracts.base import Value
from jobs.contracts.findings import Decision
from jobs.contracts.requirements import Criterion
from jobs.contracts.team import TaskRow
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.checks import Shown
from jobs.github.conversation import Conversation
from jobs.github.gather import Target
from jobs.github.placing import Placing
from jobs.github.views import View
from jobs.queue.plans import PlanOrder, Replied, Scored, Wish
from jobs.queue.tasks import Stored, Task
from jobs.verdict.external_checks import PendingCheck, ReportedCheck


class Iterations(Value):
    """The rounds that a team or a TaskSpec's worker has failed, counted where the author cannot reset them."""

    count: int = 0
    counted: str = ""  # names the code of the last
    lifted: bool = False  # a maintainer has allowed one more


class Team(Value):
    """What a TeamReview has beside its verdict."""

    tasks: tuple[TaskRow, ...] = ()
    update: dict[str, str] = Field(default_factory=dict)
    patch: str = ""
    guard: str | None = None
    iterations: Iterations = Iterations()


class Run(Stored):
    """One review of one target. Its id cannot be guessed."""

    id: str
    subject: Task
    target: Target
    mode: str
    outsider: bool = False  # from a fork, and nobody with write permission has vouched for the commit
    earlier_criteria: tuple[Criterion, ...] = ()
    iterations: Iterations = Iterations()
    plan: PlanOrder | None = None  # if set, this is a review of plans, and not of the code
    deliveries: tuple[str, ...] = ()
    started_at: AwareDatetime | None = None
    step: str = ""
    cancelled_by: str | None = None
    overdue: bool = False

    @property
    def task(self) -> Task:
        return self.subject.beside("plan" if self.plan else "review", self.id)

    @property
    def is_stopped(self) -> bool:
        return self.overdue or self.cancelled_by is not None


class Result(Stored):
    """How a run ended: with a verdict, before anyone's decisions, or with plans; or else with the reason why not."""

    verdict: ReviewVerdict | None = None
    failure: str = ""
    placing: Placing = Placing()
    team: Team = Team()
    awaited: tuple[PendingCheck, ...] = ()
    required_plans: tuple[str, ...] = ()
    plans: tuple[Scored, ...] = ()
    ended_at: AwareDatetime | None = None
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


class Offer(Value):
    title: str
    files: dict[str, str]  # in base64; none for a plan that is not in the repository
    patch: str


class Application(Value):
    """A `/review apply` that has been accepted, and is still to be carried out."""

    comment: int
    thread: int | None
    by: str
    head: str
    offers: tuple[Offer, ...]

    @property
    def files(self) -> dict[str, str]:
        return {path: data for offer in self.offers for path, data in offer.files.items()}


class Case(Stored):
    """A pull request or a merge group."""

    head: str = ""
    base_branch: str = ""
    since: AwareDatetime | None = None  # when both were so, by GitHub's clock; never earlier than the push or retarget
    run: Run | None = None
    released: str | None = None  # the fork's commit that may run
    criteria: tuple[Criterion, ...] = ()  # what the author has promised in any review, and may not quietly take back
    acts: tuple[Act, ...] = ()
    obeyed: tuple[str, ...] = ()  # the latest comments, button presses and edits of issues, so that none counts twice
    shown_on: str | None = None  # the commit whose board has this case's view
    conversation: Conversation = Conversation()
    reported: dict[str, ReportedCheck] = Field(default_factory=dict)  # the checks that `run` awaits, as last seen
    iterations: Iterations = Iterations()
    application: Application | None = None
    wishes: tuple[Wish, ...] = ()
    reply: Replied | None = None  # the latest, which outlasts a push
    plan_run: Run | None = None
    plan_shown_on: str | None = None
    plan_conversation: Conversation = Conversation()


class Board(Stored):
    """A commit: what each case with that head wants shown, and what its checks show."""

    views: dict[str, View] = Field(default_factory=dict)
    checks: dict[str, Shown] = Field(default_factory=dict)
