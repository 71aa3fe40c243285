"""What a spec's task list or team state says is finished."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from jobs.formats.markdown import MAX_TEXT_LENGTH, Heading, Item, parse, walk
from jobs.specs.places import Place
from jobs.specs.spec import UnreadableSpecError
from jobs.specs.stories import key_of, keys_named
from jobs.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Task:
    keys: frozenset[str]  # the stories and criteria that it works on
    is_done: bool


def read_tasks(snapshot: Snapshot, place: Place) -> list[Task]:
    text = snapshot.text(place.progress_path) if place.progress_path else None
    if not text:
        return []
    if place.format == "hyperteam":
        return list(_team_tasks(text))
    if len(text) > MAX_TEXT_LENGTH:
        raise UnreadableSpecError(f"its task list has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")
    return list(_listed_tasks(text))


def finished_keys(tasks: list[Task]) -> set[str]:
    """Those with a task that is done and none that is open. A task on `2.1` is also one on requirement 2."""
    done = {key for task in tasks if task.is_done for key in _with_stories(task.keys)}
    return done - {key for task in tasks if not task.is_done for key in _with_stories(task.keys)}


def _with_stories(keys: frozenset[str]) -> set[str]:
    return {*keys, *(key.partition(".")[0] for key in keys)}


def _listed_tasks(text: str) -> Iterator[Task]:
    phase: list[str] = []
    for top in parse(text):
        if isinstance(top, Heading) and top.level <= 2:
            phase = list(keys_named(top.text))
        for item in walk([top]):
            # Kiro marks an optional task with a star after its box.
            if isinstance(item, Item) and item.checked is not None and not item.text.startswith("*"):
                details = [each.text for each in item.blocks if isinstance(each, Item) and each.checked is None]
                words = "\n".join((item.text, *details)).replace(":", "")
                yield Task(frozenset(list(keys_named(words)) or phase), item.checked)


def _team_tasks(text: str) -> Iterator[Task]:
    """A broken state file marks nothing done here; the gate reports it."""
    try:
        state = json.loads(text)
    except (ValueError, RecursionError):
        return
    tasks = state.get("tasks") if isinstance(state, dict) else None
    for task in tasks if isinstance(tasks, list) else ():
        if isinstance(task, dict) and str(task.get("type")).strip().upper() != "GATE":
            is_done = str(task.get("status")).strip().lower() in ("completed", "validated")
            yield Task(frozenset({key_of(str(task.get("id")))}), is_done)
