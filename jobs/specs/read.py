"""One text to its criteria and metrics: Markdown in any of the formats, or Ralph's `prd.json`."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from jobs.contracts.requirements import Criterion, Document, StatedMetric
from jobs.formats.markdown import Fence, Item, Paragraph, Table, parse
from jobs.specs import wording
from jobs.specs.labels import is_boilerplate
from jobs.specs.outline import Passage, passages
from jobs.specs.spec import Entry, Spec, UnreadableSpecError
from jobs.specs.stories import key_of, leading_id
from jobs.specs.wording import Statement

_FILE = re.compile(r"\.(?:md|markdown|json)$", re.I)
_SPEC_KIT_TITLE = re.compile(r"^# Feature Specification\b", re.I | re.M)
_DONE_LINE = re.compile(r"status ?: ?\W{0,3}(?:done|completed?|implemented)\b", re.I)
_POINTER = re.compile(r"(?:see|as in|same as|closes|fixes|resolves)\b", re.I)
_NUMBERED_LINE = re.compile(r"AC[ -]?\d|[•☐✅]|\[[ xX]\]")


def read_spec(document: Document) -> Spec:
    if document.source.lower().endswith(".json"):
        return _read_ralph(document)
    is_file = bool(_FILE.search(document.source))
    is_spec_kit = f"/{document.source.lower()}".endswith("/spec.md") or bool(_SPEC_KIT_TITLE.search(document.text))
    found = passages(parse(document.text))
    done = {passage.story.id for passage in found if passage.story and _says_done(passage)}
    entries, metrics = [], []
    for passage in found:
        for statement, is_metric in _stated(passage, is_file=is_file, is_spec_kit=is_spec_kit):
            source = f"{document.source}:{statement.line}" if is_file else document.source
            story = passage.story.id if passage.story else None
            if is_metric:
                metrics.append(StatedMetric(statement.text, source))
            else:
                entries.append(_entry(statement, source, story, is_done=statement.is_ticked or story in done))
    return Spec(tuple(entries), tuple(metrics))


def _stated(passage: Passage, *, is_file: bool, is_spec_kit: bool) -> Iterator[tuple[Statement, bool]]:
    """Each statement that counts, and whether it is a metric."""
    if passage.scenario:
        yield Statement(wording.joined(passage.scenario.text, passage.blocks), passage.scenario.line), False
    elif passage.topic != "aside" and (passage.topic or is_spec_kit):
        # An issue's "Success criteria" say when it is done; a spec's say what the release should bring.
        are_metrics = passage.topic == "metrics" or (passage.topic == "success-criteria" and (is_file or is_spec_kit))
        for statement in _statements(passage):
            words = statement.text.lower()
            is_metric = are_metrics or (is_spec_kit and words.startswith("sc-"))
            counts = passage.topic or is_metric or words.startswith(("fr-", "nfr-", "given "))
            if counts and not is_boilerplate(statement.text):
                yield statement, is_metric


def _statements(passage: Passage) -> list[Statement]:
    listed: list[Statement] = []
    prose: list[Statement] = []
    for block in passage.blocks:
        match block:
            case Item():
                listed += wording.of_item(block)
            case Table():
                listed += wording.of_table(block)
            case Fence():
                listed += wording.of_gherkin(block)
            case Paragraph() if _is_list_by_hand(block):
                listed += _by_line(block)
            case Paragraph() if _could_be_criterion(block):
                prose.append(Statement(block.text, block.line))
    return _with_steps_joined(listed) or prose


def _is_list_by_hand(paragraph: Paragraph) -> bool:
    text = paragraph.text
    return bool(_NUMBERED_LINE.match(text) or leading_id(text) or text.lower().startswith("given "))


def _by_line(paragraph: Paragraph) -> list[Statement]:
    lines = paragraph.lines
    starts = [at for at, line in enumerate(lines) if not at or _is_list_by_hand(line)]
    spans = pairwise([*starts, len(lines)])
    return [Statement(" ".join(each.text for each in lines[start:end]), lines[start].line) for start, end in spans]


def _could_be_criterion(paragraph: Paragraph) -> bool:
    """Prose counts only where a passage has no list, and not if it merely leads on to something else."""
    text = paragraph.text
    return not (
        text.endswith(":") or text == paragraph.bold_lead or _POINTER.match(text) or wording.is_struck(paragraph)
    )


def _with_steps_joined(statements: list[Statement]) -> list[Statement]:
    whole: list[Statement] = []
    for statement in statements:
        if whole and wording.continues(whole[-1].text, statement.text):
            whole[-1] = replace(whole[-1], text=f"{whole[-1].text} {statement.text}")
        else:
            whole.append(statement)
    return whole


def _says_done(passage: Passage) -> bool:
    lines = (block.text for block in passage.blocks if isinstance(block, Paragraph | Item))
    return bool(passage.story and passage.story.is_done) or any(map(_DONE_LINE.match, lines))


def _entry(statement: Statement, source: str, story: str | None, *, is_done: bool) -> Entry:
    story_key = key_of(story) if story else None
    own_id = leading_id(statement.text)
    numbered = f"{story_key}.{statement.number}" if story_key and statement.number else None
    return Entry(
        Criterion(statement.text, source, story=story), story_key, key_of(own_id) if own_id else numbered, is_done
    )


def _read_ralph(document: Document) -> Spec:
    try:
        prd = json.loads(document.text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise UnreadableSpecError(f"it is not valid JSON ({error})") from error
    if not isinstance(prd, dict):
        return Spec()
    stories = _member(prd, "userStories", [])
    if not isinstance(stories, list):
        raise UnreadableSpecError("`userStories` is not a list")
    entries = (entry for at, story in enumerate(stories) for entry in _ralph_story(story, at, document.source))
    branch = _member(prd, "branchName")
    return Spec(tuple(entries), branch=branch if isinstance(branch, str) else None)


def _ralph_story(story: object, index: int, source: str) -> Iterator[Entry]:
    if not isinstance(story, dict):
        raise UnreadableSpecError(f"`userStories[{index}]` is not an object")
    stated = _member(story, "acceptanceCriteria") or []
    texts = [stated] if isinstance(stated, str) else stated
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise UnreadableSpecError(f"`userStories[{index}].acceptanceCriteria` is not a list of strings")
    name = str(_member(story, "id") or index + 1)
    name = f"US-{name}" if name.isdigit() else name
    for text in filter(str.strip, texts):
        yield _entry(Statement(" ".join(text.split()), 0), source, name, is_done=_member(story, "passes") is True)


def _member(members: dict[str, object], name: str, default: object = None) -> object:
    """Also under a key such as `acceptance_criteria`, which would otherwise read as a story with none."""
    return next((value for key, value in members.items() if key.replace("_", "").lower() == name.lower()), default)
