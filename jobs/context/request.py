"""Everything that a review is asked about, whether it came from a terminal or a pull request."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from jobs.contracts.findings import Decision, Undecided
from jobs.contracts.requirements import Criterion, Document
from jobs.workspace.origin import Origin
from jobs.workspace.repository import Repository


@dataclass(frozen=True)
class Decisions:
    """What maintainers decided. The caller has checked who they are, and that it still applies to this code."""

    waivers: Mapping[str, Decision] = field(default_factory=dict)  # by finding id
    confirmations: Mapping[str, Decision] = field(default_factory=dict)  # by criterion id
    override: Decision | None = None


@dataclass(frozen=True)
class ReviewRequest:
    repository: Repository
    scope: str  # names the repository for caches, which are never shared between scopes
    base: str  # the tip of the target branch; the change is taken from its merge base with `head`
    head: str
    policy_commit: str  # the only commit whose policy and instructions are obeyed
    branch: str = ""
    title: str = ""
    description: str = ""
    issues: tuple[Document, ...] = ()  # those that the description closes
    spec: Document | None = None
    report: Document | None = None
    earlier_criteria: tuple[Criterion, ...] = ()  # those that earlier reviews of this pull request saw
    gaps: tuple[Undecided, ...] = ()  # what the caller could not get, such as an issue that it may not read
    held: Undecided | None = None  # if set, no code runs and no model is asked, for this reason
    decisions: Decisions = field(default_factory=Decisions)
    origin: Origin | None = None  # where submodules and LFS files come from, if the policy asks for them
