"""The issues and comments of people with write permission: the only text that can justify a plan's choices."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from config.text import split_lines
from jobs.contracts.requirements import Document
from jobs.github.api.errors import ForbiddenError, NotFoundError
from jobs.github.api.models import Account
from jobs.github.api.repository import RepositoryClient
from jobs.github.comment_commands import parse_command
from jobs.github.fetch import MAX_ISSUES, issue_name
from jobs.specs.issue_references import IssueReference

_MAX_COMMENTS = 50


def read_writer_texts(
    client: RepositoryClient, number: int, issues: Sequence[IssueReference], can_write: Callable[[str], bool]
) -> tuple[tuple[Document, ...], tuple[Document, ...]]:
    """Their linked issues, and their latest comments, oldest first. Bots and commands are left out."""

    @cache
    def is_writer(author: Account) -> bool:
        return not author.is_bot and can_write(author.login)

    written = [
        comment
        for comment in client.comments(number)
        if parse_command(comment.body) is None and is_writer(comment.author)
    ]
    comments = (
        Document(f"comment {comment.id}", _without_quotes(comment.body)) for comment in written[-_MAX_COMMENTS:]
    )
    return tuple(_issues(client, issues[:MAX_ISSUES], is_writer)), tuple(comments)


def _issues(
    client: RepositoryClient, references: Sequence[IssueReference], is_writer: Callable[[Account], bool]
) -> Iterator[Document]:
    for reference in references:
        with suppress(NotFoundError, ForbiddenError):  # then it justifies nothing
            issue = client.issue(reference.number, reference.repository)
            if not issue.is_pull and is_writer(issue.author):
                yield Document(issue_name(reference, client.full_name), issue.body)


def _without_quotes(comment: str) -> str:
    """To quote a plan is not to agree with it."""
    return "\n".join(line for line in split_lines(comment) if not line.lstrip().startswith(">"))
