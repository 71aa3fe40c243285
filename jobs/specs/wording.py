"""The words of a criterion, from the list item, table or scenario that holds it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jobs.formats.markdown import Block, Fence, Item, Paragraph, Table, walk
from jobs.specs.labels import fold

_LATER_STEP = re.compile(r"(?:when|then|and|but)\b", re.I)
_BOOKKEEPING = frozenset(("", "id", "no", "status", "met", "done", "result", "evidence", "notes", "priority", "owner"))
_GHERKIN_SCENARIO = re.compile(r"\s*scenario(?: outline)?:", re.I)


@dataclass(frozen=True)
class Statement:
    text: str
    line: int
    is_ticked: bool = False
    number: int | None = None


def of_item(item: Item, group: str = "") -> Iterator[Statement]:
    """Nested points belong to their item. Nested check boxes, and the points of a bare label, stand alone."""
    if is_struck(item.lead):
        return
    children = [block for block in item.blocks if isinstance(block, Item)]
    is_label = item.checked is None and item.text.rstrip(":") == item.lead.bold_lead.rstrip(":")
    is_scenario = any(_LATER_STEP.match(child.text) for child in children)
    alone = [child for child in children if child.checked is not None or (is_label and not is_scenario)]
    lines_alone = {child.line for child in alone}
    details = [block for block in item.blocks if block.line not in lines_alone]
    only_groups = alone and not details and (item.checked is None or item.text.endswith(":"))
    if not only_groups:
        yield Statement(_join(group, joined(item.text, details)), item.line, bool(item.checked), item.number)
    for child in alone:
        yield from of_item(child, _join(group, item.text) if only_groups else group)


def of_table(table: Table) -> Iterator[Statement]:
    """A row each, less the columns in which an author keeps score."""
    kept = [at for at, cell in enumerate(table.header) if fold(cell.text) not in _BOOKKEEPING]
    for row in table.rows:
        cells = [row[at] for at in kept or range(len(row)) if not is_struck(row[at])]
        yield Statement(" | ".join(cell.text for cell in cells if cell.text), row[0].line)


def of_gherkin(fence: Fence) -> Iterator[Statement]:
    lines = fence.text.split("\n")
    starts = [at for at, line in enumerate(lines) if _GHERKIN_SCENARIO.match(line)]
    starts = starts or [at for at, line in enumerate(lines) if line.lstrip().lower().startswith("given ")]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield Statement(" ".join(" ".join(lines[start:end]).split()), fence.line + 1 + start)


def continues(earlier: str, text: str) -> bool:
    """Whether `text` is a further step of a Given/When/Then that was written as one bullet a step."""
    step = _LATER_STEP.match(text)
    if not step or not re.match(r"(?:given|when)\b", earlier, re.I):
        return False
    if step[0].lower() != "when":
        return True
    return not re.search(r"\b(?:when|then)\b", earlier, re.I)


def joined(lead: str, blocks: Iterable[Block]) -> str:
    return _join(lead, "; ".join(text for block in walk(blocks) if (text := _words(block))))


def is_struck(paragraph: Paragraph) -> bool:
    spans = [span for span in paragraph.spans if span.text.strip()]
    return bool(spans) and all(span.is_struck for span in spans)


def _words(block: Block) -> str:
    match block:
        case Item() | Paragraph():
            return block.text
        case Fence():
            return f"`{' '.join(block.text.split())}`"
        case Table():
            return "; ".join(row.text for row in of_table(block))
        case _:
            return ""


def _join(lead: str, rest: str) -> str:
    if not lead or not rest:
        return lead or rest
    return f"{lead} {rest}" if lead.endswith((":", ".", "\uff1a")) else f"{lead}: {rest}"
