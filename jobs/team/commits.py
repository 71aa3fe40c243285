"""The commits that belong to a task, and what they change."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from jobs.context.inputs import ReviewInputs
from jobs.languages.roles import role_of
from jobs.team.state_files import STATE_SUFFIX
from jobs.workspace.git import path_text
from jobs.workspace.repository import Commit, Repository
from jobs.workspace.snapshot import Snapshot

_TAG = re.compile(r"(?<![A-Za-z0-9])(?:(?:FEAT|DOC|STEP)(?:-[A-Za-z0-9_]{1,40}){0,12}|US)-\d{1,4}(?![A-Za-z0-9])")
_STATE_FILES = re.compile(rf"plans/.*(?:{re.escape(STATE_SUFFIX)}(?:\.tmp)?|progress\.txt)")
_RUST_TEST = r"#\[(.*::)?(rs)?test|assert(_eq|_ne)!"


@dataclass(frozen=True)
class TaskCommits:
    commits: tuple[Commit, ...] = ()
    paths: frozenset[str] = frozenset()
    has_tests: bool = False

    @property
    def has_code(self) -> bool:
        return any(role_of(path) in ("source", "script") for path in self.paths)


def is_team_state(path: str) -> bool:
    return _STATE_FILES.fullmatch(path) is not None


def code_id(snapshot: Snapshot, state_files: Collection[str] = ()) -> str:
    """The same for two commits that differ only in a team's state files, which may lie in an unusual place."""
    kept = (
        (path, entry) for path, entry in snapshot.entries.items() if not is_team_state(path) and path not in state_files
    )
    listing = "\0".join(f"{entry.mode} {entry.oid} {path}" for path, entry in kept)
    return hashlib.sha256(listing.encode(errors="backslashreplace")).hexdigest()[:16]


def stories_in(commits: Sequence[Commit]) -> dict[str, str]:
    """Each id that a subject is tagged with, and the rest of the first such subject."""
    titles: dict[str, str] = {}
    for commit in commits:
        for tag in _TAG.findall(commit.subject[:400]):
            titles.setdefault(tag, commit.subject.replace(tag, "").strip(" []():-—"))
    return titles


def names(subject: str, task_id: str) -> bool:
    return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(task_id)}(?![A-Za-z0-9]|-\d)", subject, re.I))


def commits_of(task_id: str, inputs: ReviewInputs) -> TaskCommits:
    """A merge counts only where nothing else names the task, since it may bring in anybody's work."""
    named = [commit for commit in inputs.commits if commit.parents and names(commit.subject, task_id)]
    commits = tuple([commit for commit in named if len(commit.parents) == 1] or named)
    repository = inputs.revisions.request.repository
    changes = [change for commit in commits for change in _changes(repository, commit)]
    paths = frozenset(path for _, path in changes if not is_team_state(path))
    has_tests = any(status != "D" and role_of(path) == "test" for status, path in changes)
    if not has_tests and any(path.endswith(".rs") for path in paths):  # Rust keeps its tests beside the code
        has_tests = any(_changes(repository, commit, f"-G{_RUST_TEST}") for commit in commits)
    return TaskCommits(commits, paths, has_tests)


def is_by_others(work: TaskCommits, inputs: ReviewInputs, path: str, line: int) -> bool:
    """Whether a commit of this change that is not the task's wrote the line last."""
    revisions = inputs.revisions
    if line > (revisions.head.text(path) or "").count("\n") + 1:
        return False
    asked = ("blame", "--porcelain", "--no-textconv", f"-L{line},{line}", revisions.head.commit, "--", path)
    author = revisions.request.repository.git(*asked, accept=(0, 128)).partition(b" ")[0].decode()
    return author in {commit.sha for commit in inputs.commits} - {commit.sha for commit in work.commits}


def _changes(repository: Repository, commit: Commit, *filters: str) -> list[tuple[str, str]]:
    options = ("-r", "-z", "--name-status", "--no-renames", "--no-textconv", *filters)
    fields = repository.git("diff-tree", *options, commit.parents[0], commit.sha).split(b"\0")[:-1]
    return [(status.decode(), path_text(path)) for status, path in zip(fields[::2], fields[1::2], strict=True)]
