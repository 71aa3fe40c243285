"""Which specs and stories a pull request names or marks done, and so must meet. Reads nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from config.text import fold
from jobs.formats.markdown import Heading, paragraphs, parse
from jobs.formats.sentences import sentences
from jobs.specs.base import SpecLocation
from jobs.specs.registry import locate_spec
from jobs.specs.spec import Spec, SpecEntry, SpecTask
from jobs.specs.stories import keys_named
from jobs.workspace.repository import Commit

_DEFERRED = re.compile(
    r"\b(?:out of scope|not (?:yet |included|in this|part of|covered|implemented)|follow[- ]?ups?|next steps|deferred"
    r"|future work|(?:later|future|separate|next) (?:pr|pull request)|(?:for|comes?) later|will follow)",
    re.I,
)
_PATH = re.compile(r"[\w./:@+%<>*{}-]+")


@dataclass(frozen=True)
class SpecMentions:
    """What a pull request says it works on."""

    text: str  # the title and the description, less what they put off until later
    subjects: str
    branch: str

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(keys_named(f"{self.text}\n{self.subjects}\n{self.branch.upper()}"))

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Paths of specs in the title and description, whether or not they exist. Links are left to `names`."""
        words = (word.rstrip(".:").removeprefix("./").lstrip("/@") for word in _PATH.findall(self.text))
        return tuple(
            dict.fromkeys(word for word in words if not re.search(r"[:<>*{}]|\.\.", word) and locate_spec(word))
        )

    @cached_property
    def _words(self) -> str:
        return f" {fold(self.text)} {fold(self.subjects)} "

    def names(self, location: SpecLocation) -> bool:
        """By its path or folder, by the branch, or by a name too particular to be chance, such as `004-export`."""
        words = f"{self.text}\n{self.subjects}"
        if _has_word(words, location.path) or (location.folder and _has_word(words, location.folder.rstrip("/"))):
            return True
        if not location.name:
            return False
        is_branch = fold(location.name) in (fold(self.branch), fold(self.branch.rpartition("/")[2]))
        return is_branch or ("-" in location.name and _has_word(words, location.name))

    def quotes(self, title: str) -> bool:
        """Whether a story that has a title and no id is named. One word alone could be chance."""
        words = fold(title)
        return f" {words if ' ' in words else 'requirement ' + words} " in self._words


def find_mentions(title: str, description: str, commits: Sequence[Commit], branch: str) -> SpecMentions:
    return SpecMentions(
        "\n".join((title, *_without_deferred(description))), "\n".join(commit.subject for commit in commits), branch
    )


def _without_deferred(description: str) -> Iterator[str]:
    is_deferred = False
    for block in parse(description):
        if isinstance(block, Heading):
            is_deferred = bool(_DEFERRED.search(block.text))
        for paragraph in () if is_deferred else paragraphs([block]):
            clauses = sentences(paragraph.text, at_semicolons=True)
            yield from (clause for clause in clauses if not _DEFERRED.search(clause))
            yield from (unquote(span.link) for span in paragraph.spans if span.link)


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


@dataclass(frozen=True)
class SpecVersion:
    """A spec and its task list, on one commit."""

    spec: Spec = field(default_factory=Spec)
    tasks: list[SpecTask] = field(default_factory=list)

    @property
    def done(self) -> set[str]:
        """The keys of finished stories, and the keys of single criteria."""
        entries = self.spec.entries
        open_stories = {entry.story_key for entry in entries if not entry.is_done}
        stories = {entry.story_key for entry in entries if entry.story_key and entry.story_key not in open_stories}
        return stories | {_criterion_key(entry) for entry in entries if entry.is_done} | _finished_keys(self.tasks)

    @property
    def is_finished(self) -> bool:
        if self.tasks:
            return all(task.is_done for task in self.tasks)
        in_stories = [entry for entry in self.spec.entries if entry.story_key] or self.spec.entries
        return bool(in_stories) and all(entry.is_done for entry in in_stories)


def applicable(old: SpecVersion, new: SpecVersion, mentions: SpecMentions | None, *, is_named_whole: bool) -> Spec:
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
        if keys & {entry.story_key, entry.own_key, _criterion_key(entry)} or (is_whole and not entry.story_key)
    )
    return Spec(tuple(chosen), (*new.spec.metrics, *old.spec.metrics) if is_whole else ())


def _named(entries: tuple[SpecEntry, ...], mentions: SpecMentions) -> set[str]:
    titled = {entry.story_key for entry in entries if entry.story_key and not entry.story_key[-1].isdigit()}
    return {*mentions.keys, *filter(mentions.quotes, titled)}


def _criterion_key(entry: SpecEntry) -> str:
    return f"{entry.story_key}/{entry.criterion.id}"


def _finished_keys(tasks: list[SpecTask]) -> set[str]:
    """Those with a task that is done and none that is open. A task on `2.1` is also one on requirement 2."""
    done = {key for task in tasks if task.is_done for key in _with_stories(task.keys)}
    return done - {key for task in tasks if not task.is_done for key in _with_stories(task.keys)}


def _with_stories(keys: frozenset[str]) -> set[str]:
    return {*keys, *(key.partition(".")[0] for key in keys)}
