"""The criteria and metrics that a pull request is held to: its own, its issues', and its specs'."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from config.text import shorten
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Criterion, Document, StatedMetric
from jobs.formats.markdown import MAX_TEXT_LENGTH, paragraphs, parse
from jobs.languages.roles import role_of
from jobs.specs.labels import fold
from jobs.specs.mentions import Mentions, find_mentions
from jobs.specs.places import Place, place_of
from jobs.specs.progress import read_tasks
from jobs.specs.read import read_spec
from jobs.specs.scope import Version, applicable
from jobs.specs.spec import Spec, UnreadableSpecError
from jobs.workspace.change import Change
from jobs.workspace.repository import Commit
from jobs.workspace.snapshot import Snapshot

__all__ = ["MAX_TEXT_LENGTH", "Stated", "criteria_in", "find_criteria"]

MAX_CRITERIA = 200
MAX_CRITERION_LENGTH = 4_000
MAX_SPECS = 50

_TEMPLATE = re.compile(r"(?:\.github/|docs/)?(?:pull_request|issue)_template(?:/[^/]+)?\.(?:md|txt)", re.I)


@dataclass(frozen=True)
class Stated:
    criteria: tuple[Criterion, ...] = ()
    metrics: tuple[StatedMetric, ...] = ()
    notes: tuple[str, ...] = ()
    undecided: tuple[Undecided, ...] = ()


def criteria_in(document: Document) -> tuple[Criterion, ...]:
    """All that one text states, in any format. A broken `prd.json` states none; `find_criteria` says why."""
    try:
        return _distinct(entry.criterion for entry in read_spec(document).entries)
    except UnreadableSpecError:
        return ()


def find_criteria(
    change: Change, *, title: str, description: str, issues: Sequence[Document], commits: Sequence[Commit], branch: str
) -> Stated:
    parts = [_from_text(text, change.base) for text in (Document("description", description), *issues)]
    mentions = find_mentions(title, description if len(description) <= MAX_TEXT_LENGTH else "", commits, branch)
    parts += _from_specs(change, mentions)
    metrics = {fold(metric.text): metric for part in reversed(parts) for metric in reversed(part.metrics)}
    return _within_limits(
        Stated(
            _distinct(criterion for part in parts for criterion in part.criteria),
            tuple(reversed(metrics.values())),
            tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            tuple(each for part in parts for each in part.undecided),
        )
    )


def _from_text(document: Document, base: Snapshot) -> Stated:
    try:
        stated = _stated(_read(document))
    except UnreadableSpecError as error:
        return _unreadable(document.source, error)
    template = _template_lines(base) if stated.criteria else set()
    return Stated(tuple(each for each in stated.criteria if fold(each.text) not in template), stated.metrics)


def _template_lines(base: Snapshot) -> set[str]:
    templates = [parse(base.text(path) or "") for path in base.entries if _TEMPLATE.fullmatch(path)]
    return {fold(paragraph.text) for blocks in templates for paragraph in paragraphs(blocks)}


def _from_specs(change: Change, mentions: Mentions) -> Iterator[Stated]:
    renamed = {file.old_path for file in change.files if file.status == "renamed" and place_of(file.path)}
    paths = dict.fromkeys((*change.head.entries, *change.base.entries))
    places = [place for path in paths if path not in renamed and (place := place_of(path))]
    touched = set(change.touched_paths)
    named = {place for place in places if mentions.names(place)} | _named_by_story(change, places, mentions)
    wanted = [place for place in places if place in named or touched & {place.path, place.progress_path}]
    work = [path for path in touched if not any(place.holds(path) for place in wanted)]
    if len(wanted) > MAX_SPECS and work:
        reason = f"The pull request names or changes {len(wanted)} specs, and the limit is {MAX_SPECS}. Split it."
        yield Stated(undecided=(Undecided(code="too-many-criteria", reason=reason),))
        return
    for place in wanted:
        try:
            yield _from_spec(change, place, mentions, work, is_named=place in named)
        except UnreadableSpecError as error:
            yield _unreadable(place.path, error)
    yield from (_missing(path) for path in mentions.paths if not any(f"/{each}".endswith(f"/{path}") for each in paths))


def _named_by_story(change: Change, places: list[Place], mentions: Mentions) -> set[Place]:
    """A story's id names its PRD too, where only one has it. So does the branch that a `prd.json` states."""
    found = set()
    holders: dict[str, list[Place]] = {}
    for place in places:
        if place.path.lower().endswith(".json") or (mentions.keys and not place.folder):
            try:
                spec = _version(change.base, place).spec
            except UnreadableSpecError:
                continue  # nothing says that this one is meant
            if spec.branch and spec.branch == mentions.branch:
                found.add(place)
            for key in mentions.keys.intersection(entry.story_key for entry in spec.entries):
                holders.setdefault(key, []).append(place)
    for holding in holders.values():
        # Ralph's prd.json is made from a Markdown PRD, and both then hold the story.
        in_markdown = [place for place in holding if place.name]
        found.update(holding if len(in_markdown) <= 1 and len(holding) <= 2 else ())
    return found


def _from_spec(change: Change, place: Place, mentions: Mentions, work: list[str], *, is_named: bool) -> Stated:
    file = change.by_path.get(place.path)
    old_place = place_of(file.old_path or "") if file else place
    new = _version(change.head, place)
    if old_place is None:
        if any(role_of(path) != "docs" for path in work):
            return _stated(new.spec) if new.spec.entries else _note(f"{place.path} states no criteria.")
        return _note(f"{place.path} comes with no code, so the change is not held to its criteria.")
    try:
        old = _version(change.base, old_place)
    except UnreadableSpecError:
        if not file:
            raise
        old = Version()  # the change that mends a spec must be able to pass
    stories = [entry.criterion.story for entry in (*new.spec.entries, *old.spec.entries) if entry.criterion.story]
    # An OpenSpec change is one piece of work, and so is a spec with no stories.
    is_one_piece = not stories or (place.format == "openspec" and all(task.is_done for task in new.tasks))
    spec = applicable(old, new, mentions if work else None, is_named_whole=is_named and is_one_piece and bool(work))
    if spec.entries or not stories:
        return _stated(spec)
    return _note(f"No story of {place.path} applies. Name one, such as `{stories[0]}`, or mark it done.")


def _version(snapshot: Snapshot, place: Place) -> Version:
    if place.path not in snapshot:
        return Version()
    text = snapshot.text(snapshot.follow(place.path) or place.path)
    if text is None:
        raise UnreadableSpecError("it is not a text file, or is too large")
    return Version(_read(Document(place.path, text)), read_tasks(snapshot, place))


def _read(document: Document) -> Spec:
    if len(document.text) > MAX_TEXT_LENGTH:
        raise UnreadableSpecError(f"it has {len(document.text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")
    return read_spec(document)


def _missing(path: str) -> Stated:
    if path.startswith("plans/"):  # hyperteam keeps this folder out of git
        return _note(f"{path} is named but not committed, so its criteria were not read.")
    reason = f"The pull request names {path}, which is not in the repository. Commit it, or correct the path."
    return Stated(undecided=(Undecided(code="unreadable-spec", reason=reason),))


def _unreadable(source: str, error: UnreadableSpecError) -> Stated:
    reason = f"The criteria in {source} could not be read: {error}."
    return Stated(undecided=(Undecided(code="unreadable-spec", reason=reason),))


def _within_limits(stated: Stated) -> Stated:
    """Past a limit nothing is judged: a verdict on the first so many would look like one on all."""
    duties = [each.text for each in stated.criteria] + [each.text for each in stated.metrics]
    longest = max(duties, key=len, default="")
    if len(duties) > MAX_CRITERIA:
        reason = f"The change is held to {len(duties):,} criteria and metrics, and the limit is {MAX_CRITERIA}."
    elif len(longest) > MAX_CRITERION_LENGTH:
        reason = f'"{shorten(longest, 60)}" has {len(longest):,} characters, and the limit is {MAX_CRITERION_LENGTH:,}.'
    else:
        return stated
    refusal = Undecided(code="too-many-criteria", reason=f"{reason} Split it.")
    return Stated(notes=stated.notes, undecided=(*stated.undecided, refusal))


def _stated(spec: Spec) -> Stated:
    return Stated(tuple(entry.criterion for entry in spec.entries), spec.metrics)


def _note(text: str) -> Stated:
    return Stated(notes=(text,))


def _distinct(criteria: Iterable[Criterion]) -> tuple[Criterion, ...]:
    first: dict[str, Criterion] = {}
    for criterion in criteria:
        first.setdefault(" ".join(criterion.text.casefold().split()), criterion)
    return tuple(first.values())
