"""What each line of a Markdown file is part of. Lines count from 1."""

from dataclasses import dataclass
from functools import lru_cache

from config.text import split_lines
from jobs.formats.markdown import Block, Fence, Heading, Item, Paragraph, Table, front_matter, parse, walk


@dataclass(frozen=True)
class Layout:
    blocks: tuple[Block, ...]  # nested ones too, in reading order
    solid: dict[int, int]  # lines of code blocks, tables and front matter, each with the last line of its block
    items: frozenset[int]  # where list items start
    headings: frozenset[int]
    runs: dict[int, range]  # lines of running text, each with all the lines of its paragraph


@lru_cache(maxsize=64)
def layout_of(text: str) -> Layout:
    text = text.replace("\r", " ")  # Markdown breaks a line there, and git does not.
    lines = split_lines(text)
    blocks = tuple(walk(parse(text), quotes=True))
    solids = [_front_matter(text, lines), *map(_solid, blocks)]
    texts = (block.lead if isinstance(block, Item) else block for block in blocks)
    runs = [range(each.line, each.spans[-1].line + 1) for each in texts if isinstance(each, Paragraph) and each.spans]
    return Layout(
        blocks=blocks,
        solid={number: min(solid[-1], len(lines)) for solid in solids for number in solid},
        items=frozenset(block.line for block in blocks if isinstance(block, Item)),
        headings=frozenset(block.line for block in blocks if isinstance(block, Heading)),
        runs={number: run for run in runs for number in run},
    )


def _solid(block: Block) -> range:
    if isinstance(block, Table):
        return range(block.line, block.line + len(block.rows) + 2)
    if isinstance(block, Fence):
        edge = int(block.is_indented)
        return range(block.line + edge, block.line + len(split_lines(block.text)) + 2 - edge)
    return range(0)


def _front_matter(text: str, lines: list[str]) -> range:
    ends = (number for number, line in enumerate(lines[1:], 2) if line.strip() in ("---", "..."))
    return range(1, next(ends, 0) + 1) if front_matter(text) else range(0)
