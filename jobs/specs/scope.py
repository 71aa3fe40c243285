"""Which part of a spec a pull request is held to. Decides only; reads nothing."""

from dataclasses import dataclass, field

from jobs.specs.mentions import Mentions
from jobs.specs.progress import Task, finished_keys
from jobs.specs.spec import Entry, Spec


@dataclass(frozen=True)
class Version:
    """A spec and its task list, on one commit."""

    spec: Spec = field(default_factory=Spec)
    tasks: list[Task] = field(default_factory=list)

    @property
    def done(self) -> set[str]:
        """The keys of finished stories, and the marks of single criteria."""
        entries = self.spec.entries
        open_stories = {entry.story_key for entry in entries if not entry.is_done}
        stories = {entry.story_key for entry in entries if entry.story_key and entry.story_key not in open_stories}
        return stories | {_mark(entry) for entry in entries if entry.is_done} | finished_keys(self.tasks)

    @property
    def is_finished(self) -> bool:
        if self.tasks:
            return all(task.is_done for task in self.tasks)
        in_stories = [entry for entry in self.spec.entries if entry.story_key] or self.spec.entries
        return bool(in_stories) and all(entry.is_done for entry in in_stories)


def applicable(old: Version, new: Version, mentions: Mentions | None, *, is_named_whole: bool) -> Spec:
    """Of a spec that the base holds: the stories named or newly marked done, as both commits word them.

    What belongs to no story, and the metrics, speak of the whole feature. They apply once all of it does.
    """
    entries = (*new.spec.entries, *old.spec.entries)
    keys = (new.done - old.done) | (_named(entries, mentions) if mentions else set())
    stories = {entry.story_key for entry in entries if entry.story_key}
    finishes = new.is_finished and not old.is_finished
    tasks_tell_stories = any(task.keys for task in new.tasks)
    if is_named_whole or (finishes and new.tasks and not tasks_tell_stories):
        keys |= stories
    is_whole = is_named_whole or finishes or (bool(stories) and stories <= keys)
    chosen = (
        entry
        for entry in entries
        if keys & {entry.story_key, entry.own_key, _mark(entry)} or (is_whole and not entry.story_key)
    )
    return Spec(tuple(chosen), (*new.spec.metrics, *old.spec.metrics) if is_whole else ())


def _named(entries: tuple[Entry, ...], mentions: Mentions) -> set[str]:
    titled = {entry.story_key for entry in entries if entry.story_key and not entry.story_key[-1].isdigit()}
    return {*mentions.keys, *filter(mentions.quotes, titled)}


def _mark(entry: Entry) -> str:
    return f"{entry.story_key}/{entry.criterion.id}"
