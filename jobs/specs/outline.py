"""A Markdown text cut into passages, each with the topic and the story that it stands under."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from jobs.formats.markdown import Block, Heading, Item, Paragraph, Span
from jobs.specs.labels import Topic, topic_of
from jobs.specs.stories import Story, story_in

_LABEL_LEVEL = 7  # below every heading
_LABELLED = re.compile(r"([^:\uff1a]{1,60})[:\uff1a] ?(.*)")
_SCENARIO = re.compile(r"(?:scenario|escenario|cenário|szenario|scénario|场景|シナリオ) ?[\d.]* ?[:\uff1a]", re.I)


@dataclass
class Passage:
    level: int = 0
    topic: Topic | None = None
    story: Story | None = None
    scenario: Heading | None = None  # the passage is one scenario, under this heading
    blocks: list[Block] = field(default_factory=list)


def passages(blocks: Sequence[Block]) -> list[Passage]:
    outline = _Outline(Passage())
    outline.read(blocks)
    return outline.passages


class _Outline:
    def __init__(self, root: Passage) -> None:
        self.passages = [root]
        self._open = [root]

    def read(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            match block:
                case Heading():
                    self._heading(block)
                case Paragraph():
                    for part in _split_at_labels(block):
                        self._paragraph(part)
                case Item() if self._open[-1].topic in (None, "aside"):
                    self._look_inside(block)
                case _:
                    self.passages[-1].blocks.append(block)

    def _enter(self, level: int, topic: Topic | None, story: Story | None = None) -> Passage:
        while self._open[-1].level >= level:
            self._open.pop()
        outer = self._open[-1]
        # Under "Acceptance criteria", `AC-1` is a criterion's own number, and no story.
        story = outer.story if outer.story and outer.topic == "criteria" else story or outer.story
        passage = Passage(level, topic or outer.topic, story)
        self._open.append(passage)
        self.passages.append(passage)
        return passage

    def _heading(self, heading: Heading) -> None:
        passage = self._enter(heading.level, topic_of(heading.text), story_in(heading.text))
        wants_scenarios = passage.topic == "criteria" or (passage.story and passage.story.has_scenarios)
        if _SCENARIO.match(heading.text) and wants_scenarios and passage.topic != "aside":
            passage.scenario = heading

    def _paragraph(self, paragraph: Paragraph) -> None:
        label, rest = _label_of(paragraph)
        current = self.passages[-1]
        if current.scenario:
            current.blocks.append(paragraph)
        elif topic := topic_of(label):
            self._labelled(topic, rest, paragraph.line)
        elif paragraph.bold_lead and current.topic != "criteria" and (story := story_in(paragraph.text)):
            self._enter(_LABEL_LEVEL, None, story)
        else:
            if current.level > _LABEL_LEVEL and _ends_list(current, paragraph):
                self._enter(_LABEL_LEVEL + 1, None)
            self.passages[-1].blocks.append(paragraph)

    def _labelled(self, topic: Topic, rest: str, line: int) -> None:
        if topic == "aside" and rest:
            return  # a remark between two items leaves their list open
        passage = self._enter(_LABEL_LEVEL + 1, topic)
        if rest:
            passage.blocks.append(Paragraph((Span(rest, line),), line))

    def _look_inside(self, item: Item) -> None:
        """An item may itself be a story or a label, with the criteria nested under it or following it."""
        topic = topic_of(_label_of(item.lead)[0])
        if topic and not item.blocks and not _label_of(item.lead)[1] and item.checked is None:
            self._enter(_LABEL_LEVEL + 1, topic)
            return
        current = self.passages[-1]
        current.blocks.append(item)
        if current.scenario or not (item.blocks or topic):
            return
        inner = _Outline(Passage(story=current.story or story_in(item.text)))
        inner.read([item.lead, *item.blocks] if item.checked is None else item.blocks)
        if found := [passage for passage in inner.passages if passage.topic]:
            self.passages += [*found, replace(current, blocks=[])]


def _label_of(paragraph: Paragraph) -> tuple[str, str]:
    """A label and what follows it on its line. Without a colon, the whole text may be the label."""
    found = _LABELLED.fullmatch(paragraph.text)
    return (found[1], found[2]) if found else (paragraph.text, "")


def _split_at_labels(paragraph: Paragraph) -> Iterator[Paragraph]:
    """A label often follows a line of text with no blank line between them."""
    spans: list[Span] = []
    for line in paragraph.lines:
        is_label = (line.bold_lead or ":" in line.text) and topic_of(_label_of(line)[0])
        if spans and (is_label or line.bold_lead.endswith(":")):
            yield Paragraph(tuple(spans), spans[0].line)
            spans = []
        spans += line.spans
    yield Paragraph(tuple(spans), spans[0].line)


def _ends_list(passage: Passage, paragraph: Paragraph) -> bool:
    """A label's list ends at the next paragraph, unless it was in groups with labels of their own from the start."""
    if not passage.blocks:
        return False
    first = passage.blocks[0]
    return not (isinstance(first, Paragraph) and _is_bare_label(first) and _is_bare_label(paragraph))


def _is_bare_label(paragraph: Paragraph) -> bool:
    return paragraph.text.endswith(":") or paragraph.text == paragraph.bold_lead
