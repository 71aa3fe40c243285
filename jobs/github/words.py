"""What the people in charge said on a pull request: the only words that can back a plan's choices."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from config.text import split_lines
from jobs.contracts.requirements import Document
from jobs.github.api.errors import ForbiddenError, NotFoundError
from jobs.github.api.models import Account
from jobs.github.api.repository import RepositoryClient
from jobs.github.commands import parse_command
from jobs.github.gather import MOST_ISSUES, issue_name
from jobs.specs.issue_references import IssueReference

_MOST_COMMENTS = 50


def words_of_writers(
    client: RepositoryClient, number: int, issues: Sequence[IssueReference], can_write: Callable[[str], bool]
) -> tuple[tuple[Document, ...], tuple[Document, ...]]:
    """The linked issues and the latest comments that they wrote, oldest first. No bot's, and no command."""

    @cache
    def counts(author: Account) -> bool:
        return not author.is_bot and can_write(author.login)

    said = [each for each in client.comments(number) if parse_command(each.body) is None and counts(each.author)]
    comments = (Document(f"comment {each.id}", _own_words(each.body)) for each in said[-_MOST_COMMENTS:])
    return tuple(_issues(client, issues[:MOST_ISSUES], counts)), tuple(comments)


def _issues(
    client: RepositoryClient, references: Sequence[IssueReference], counts: Callable[[Account], bool]
) -> Iterator[Document]:
    for reference in references:
        with suppress(NotFoundError, ForbiddenError):  # then it backs nothing
            issue = client.issue(reference.number, reference.repository)
            if not issue.is_pull and counts(issue.author):
                yield Document(issue_name(reference, client.full_name), issue.body)


def _own_words(comment: str) -> str:
    """To quote a plan is not to agree with it."""
    return "\n".join(line for line in split_lines(comment) if not line.lstrip().startswith(">"))
