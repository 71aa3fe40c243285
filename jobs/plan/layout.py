"""What each line of a Markdown file is part of. Lines count from 1."""

from dataclasses import dataclass
from functools import lru_cache

from config.text import split_lines
from jobs.formats.markdown import Block, Fence, Heading, Item, Paragraph, Table, front_matter, parse, walk


@dataclass(frozen=True)
class Layout:
    blocks: tuple[Block, ...]  # nested ones too, in reading order
    verbatim: dict[int, int]  # for each line of a code block, table or front matter, the last line of that block
    items: frozenset[int]  # where list items start
    headings: frozenset[int]
    paragraphs: dict[int, range]  # for each line of running text, all the lines of its paragraph

    def paragraph_at(self, number: int) -> range:
        """The line alone, if it is not running text."""
        return self.paragraphs.get(number, range(number, number + 1))


@lru_cache(maxsize=64)
def layout_of(text: str) -> Layout:
    text = text.replace("\r", " ")  # Markdown breaks a line there, and git does not.
    lines = split_lines(text)
    blocks = tuple(walk(parse(text), quotes=True))
    spans = [_front_matter(text, lines), *map(_verbatim_lines, blocks)]
    texts = (block.lead if isinstance(block, Item) else block for block in blocks)
    filled = (block for block in texts if isinstance(block, Paragraph) and block.spans)
    paragraphs = [range(block.line, block.spans[-1].line + 1) for block in filled]
    return Layout(
        blocks=blocks,
        verbatim={number: min(span[-1], len(lines)) for span in spans for number in span},
        items=frozenset(block.line for block in blocks if isinstance(block, Item)),
        headings=frozenset(block.line for block in blocks if isinstance(block, Heading)),
        paragraphs={number: span for span in paragraphs for number in span},
    )


def _verbatim_lines(block: Block) -> range:
    if isinstance(block, Table):
        return range(block.line, block.line + len(block.rows) + 2)
    if isinstance(block, Fence):
        edge = int(block.is_indented)
        return range(block.line + edge, block.line + len(split_lines(block.text)) + 2 - edge)
    return range(0)


def _front_matter(text: str, lines: list[str]) -> range:
    ends = (number for number, line in enumerate(lines[1:], 2) if line.strip() in ("---", "..."))
    return range(1, next(ends, 0) + 1) if front_matter(text) else range(0)
