"""Which task and note each of GitHub's events means. Pure, and blind to every field that it does not need."""

from collections.abc import Collection
from typing import Annotated

from pydantic import AliasPath, AwareDatetime, Field

from jobs.contracts.base import Value
from jobs.github.api.models import Account, Author, Text
from jobs.github.markers import PREFIX
from jobs.github.views import PLAN_CHECK, check_name
from jobs.queue.notes import Changed, CheckMoved, Commented, Dequeued, Enqueued, IssueEdited, Note, Person, Pressed
from jobs.queue.tasks import Kind, Repo, Task

Entries = list[tuple[Task, Note]]
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
Id = Annotated[int, Field(gt=0, lt=2**63)]

_BUTTONS = ("rerun", "review", "cancel")
_OWN_CHECKS = (check_name("enforce"), check_name("observe"), PLAN_CHECK)


class Named(Value):
    id: Id
    full_name: str = Field(pattern=r"^[\w.-]{1,100}/[\w.-]{1,100}$")


class Event(Value):
    installation: Id = Field(validation_alias=AliasPath("installation", "id"))

    def task_in(self, repository: Named, kind: Kind, ref: str | int = "") -> Task:
        repo = Repo(installation=self.installation, id=repository.id, name=repository.full_name)
        return Task(kind=kind, repo=repo, ref=str(ref))

    def entries(self) -> Entries:
        raise NotImplementedError


class RepositoryEvent(Event):
    repository: Named

    def task(self, kind: Kind, ref: str | int) -> Task:
        return self.task_in(self.repository, kind, ref)


class PullEvent(RepositoryEvent):
    number: Id = Field(validation_alias=AliasPath("pull_request", "number"))
    head: Sha | None = Field(None, validation_alias=AliasPath("pull_request", "head", "sha"))
    base_branch: str | None = Field(None, validation_alias=AliasPath("pull_request", "base", "ref"))
    at: AwareDatetime | None = Field(None, validation_alias=AliasPath("pull_request", "updated_at"))

    def entries(self) -> Entries:
        return [(self.task("pull", self.number), Changed(head=self.head, base_branch=self.base_branch, at=self.at))]


class IssueEvent(RepositoryEvent):
    action: str
    number: Id = Field(validation_alias=AliasPath("issue", "number"))
    changes: dict[str, object] | None = None

    def entries(self) -> Entries:
        if self.action == "edited" and "body" not in (self.changes or {}):
            return []
        return [(self.task("issue", self.number), IssueEdited(issue=f"{self.repository.full_name}#{self.number}"))]


class Comment(Value):
    id: Id
    author: Author
    body: Text
    created_at: AwareDatetime
    in_reply_to_id: Id | None = None

    def entries(self, pull: Task, thread: int | None) -> Entries:
        """Our own comments start with a marker. Whoever forges one only mutes their own comment."""
        if "/review" not in self.body.lower() or self.body.startswith(PREFIX):
            return []
        by = _person(self.author)
        return [(pull, Commented(id=self.id, by=by, body=self.body[:65_536], at=self.created_at, thread=thread))]


class IssueCommentEvent(RepositoryEvent):
    number: Id = Field(validation_alias=AliasPath("issue", "number"))
    pull: object = Field(None, validation_alias=AliasPath("issue", "pull_request"))
    comment: Comment

    def entries(self) -> Entries:
        return [] if self.pull is None else self.comment.entries(self.task("pull", self.number), None)


class ReviewCommentEvent(RepositoryEvent):
    number: Id = Field(validation_alias=AliasPath("pull_request", "number"))
    comment: Comment

    def entries(self) -> Entries:
        return self.comment.entries(self.task("pull", self.number), self.comment.in_reply_to_id or self.comment.id)


class CheckRunEvent(RepositoryEvent):
    action: str
    name: Text = Field("", validation_alias=AliasPath("check_run", "name"))
    sender: Account
    head: Sha = Field(validation_alias=AliasPath("check_run", "head_sha"))
    external_id: Text = Field("", validation_alias=AliasPath("check_run", "external_id"))
    button: str = Field("rerun", validation_alias=AliasPath("requested_action", "identifier"))

    def entries(self) -> Entries:
        if self.action in ("created", "completed"):
            return [] if self.name in _OWN_CHECKS else [(self.task("check", self.head), CheckMoved(name=self.name))]
        kind, ref, *_ = (*self.external_id.split("/"), "")
        subjects = (f"pull/{ref}",) if kind in ("pull", "plan") and ref.isascii() and ref.isdigit() else ()
        by = _person(self.sender)
        note = Pressed(button=self.button, by=by, head=self.head, subjects=subjects, on_plan=kind == "plan")
        return [(self.task("commit", self.head), note)] if self.button in _BUTTONS else []


class Numbered(Value):
    number: Id


class CheckSuiteEvent(RepositoryEvent):
    sender: Account
    head: Sha = Field(validation_alias=AliasPath("check_suite", "head_sha"))
    pulls: tuple[Numbered, ...] = Field((), validation_alias=AliasPath("check_suite", "pull_requests"))

    def entries(self) -> Entries:
        subjects = tuple(f"pull/{pull.number}" for pull in self.pulls)
        note = Pressed(button="rerun", by=_person(self.sender), head=self.head, subjects=subjects)
        return [(self.task("commit", self.head), note)]


class MergeGroupEvent(RepositoryEvent):
    action: str
    head: Sha = Field(validation_alias=AliasPath("merge_group", "head_sha"))
    base: Sha = Field(validation_alias=AliasPath("merge_group", "base_sha"))
    head_ref: str = Field(validation_alias=AliasPath("merge_group", "head_ref"), pattern="^refs/")
    base_ref: str = Field(validation_alias=AliasPath("merge_group", "base_ref"))
    default_branch: str = Field(validation_alias=AliasPath("repository", "default_branch"))

    def entries(self) -> Entries:
        base_branch = self.base_ref.removeprefix("refs/heads/")
        note = Enqueued(
            branch=self.head_ref, base=self.base, base_branch=base_branch, default_branch=self.default_branch
        )
        return [(self.task("group", self.head), Dequeued() if self.action == "destroyed" else note)]


class RemovalEvent(Event):
    repositories: tuple[Named, ...] = ()
    repositories_removed: tuple[Named, ...] = ()

    def entries(self) -> Entries:
        return [(self.task_in(each, "forget"), Changed()) for each in (*self.repositories, *self.repositories_removed)]


_PULL_ACTIONS = ("opened", "synchronize", "reopened", "edited", "closed", "ready_for_review", "converted_to_draft")

EVENTS: dict[str, tuple[type[Event], Collection[str]]] = {
    "pull_request": (PullEvent, _PULL_ACTIONS),
    "issues": (IssueEvent, ("edited", "deleted", "transferred")),
    "issue_comment": (IssueCommentEvent, ("created",)),
    "pull_request_review_comment": (ReviewCommentEvent, ("created",)),
    "check_run": (CheckRunEvent, ("rerequested", "requested_action", "created", "completed")),
    "check_suite": (CheckSuiteEvent, ("rerequested",)),
    "merge_group": (MergeGroupEvent, ("checks_requested", "destroyed")),
    "installation": (RemovalEvent, ("deleted",)),
    "installation_repositories": (RemovalEvent, ("removed",)),
}


def entries_for(event: str, payload: dict[str, object], delivery: str) -> Entries:
    """Empty for an event that means nothing to us. Raises ValidationError for one that lacks what we need."""
    model, actions = EVENTS.get(event, (Event, ()))
    if payload.get("action") not in actions:
        return []
    entries = model.model_validate(payload).entries()
    return [(task, note.model_copy(update={"delivery": delivery})) for task, note in entries]


def _person(account: Account) -> Person:
    return Person(login=account.login, is_bot=account.is_bot)
