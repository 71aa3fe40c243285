"""hyperteam: `plans/<branch>-prd.md` or `-spec.md`, with progress in the team state beside it."""

import re

from jobs.formats.data import parse_table
from jobs.specs.base import SpecFormat
from jobs.specs.spec import SpecTask, key_of


class Hyperteam(SpecFormat):
    path_pattern = r"plans/(?P<name>.+)-(?:prd|spec)\.md"
    state_suffixes = ("progress.txt", "team-state.json")
    untracked_folder = "plans"

    def progress_path(self, match: re.Match[str]) -> str:
        return f"{match.string[: match.end('name')]}-team-state.json"

    def read_tasks(self, text: str) -> list[SpecTask]:
        """A broken state file marks nothing done here; the gate reports it."""
        tasks = parse_table(text, "json").get("tasks")
        return [
            SpecTask(frozenset({key_of(str(task.get("id")))}), _word(task.get("status")) in ("completed", "validated"))
            for task in (tasks if isinstance(tasks, list) else ())
            if isinstance(task, dict) and _word(task.get("type")) != "gate"
        ]


def _word(value: object) -> str:
    return str(value).strip().lower()
