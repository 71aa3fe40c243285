"""What a plan review is given."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from config.policy import Policy
from jobs.contracts.requirements import Document
from jobs.plan.document import Plan
from jobs.workspace.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class PlanRequest:
    plan: Plan
    scope: str  # names the repository, for the cache of the model's answers
    head: Snapshot  # the code that the plan is checked against
    trusted: Snapshot  # gives the standards and the repository's own checklists
    policy: Policy
    focus: str | None = None
    # Issues and comments by people with write permission. Never a bot's, or a `/review` command.
    user_words: tuple[Document, ...] = ()
    written_by_user: bool = False  # such a person wrote the plan, so its choices are theirs
    personal_standards: tuple[Document, ...] = ()


@dataclass(frozen=True)
class PlanReply:
    """A person's reply to the open question. With `pass`, the run goes on without an answer."""

    kind: Literal["answer", "override", "pass"]
    text: str
    by: str
    at: datetime
