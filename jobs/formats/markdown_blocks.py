"""What a Markdown text is made of. Lines count from 1."""

from dataclasses import dataclass
from itertools import groupby, takewhile


@dataclass(frozen=True, slots=True)
class Span:
    """A run of words on one line, or a piece of inline code."""

    text: str
    line: int
    is_code: bool = False
    is_bold: bool = False
    is_struck: bool = False
    link: str | None = None


@dataclass(frozen=True)
class Paragraph:
    spans: tuple[Span, ...]
    line: int

    @property
    def text(self) -> str:
        """The words on one line, without markup. Code keeps its backticks."""
        return " ".join("".join(f"`{span.text}`" if span.is_code else span.text for span in self.spans).split())

    @property
    def code(self) -> list[Span]:
        return [span for span in self.spans if span.is_code]

    @property
    def bold_lead(self) -> str:
        """The bold words that it starts with, as in `**Status:** accepted`."""
        return "".join(span.text for span in takewhile(lambda span: span.is_bold, self.spans)).strip()

    @property
    def lines(self) -> list["Paragraph"]:
        return [Paragraph(tuple(spans), line) for line, spans in groupby(self.spans, lambda span: span.line)]


@dataclass(frozen=True)
class Heading:
    title: Paragraph
    level: int
    line: int

    @property
    def text(self) -> str:
        return self.title.text


@dataclass(frozen=True)
class Fence:
    """A code block. `line` is that of the opening fence, so `text` starts on the next."""

    info: str
    text: str
    line: int
    is_indented: bool = False  # made by indenting; `line` is then the one before the text

    @property
    def language(self) -> str:
        return self.info.partition(" ")[0].lower()


@dataclass(frozen=True)
class Item:
    """A list item: its first paragraph, without any check box, and the blocks nested under that."""

    lead: Paragraph
    blocks: tuple["Block", ...]
    line: int
    checked: bool | None = None  # None where there is no box
    number: int | None = None  # as written, in a numbered list

    @property
    def text(self) -> str:
        return self.lead.text


@dataclass(frozen=True)
class Table:
    header: tuple[Paragraph, ...]
    rows: tuple[tuple[Paragraph, ...], ...]
    line: int


@dataclass(frozen=True)
class Quote:
    blocks: tuple["Block", ...]
    line: int


Block = Paragraph | Heading | Fence | Item | Table | Quote


@dataclass(frozen=True)
class Section:
    """A heading, and all up to the next one of its level or above."""

    heading: Heading
    blocks: tuple[Block, ...]
