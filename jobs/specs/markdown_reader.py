"""Reads criteria, metrics and tasks from Markdown, as every format and every issue writes them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from config.text import fold
from jobs.contracts.requirements import Criterion, Document, StatedMetric
from jobs.formats.markdown import Block, Fence, Heading, Item, Paragraph, Table, parse, walk
from jobs.specs.outline import OutlinePart, outline_of
from jobs.specs.spec import Spec, SpecEntry, SpecTask, keys_named, leading_id, refuse_oversized

_FILE = re.compile(r"\.(?:md|markdown)$", re.I)
_DONE_LINE = re.compile(r"status ?: ?\W{0,3}(?:done|completed?|implemented)\b", re.I)
_POINTER = re.compile(r"(?:see|as in|same as|closes|fixes|resolves)\b", re.I)
_NUMBERED_LINE = re.compile(r"AC[ -]?\d|[•☐✅]|\[[ xX]\]")
_LATER_STEP = re.compile(r"(?:when|then|and|but)\b", re.I)
_STATUS_COLUMNS = frozenset(
    ("", "id", "no", "status", "met", "done", "result", "evidence", "notes", "priority", "owner")
)
_GHERKIN_SCENARIO = re.compile(r"\s*scenario(?: outline)?:", re.I)
_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}")
_NOTHING = re.compile(r"|n a|na|none|tbd|tba|todo|no response|not applicable|(?:criteri(?:on|a)|ac|item) ?\d*")
_PLEDGE = re.compile(
    r"i (?:have|ve) (?:read|signed|searched|performed|self reviewed|followed|checked|commented|added|updated|made)\b"
    r"|i (?:agree|confirm|certify|accept)\b|my (?:code|changes?|pr|commits?) (?:follows?|generates?)\b"
)


@dataclass(frozen=True)
class Prefixes:
    """In lower case, how a format starts the items that count under any heading."""

    criteria: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()


@dataclass(frozen=True)
class _SpecStatement:
    """The words of a criterion or metric."""

    text: str
    line: int
    is_ticked: bool = False
    number: int | None = None


def read_markdown_spec(document: Document, prefixes: Prefixes | None = None) -> Spec:
    is_file = bool(_FILE.search(document.source))
    parts = outline_of(parse(document.text))
    done = {part.story.id for part in parts if part.story and _says_done(part)}
    entries, metrics = [], []
    for part in parts:
        story = part.story.id if part.story else None
        for statement, is_metric in _classified(part, prefixes, is_spec=is_file or bool(prefixes)):
            source = f"{document.source}:{statement.line}" if is_file else document.source
            if is_metric:
                metrics.append(StatedMetric(statement.text, source))
            else:
                criterion, is_done = (
                    Criterion(statement.text, source, story=story),
                    statement.is_ticked or story in done,
                )
                entries.append(SpecEntry.of(criterion, is_done=is_done, number=statement.number))
    return Spec(tuple(entries), tuple(metrics))


def read_task_list(text: str) -> list[SpecTask]:
    """A task for each check box. One that names no story belongs to those that its heading names."""
    refuse_oversized(text, "its task list")
    tasks, phase = [], list[str]()
    for top in parse(text):
        if isinstance(top, Heading) and top.level <= 2:
            phase = list(keys_named(top.text))
        for item in walk([top]):
            # A star after the box marks an optional task.
            if isinstance(item, Item) and item.checked is not None and not item.text.startswith("*"):
                details = [block.text for block in item.blocks if isinstance(block, Item) and block.checked is None]
                words = "\n".join((item.text, *details)).replace(":", "")
                tasks.append(SpecTask(frozenset(list(keys_named(words)) or phase), item.checked))
    return tasks


def _classified(
    part: OutlinePart, prefixes: Prefixes | None, *, is_spec: bool
) -> Iterator[tuple[_SpecStatement, bool]]:
    """Each statement that counts, and whether it is a metric."""
    if part.scenario:
        yield _SpecStatement(_with_details(part.scenario.text, part.blocks), part.scenario.line), False
    elif part.topic != "aside" and (part.topic or prefixes):
        prefixes = prefixes or Prefixes()
        # An issue's "Success criteria" say when it is done; a spec's say what the release should bring.
        are_metrics = part.topic == "metrics" or (part.topic == "success-criteria" and is_spec)
        for statement in _statements(part):
            words = statement.text.lower()
            is_metric = are_metrics or words.startswith(prefixes.metrics)
            if (part.topic or is_metric or words.startswith(prefixes.criteria)) and not _is_boilerplate(statement.text):
                yield statement, is_metric


def _statements(part: OutlinePart) -> list[_SpecStatement]:
    listed: list[_SpecStatement] = []
    prose: list[_SpecStatement] = []
    for block in part.blocks:
        match block:
            case Item():
                listed += _from_item(block)
            case Table():
                listed += _from_table(block)
            case Fence():
                listed += _from_gherkin(block)
            case Paragraph() if _is_unmarked_list(block):
                listed += _by_line(block)
            case Paragraph() if _could_be_criterion(block):
                prose.append(_SpecStatement(block.text, block.line))
    return _with_steps_joined(listed) or prose


def _is_unmarked_list(paragraph: Paragraph) -> bool:
    text = paragraph.text
    return bool(_NUMBERED_LINE.match(text) or leading_id(text) or text.lower().startswith("given "))


def _by_line(paragraph: Paragraph) -> list[_SpecStatement]:
    lines = paragraph.lines
    starts = [index for index, line in enumerate(lines) if not index or _is_unmarked_list(line)]
    spans = pairwise([*starts, len(lines)])
    return [_SpecStatement(" ".join(line.text for line in lines[start:end]), lines[start].line) for start, end in spans]


def _could_be_criterion(paragraph: Paragraph) -> bool:
    """Prose counts only where a part has no list, and not if it merely leads on to something else."""
    text = paragraph.text
    return not (text.endswith(":") or text == paragraph.bold_lead or _POINTER.match(text) or _is_struck(paragraph))


def _with_steps_joined(statements: list[_SpecStatement]) -> list[_SpecStatement]:
    whole: list[_SpecStatement] = []
    for statement in statements:
        if whole and _continues(whole[-1].text, statement.text):
            whole[-1] = replace(whole[-1], text=f"{whole[-1].text} {statement.text}")
        else:
            whole.append(statement)
    return whole


def _says_done(part: OutlinePart) -> bool:
    lines = (block.text for block in part.blocks if isinstance(block, Paragraph | Item))
    return bool(part.story and part.story.is_done) or any(map(_DONE_LINE.match, lines))


def _is_boilerplate(text: str) -> bool:
    """An unfilled slot of a template, or a pledge such as "I have read the guidelines"."""
    words = fold(text)
    return bool(_PLACEHOLDER.fullmatch(text) or _NOTHING.fullmatch(words) or _PLEDGE.match(words))


def _from_item(item: Item, group: str = "") -> Iterator[_SpecStatement]:
    """Nested points belong to their item. Nested check boxes, and the points of a bare label, stand alone."""
    if _is_struck(item.lead):
        return
    children = [block for block in item.blocks if isinstance(block, Item)]
    is_label = item.checked is None and item.text.rstrip(":") == item.lead.bold_lead.rstrip(":")
    is_scenario = any(_LATER_STEP.match(child.text) for child in children)
    alone = [child for child in children if child.checked is not None or (is_label and not is_scenario)]
    lines_alone = {child.line for child in alone}
    details = [block for block in item.blocks if block.line not in lines_alone]
    only_groups = alone and not details and (item.checked is None or item.text.endswith(":"))
    if not only_groups:
        yield _SpecStatement(
            _join(group, _with_details(item.text, details)), item.line, bool(item.checked), item.number
        )
    for child in alone:
        yield from _from_item(child, _join(group, item.text) if only_groups else group)


def _from_table(table: Table) -> Iterator[_SpecStatement]:
    """One for each row, without the columns in which an author tracks status."""
    kept = [index for index, cell in enumerate(table.header) if fold(cell.text) not in _STATUS_COLUMNS]
    for row in table.rows:
        cells = [row[index] for index in kept or range(len(row)) if not _is_struck(row[index])]
        yield _SpecStatement(" | ".join(cell.text for cell in cells if cell.text), row[0].line)


def _from_gherkin(fence: Fence) -> Iterator[_SpecStatement]:
    lines = fence.text.split("\n")
    starts = [index for index, line in enumerate(lines) if _GHERKIN_SCENARIO.match(line)]
    starts = starts or [index for index, line in enumerate(lines) if line.lstrip().lower().startswith("given ")]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield _SpecStatement(" ".join(" ".join(lines[start:end]).split()), fence.line + 1 + start)


def _continues(earlier: str, text: str) -> bool:
    """Whether `text` is a further step of a Given/When/Then that was written as one bullet a step."""
    step = _LATER_STEP.match(text)
    if not step or not re.match(r"(?:given|when)\b", earlier, re.I):
        return False
    if step[0].lower() != "when":
        return True
    return not re.search(r"\b(?:when|then)\b", earlier, re.I)


def _with_details(lead: str, blocks: Iterable[Block]) -> str:
    return _join(lead, "; ".join(text for block in walk(blocks) if (text := _words(block))))


def _is_struck(paragraph: Paragraph) -> bool:
    spans = [span for span in paragraph.spans if span.text.strip()]
    return bool(spans) and all(span.is_struck for span in spans)


def _words(block: Block) -> str:
    match block:
        case Item() | Paragraph():
            return block.text
        case Fence():
            return f"`{' '.join(block.text.split())}`"
        case Table():
            return "; ".join(row.text for row in _from_table(block))
        case _:
            return ""


def _join(lead: str, rest: str) -> str:
    if not lead or not rest:
        return lead or rest
    return f"{lead} {rest}" if lead.endswith((":", ".", "\uff1a")) else f"{lead}: {rest}"
