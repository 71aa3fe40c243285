"""Markdown as a reader sees it: comments are not there, and a heading in a fence or a quote is no heading."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from jobs.documents.blocks import Block, Fence, Heading, Item, Paragraph, Quote, Section, Table

_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w\"'#])(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|$)", re.S)


@lru_cache(maxsize=64)
def parse(text: str) -> tuple[Block, ...]:
    """The top-level blocks. The items of a list stand among them, one by one."""
    if not text.strip():
        return ()
    from jobs.documents.parser import parse_blocks  # markdown-it is slow to import, and many reviews have no text

    return parse_blocks(_split_front_matter(text)[1])


def front_matter(text: str) -> dict[str, str]:
    """The plain values of the YAML at the top, as written, by lower-case key."""
    return _split_front_matter(text)[0]


def walk(blocks: Iterable[Block], *, quotes: bool = False) -> Iterator[Block]:
    """Every block in reading order, nested ones included; those in quotes only if asked."""
    for block in blocks:
        yield block
        if isinstance(block, Item) or (quotes and isinstance(block, Quote)):
            yield from walk(block.blocks, quotes=quotes)


def paragraphs(blocks: Iterable[Block], *, quotes: bool = False) -> Iterator[Paragraph]:
    """All running text: of paragraphs, headings, items and table cells."""
    for block in walk(blocks, quotes=quotes):
        match block:
            case Paragraph():
                yield block
            case Heading():
                yield block.title
            case Item():
                yield block.lead
            case Table():
                yield from (cell for row in (block.header, *block.rows) for cell in row)


def sections(blocks: Sequence[Block]) -> list[Section]:
    """One for each heading. A section holds its subsections too."""
    starts = [(at, block) for at, block in enumerate(blocks) if isinstance(block, Heading)]
    ends: dict[int, int] = {}
    unclosed: list[tuple[int, Heading]] = []
    for at, heading in starts:
        while unclosed and unclosed[-1][1].level >= heading.level:
            ends[unclosed.pop()[0]] = at
        unclosed.append((at, heading))
    return [Section(heading, tuple(blocks[at + 1 : ends.get(at)])) for at, heading in starts]


def fenced_blocks(text: str) -> list[Fence]:
    """The fences, also in lists and `<details>`, but not in comments or quotes."""
    if "```" not in text and "~~~" not in text:
        return []
    return [block for block in walk(parse(text)) if isinstance(block, Fence) and not block.is_indented]


def _split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The values, and the text with blank lines in their place."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    found = _FRONT_MATTER.match(text)
    values = _read_values(found[1]) if found else None
    if not found or values is None:
        return {}, text
    return values, "\n" * found[0].count("\n") + text[found.end() :]


def _read_values(source: str) -> dict[str, str] | None:
    """None where this is no YAML mapping, and so only text between two rules."""
    import yaml

    try:
        node = yaml.compose(source, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    if not isinstance(node, yaml.MappingNode):
        return None
    pairs = ((key.value, value.value) for key, value in node.value)
    return {key.lower(): value for key, value in pairs if isinstance(key, str) and isinstance(value, str)}
