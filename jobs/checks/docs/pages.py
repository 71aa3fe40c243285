"""Which documents describe the project as it is, and so have to keep up with it."""

import re
from collections.abc import Iterator

from config.globs import matches
from config.policy import Policy
from jobs.contracts.requirements import Document
from jobs.formats.adr import number_of
from jobs.languages.roles import is_test_data, role_of
from jobs.workspace.snapshot import Snapshot

_PAGE = re.compile(
    r"(?:^|/)(?:readme|contributing)(?:[._-][\w-]+)?(?:\.(?:md|mdx|markdown|rst|adoc|txt))?$"
    r"|(?:^|/)(?:docs?|documentation)/.*\.(?:md|mdx|markdown|rst|adoc)$",
    re.I,
)
# What was, what is only planned, and what other projects do. Some words count only as a whole name.
_EXEMPT = re.compile(
    r"(?<![a-z])(?:change-?logs?|changes|history|news|release[_-]?notes?|whats-?new|migrat(?:e|ion|ing)|upgrad(?:e|ing)"
    r"|deprecat[a-z]+|breaking|adrs?|rfcs?|proposals?|roadmap|plans?|planning|prds?|post-?mortems?|retros?"
    r"|retrospectives?|archived?|blog|versioned|legacy|compatibility|comparisons?)(?![a-z])"
    r"|(?:^|/)(?:releases|[\w-]*decisions|specs?|designs?|research|reports|reviews|_?posts|v?\d+(?:\.[\dx]+)+)(?:/|\.md)"
    r"|(?<!\d)20\d\d-?[01]\d-?[0-3]\d",
    re.I,
)


def read_pages(head: Snapshot, policy: Policy) -> Iterator[Document]:
    for path in head.entries:
        if is_page(path) and not matches(path, (*policy.ignore, *policy.plan.paths)):
            text = head.text(path)
            if text and not _is_record(path, text):
                yield Document(path, text)


def is_page(path: str) -> bool:
    is_own = _PAGE.search(path) and role_of(path) == "docs" and not is_test_data(path)
    return bool(is_own) and not _EXEMPT.search(path)


def _is_record(path: str, text: str) -> bool:
    """A decision record in a folder of any name. Chapters are numbered too, but have no status."""
    return number_of(path) is not None and "status" in text[:1500].lower()
