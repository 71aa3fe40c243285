"""The few fields that we read from GitHub, and what we send it.

Each reads straight from GitHub's JSON, in an API response or a webhook, and ignores fields that it does not know.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasPath, AwareDatetime, BeforeValidator, ConfigDict, Field

from jobs.contracts.base import Value

Text = Annotated[str, BeforeValidator(lambda text: text or "")]  # GitHub sends null for an empty text
CheckStatus = Literal["queued", "in_progress", "completed"]
# `neutral` and `skipped` satisfy a required check, so they cannot be sent.
Conclusion = Literal["success", "failure", "action_required", "cancelled"]
Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]


def _at(*path: str) -> Any:
    return Field(validation_alias=AliasPath(*path))


def _maybe_at(*path: str) -> Any:
    return Field(default=None, validation_alias=AliasPath(*path))


class Resource(Value):
    model_config = ConfigDict(validate_by_name=True)


class Account(Resource):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


# A deleted account comes as null.
Author = Annotated[Account, BeforeValidator(lambda user: user or {"login": "ghost"}), Field(validation_alias="user")]


class Pull(Resource):
    number: int
    state: Literal["open", "closed"]
    draft: bool = False
    title: str
    body: Text = ""
    author: Author
    head_sha: str = _at("head", "sha")
    head_ref: str = _at("head", "ref")
    head_repository: str | None = _maybe_at("head", "repo", "full_name")  # None once the fork is deleted
    base_sha: str = _at("base", "sha")  # lags behind the branch: ask git for the tip
    base_ref: str = _at("base", "ref")
    repository: str = _at("base", "repo", "full_name")
    repository_id: int = _at("base", "repo", "id")
    default_branch: str = _at("base", "repo", "default_branch")
    updated_at: AwareDatetime
    comments: int = 0  # listings leave the two counts out
    review_comments: int = 0

    @property
    def is_fork(self) -> bool:
        return self.head_repository != self.repository

    @property
    def is_open(self) -> bool:
        return self.state == "open"


class Issue(Resource):
    body: Text = ""
    author: Author
    is_pull: Annotated[bool, BeforeValidator(bool)] = Field(default=False, validation_alias="pull_request")


class CheckRun(Resource):
    id: int
    status: str
    conclusion: str | None = None
    external_id: Text = ""
    started_at: datetime | None = None
    app_id: int | None = _maybe_at("app", "id")
    app_slug: str | None = _maybe_at("app", "slug")
    annotations_count: int = Field(default=0, validation_alias=AliasPath("output", "annotations_count"))


class IssueComment(Resource):
    id: int
    body: Text = ""
    author: Author
    app_id: int | None = _maybe_at("performed_via_github_app", "id")


class ReviewComment(Resource):
    """GitHub does not say which App wrote one: compare the author with `AppIdentity.login`."""

    id: int
    body: Text = ""
    author: Author


class ReviewThread(Resource):
    id: str
    resolved: bool = _at("isResolved")
    first_comment_id: int | None = Field(
        default=None, validation_alias=AliasPath("comments", "nodes", 0, "fullDatabaseId")
    )


class AppIdentity(Resource):
    id: int
    slug: str
    name: str
    html_url: str
    permissions: dict[str, str]
    events: tuple[str, ...]

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"


class Installation(Resource):
    id: int


class Delivery(Resource):
    """One attempt. Attempts at the same event share a `guid`."""

    id: int
    guid: str
    event: str
    action: str | None = None
    delivered_at: datetime
    status_code: int
    redelivery: bool

    @property
    def acknowledged(self) -> bool:
        return 200 <= self.status_code < 300


class RateLimit(Value):
    remaining: int
    resets_at: float  # seconds since the epoch


class Annotation(Value):
    path: str
    start_line: int
    end_line: int
    annotation_level: Literal["notice", "warning", "failure"]
    message: str
    title: str | None = None


class Action(Value):
    label: str
    description: str
    identifier: str


class CheckOutput(Value):
    title: str
    summary: str
    text: str | None = None
    annotations: tuple[Annotation, ...] = ()  # 50 a request, added to those that the run has


class CheckRunUpdate(Value):
    """What to set on a check run. A field left None stays as it is, and a conclusion completes the run."""

    status: CheckStatus | None = None
    conclusion: Conclusion | None = None
    output: CheckOutput | None = None
    actions: tuple[Action, ...] | None = None
    external_id: str | None = None
    details_url: str | None = None


class InlineComment(Value):
    path: str
    body: str
    line: int
    start_line: int | None = None
