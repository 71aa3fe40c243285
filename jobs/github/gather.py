"""Fetches what a review needs of a pull request or a merge group: its commits, and the issues that it closes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from config.settings.github import GitHubSettings
from jobs.context.request import ReviewRequest
from jobs.contracts.base import Value
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.github.api.errors import ForbiddenError, NotFoundError
from jobs.github.api.models import Issue, Pull
from jobs.specs.issue_references import IssueReference, closed_issues
from jobs.workspace.git import GitError
from jobs.workspace.host import Host
from jobs.workspace.mirror import Mirror, open_mirror

if TYPE_CHECKING:  # the records here are read by the web process too, which must not load githubkit
    from jobs.github.api.app import AppClient
    from jobs.github.api.repository import RepositoryClient

MOST_ISSUES = 20

TokenFor = Callable[[str], str | None]  # given `owner/name`, for its submodule or LFS files


class Target(Value):
    """What is to be reviewed."""

    head: str
    head_ref: str  # on the base repository, where a fork's commits are too
    base_branch: str
    default_branch: str
    base: str | None = None  # a fixed commit, in place of the tip of `base_branch`
    branch: str = ""
    title: str = ""
    description: str = ""

    @classmethod
    def of(cls, pull: Pull) -> "Target":
        return cls(
            head=pull.head_sha,
            head_ref=f"refs/pull/{pull.number}/head",
            base_branch=pull.base_ref,
            default_branch=pull.default_branch,
            base=None if pull.is_open else pull.base_sha,  # the tip may hold the change by now
            branch=pull.head_ref,
            title=pull.title,
            description=pull.body,
        )


def scope_of(settings: GitHubSettings, repository_id: int) -> str:
    """By id, since a name can pass to another repository."""
    return f"{settings.github_url}/{repository_id}"


def linked_issues(target: Target, settings: GitHubSettings, repository: str) -> list[IssueReference]:
    return closed_issues(target.description, repository=repository, host_url=settings.github_url)


def tokens_within(app: "AppClient", installation: int, repository: str) -> TokenFor:
    """The App may serve other accounts too, and those are none of this repository's business."""

    def token_for(name: str) -> str | None:
        with suppress(NotFoundError):  # not installed there, so it is read as anyone may
            if name.lower().partition("/")[0] == repository.lower().partition("/")[0]:
                return app.repository(installation, name).git_token()
        return None

    return token_for


def issue_name(reference: IssueReference, home: str) -> str:
    return f"issue {'' if reference.repository == home else reference.repository}#{reference.number}"


@contextmanager
def gather(
    target: Target,
    client: "RepositoryClient",
    settings: GitHubSettings,
    data_dir: Path,
    repository_id: int,
    token_for: TokenFor,
) -> Iterator[ReviewRequest]:
    scope = scope_of(settings, repository_id)
    issues, gaps = _read_issues(linked_issues(target, settings, client.full_name), client.full_name, client.issue)
    with open_mirror(data_dir, scope) as mirror:
        base, policy_commit = _fetch(mirror, client, target)
        yield ReviewRequest(
            repository=mirror.repository,
            scope=scope,
            base=base,
            head=target.head,
            policy_commit=policy_commit,
            branch=target.branch,
            title=target.title,
            description=target.description,
            issues=issues,
            undecided=gaps,
            origin=Host(settings.github_url, client.full_name, token_for, data_dir, scope),
        )


def _fetch(mirror: Mirror, client: "RepositoryClient", target: Target) -> tuple[str, str]:
    refs = (target.head_ref, target.base or f"refs/heads/{target.base_branch}", f"refs/heads/{target.default_branch}")
    head, base, policy_commit = mirror.fetch(client.clone_url, refs, client.git_config())
    if head != target.head and mirror.repository.resolve(target.head) != target.head:
        raise GitError(f"{target.head_ref} is at {head[:12]}, and not at {target.head[:12]}")
    return base, policy_commit


def _read_issues(
    references: list[IssueReference], home: str, read: Callable[[int, str], Issue]
) -> tuple[tuple[Document, ...], tuple[Undecided, ...]]:
    documents, gaps = [], []
    for reference in references[:MOST_ISSUES]:
        name = issue_name(reference, home)
        try:
            issue = read(reference.number, reference.repository)
        except (NotFoundError, ForbiddenError):
            cure = "Copy them into the description, and mention the issue without a closing keyword."
            gaps.append(Undecided(code="unreadable-issue", reason=f"Cannot read {name} and its criteria. {cure}"))
        else:
            if not issue.is_pull:
                documents.append(Document(name, issue.body))
    if len(references) > MOST_ISSUES:
        reason = f"The description closes {len(references):,} issues, and the limit is {MOST_ISSUES}."
        gaps.append(Undecided(code="too-many-issues", reason=reason))
    return tuple(documents), tuple(gaps)
