"""Markdown as a reader sees it: comments are not there, and a heading in a fence or a quote is no heading."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from jobs.formats.markdown_blocks import Block, Fence, Heading, Item, Paragraph, Quote, Section, Table

MAX_TEXT_LENGTH = 300_000  # of a spec, a task list or a decision record

# Word processors and chat windows leave their own bullets and no-break spaces in what is pasted from them.
_BULLETS = "\u2022\u25e6\u25aa\u25cf\u2023\u2013"
LIST_MARKER = rf"(?:[-*+{_BULLETS}]|\d{{1,9}}[.)])[ \t\xa0]+"

_OPENING = re.compile(rf"[ \t\xa0>]*(?:{LIST_MARKER}|#{{1,6}}\xa0)?")
_PLAIN = str.maketrans({"\xa0": " "} | dict.fromkeys(_BULLETS, "-"))
_TIGHT_HEADING = re.compile(r"^#{2,6}(?=\w)")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w\"'#])(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|$)", re.S)


@lru_cache(maxsize=64)
def parse(text: str) -> tuple[Block, ...]:
    """The top-level blocks. The items of a list stand among them, one by one."""
    if not text.strip():
        return ()
    from jobs.formats.markdown_parser import (
        parse_blocks,  # markdown-it is slow to import, and many reviews have no text
    )

    return parse_blocks("\n".join(_as_meant(_split_front_matter(text)[1].split("\n"))))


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


def _as_meant(lines: Iterable[str]) -> Iterator[str]:
    """With plain marks for the lists and headings that CommonMark would take for prose. Fenced code stays as it is."""
    fence = ""
    for line in lines:
        opening = _OPENING.match(line)
        assert opening
        rest = line[opening.end() :]
        if fence:
            yield line
            fence = "" if rest.startswith(fence) and not rest.strip().strip(fence[0]) else fence
        else:
            yield _TIGHT_HEADING.sub(r"\g<0> ", opening[0].translate(_PLAIN) + rest)
            fence = found[0] if (found := _FENCE.match(rest)) else ""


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
