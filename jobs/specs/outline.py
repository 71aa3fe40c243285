"""Cuts a Markdown text into parts, each with the topic and the story that its headings and labels give it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from config.text import fold
from jobs.formats.markdown import Block, Heading, Item, Paragraph, Span
from jobs.specs.spec import StoryHeading, story_in

Topic = Literal["criteria", "success-criteria", "metrics", "aside"]


def _phrases(listing: str) -> frozenset[str]:
    return frozenset(fold(phrase) for phrase in listing.split(","))


_TOPICS: dict[Topic, frozenset[str]] = {
    "criteria": _phrases("""
        acceptance criteria, acceptance criterion, acceptance criterias, acceptance scenarios, acceptance tests,
        acceptance requirements, acceptance conditions, acceptance checks, acceptance checklist, acceptance,
        definition of done, done when, done criteria, completion criteria, exit criteria, ac, acs, dod,
        akzeptanzkriterien, abnahmekriterien, critères d'acceptation, critères d'acceptance, définition de terminé,
        criterios de aceptación, definición de hecho, definición de terminado, critérios de aceitação,
        critérios de aceite, definição de pronto, criteri di accettazione, acceptatiecriteria, kryteria akceptacji,
        acceptanskriterier, akseptansekriterier, acceptkriterier, akceptační kritéria, kabul kriterleri,
        kriteria penerimaan, tiêu chí chấp nhận, критерии приёмки, критерии готовности, критерії прийняття,
        критерії приймання, 受け入れ基準, 受け入れ条件, 受入基準, 受入条件, 受け入れシナリオ, 完了条件, 完了の定義,
        验收标准, 验收条件, 验收场景, 完成标准, 驗收標準, 驗收條件, 驗收情境, 인수 조건, 인수 기준,
        수용 기준, 승인 기준, 수락 기준, 완료 조건, معايير القبول"""),
    "success-criteria": _phrases(
        "success criteria, 成功基準, 成功标准, 成功標準, criterios de éxito, erfolgskriterien"
    ),
    "metrics": _phrases("""
        success metrics, success metric, measurable outcomes, metrics of success, erfolgsmetriken, métricas de éxito,
        métricas de sucesso, indicateurs de succès, métriques de succès, metriche di successo, метрики успеха,
        成功指標, 成功指标, 성공 지표"""),
    "aside": _phrases("""
        note, notes, technical notes, implementation notes, out of scope, not in scope, non goals, future work,
        follow up, follow ups, next steps, nice to have, optional, stretch goals, open questions, references, related,
        dependencies, checklist, test plan, how to test, screenshots, additional context, context, background,
        removed requirements, review acceptance checklist"""),
}
_NUMBERING = re.compile(r"^(?:\d+ )+")
_QUALIFIER = re.compile(r"[(:/\[\uff08\uff1a\u2013\u2014]| - | for ", re.I)
_ADJECTIVE = re.compile(r"^(?:(?:non )?functional|technical|overall|general|global|additional|\w{1,12}(?: ?\d+)+) ")
_MAX_LABEL_LENGTH = 120
_LABEL_LEVEL = 7  # below every heading
_LABELLED = re.compile(r"([^:\uff1a]{1,60})[:\uff1a] ?(.*)")
_SCENARIO = re.compile(r"(?:scenario|escenario|cenário|szenario|scénario|场景|シナリオ) ?[\d.]* ?[:\uff1a]", re.I)


@dataclass
class OutlinePart:
    level: int = 0
    topic: Topic | None = None
    story: StoryHeading | None = None
    scenario: Heading | None = None  # the part is one scenario, under this heading
    blocks: list[Block] = field(default_factory=list)


def outline_of(blocks: Sequence[Block]) -> list[OutlinePart]:
    outline = _Outline(OutlinePart())
    outline.read(blocks)
    return outline.parts


def _topic_of(label: str) -> Topic | None:
    """What a heading or a bold label says of the list under it."""
    if len(label) > _MAX_LABEL_LENGTH:
        return None
    name = _NUMBERING.sub("", fold(_QUALIFIER.split(re.sub(r"^:\w+:", "", label))[0]))
    names = {name, _ADJECTIVE.sub("", name)}
    return next((topic for topic, phrases in _TOPICS.items() if names & phrases), None)


class _Outline:
    def __init__(self, root: OutlinePart) -> None:
        self.parts = [root]
        self._open = [root]

    def read(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            match block:
                case Heading():
                    self._heading(block)
                case Paragraph():
                    for paragraph in _split_at_labels(block):
                        self._paragraph(paragraph)
                case Item() if self._open[-1].topic in (None, "aside"):
                    self._look_inside(block)
                case _:
                    self.parts[-1].blocks.append(block)

    def _enter(self, level: int, topic: Topic | None, story: StoryHeading | None = None) -> OutlinePart:
        while self._open[-1].level >= level:
            self._open.pop()
        outer = self._open[-1]
        # Under "Acceptance criteria", `AC-1` is a criterion's own number, and no story.
        story = outer.story if outer.story and outer.topic == "criteria" else story or outer.story
        part = OutlinePart(level, topic or outer.topic, story)
        self._open.append(part)
        self.parts.append(part)
        return part

    def _heading(self, heading: Heading) -> None:
        part = self._enter(heading.level, _topic_of(heading.text), story_in(heading.text))
        wants_scenarios = part.topic == "criteria" or (part.story and part.story.has_scenarios)
        if _SCENARIO.match(heading.text) and wants_scenarios and part.topic != "aside":
            part.scenario = heading

    def _paragraph(self, paragraph: Paragraph) -> None:
        label, rest = _label_of(paragraph)
        current = self.parts[-1]
        if current.scenario:
            current.blocks.append(paragraph)
        elif topic := _topic_of(label):
            self._labelled(topic, rest, paragraph.line)
        elif paragraph.bold_lead and current.topic != "criteria" and (story := story_in(paragraph.text)):
            self._enter(_LABEL_LEVEL, None, story)
        else:
            if current.level > _LABEL_LEVEL and _ends_list(current, paragraph):
                self._enter(_LABEL_LEVEL + 1, None)
            self.parts[-1].blocks.append(paragraph)

    def _labelled(self, topic: Topic, rest: str, line: int) -> None:
        if topic == "aside" and rest:
            return  # a remark between two items leaves their list open
        part = self._enter(_LABEL_LEVEL + 1, topic)
        if rest:
            part.blocks.append(Paragraph((Span(rest, line),), line))

    def _look_inside(self, item: Item) -> None:
        """An item may itself be a story or a label, with the criteria nested under it or following it."""
        topic = _topic_of(_label_of(item.lead)[0])
        if topic and not item.blocks and not _label_of(item.lead)[1] and item.checked is None:
            self._enter(_LABEL_LEVEL + 1, topic)
            return
        current = self.parts[-1]
        current.blocks.append(item)
        if current.scenario or not (item.blocks or topic):
            return
        inner = _Outline(OutlinePart(story=current.story or story_in(item.text)))
        inner.read([item.lead, *item.blocks] if item.checked is None else item.blocks)
        if found := [part for part in inner.parts if part.topic]:
            self.parts += [*found, replace(current, blocks=[])]


def _label_of(paragraph: Paragraph) -> tuple[str, str]:
    """A label and what follows it on its line. Without a colon, the whole text may be the label."""
    found = _LABELLED.fullmatch(paragraph.text)
    return (found[1], found[2]) if found else (paragraph.text, "")


def _split_at_labels(paragraph: Paragraph) -> Iterator[Paragraph]:
    """A label often follows a line of text with no blank line between them."""
    spans: list[Span] = []
    for line in paragraph.lines:
        is_label = (line.bold_lead or ":" in line.text) and _topic_of(_label_of(line)[0])
        if spans and (is_label or line.bold_lead.endswith(":")):
            yield Paragraph(tuple(spans), spans[0].line)
            spans = []
        spans += line.spans
    yield Paragraph(tuple(spans), spans[0].line)


def _ends_list(part: OutlinePart, paragraph: Paragraph) -> bool:
    """A label's list ends at the next paragraph, unless it was in groups with labels of their own from the start."""
    if not part.blocks:
        return False
    first = part.blocks[0]
    return not (isinstance(first, Paragraph) and _is_bare_label(first) and _is_bare_label(paragraph))


def _is_bare_label(paragraph: Paragraph) -> bool:
    return paragraph.text.endswith(":") or paragraph.text == paragraph.bold_lead
