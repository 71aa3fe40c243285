"""How a team names its files and tags its commits. Every review asks this, so it imports nothing else of the team's."""

import re
from collections.abc import Sequence

from jobs.workspace.git import Commit

STATE_SUFFIX = "team-state.json"
COVERAGE_SOURCE = "task review"  # of the criteria that we add to a task

_TAG = re.compile(r"(?<![A-Za-z0-9])(?:(?:FEAT|DOC|STEP)(?:-[A-Za-z0-9_]{1,40}){0,12}|US)-\d{1,4}(?![A-Za-z0-9])")
_STATE = re.compile(rf"plans/.+-{re.escape(STATE_SUFFIX)}")


def is_state_file(path: str) -> bool:
    return _STATE.fullmatch(path) is not None


def stories_in(commits: Sequence[Commit]) -> dict[str, str]:
    """Each id that a subject is tagged with, and the rest of the first such subject."""
    titles: dict[str, str] = {}
    for commit in commits:
        for tag in _TAG.findall(commit.subject[:400]):
            titles.setdefault(tag, commit.subject.replace(tag, "").strip(" []():-—"))
    return titles


def state_names(branch: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"plans/{name}-{STATE_SUFFIX}" for name in (branch, branch.replace("/", "-"))))


def log_name(state_name: str) -> str:
    stem = state_name.removesuffix(STATE_SUFFIX)
    return f"{stem}progress.txt" if stem != state_name else f"{state_name.removesuffix('.json')}-progress.txt"
