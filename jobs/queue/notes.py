"""What has happened since a task was last done. Notes wait with the task, in the order of their arrival."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, TypeAdapter

from jobs.contracts.base import Value
from jobs.queue.tasks import Stored


class Person(Value):
    login: str
    is_bot: bool = False


class Noted(Stored):
    delivery: str = ""  # the webhook delivery that caused it, if one did


class Changed(Noted):
    """Look again. The pull request had this head and target branch at the time `at`, by GitHub's clock."""

    kind: Literal["changed"] = "changed"
    head: str | None = None
    base_branch: str | None = None
    at: AwareDatetime | None = None


class IssueEdited(Noted):
    kind: Literal["issue-edited"] = "issue-edited"
    issue: str  # owner/name#12


class Commented(Noted):
    kind: Literal["commented"] = "commented"
    id: int
    by: Person
    body: str
    at: AwareDatetime
    thread: int | None = None  # the first comment of the review thread; None in the conversation


class Pressed(Noted):
    """A button on a check of the commit `head`. `rerun` is GitHub's own; the others are ours."""

    kind: Literal["pressed"] = "pressed"
    button: str
    by: Person
    head: str
    subjects: tuple[str, ...] = ()  # those that GitHub's event names, such as pull/12
    on_plan: bool = False  # the check is the plan review's


class CheckMoved(Noted):
    """Another app's check of this name has started or ended."""

    kind: Literal["check-moved"] = "check-moved"
    name: str


class Enqueued(Noted):
    kind: Literal["enqueued"] = "enqueued"
    branch: str
    base: str
    base_branch: str
    default_branch: str


class Dequeued(Noted):
    kind: Literal["dequeued"] = "dequeued"


class Started(Noted):
    kind: Literal["started"] = "started"
    run: str
    step: str = ""  # where given, the run had started before and has come this far


class Showing(Noted):
    """For a commit: what the task `subject` wants its check to show, as a View's JSON. None withdraws it."""

    kind: Literal["showing"] = "showing"
    subject: str
    view: str | None


Note = Changed | IssueEdited | Commented | Pressed | CheckMoved | Enqueued | Dequeued | Started | Showing

NOTE: TypeAdapter[Note] = TypeAdapter(Annotated[Note, Field(discriminator="kind")])
