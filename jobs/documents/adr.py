"""One architecture decision record, in Nygard's form, MADR or a near relative."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from jobs.documents.blocks import Block, Fence, Heading, Paragraph, Section, Table
from jobs.documents.markdown import front_matter, paragraphs, parse, sections, walk

Part = Literal["status", "context", "decision", "consequences"]
Status = Literal["proposed", "accepted", "rejected", "deprecated", "superseded"]

_PARTS: dict[Part, re.Pattern[str]] = {
    "status": re.compile(r"^\W*(?:[\d.]+ )?(?:\w+ )?(?:status|state|statut|estado|stato|статус|状态|ステータス)\W*$"),
    "context": re.compile(r"[ck]ontext|contesto|problem|background|motivation|issue|контекст|背景|コンテキスト"),
    "decision": re.compile(
        r"d[eé]cis(?!ion[ -](?:driver|maker|record|date))|solution|proposal|outcome|entscheidung|решение|決定|决策|决定"
    ),
    "consequences": re.compile(
        r"[ck]ons[eé][qc]u|conseguenze|implication|trade-?off|impact|pros and cons|последствия|結果|影響|后果|影响"
    ),
}
_STATUSES: dict[Status, str] = {
    "proposed": "proposed|draft|pending|in review|under review",
    "accepted": "accepted|approved|adopted|decided|implemented|active",
    "rejected": "rejected|declined|withdrawn|abandoned",
    "deprecated": "deprecated|obsolete|retired",
    "superseded": "super[sc]e+ded|replaced",
}
_STATUS = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _STATUSES.items()), re.I)
_FILE_NAME = re.compile(r"(?:adr[-_]?)?(\d{3,4})[-_](?!\d\d-\d\d).+\.md", re.I)
_TEMPLATE = re.compile(r"(?:adr[-_]?)?(?:[0xn]{3,4}[-_]|_)?(?:m?adr[-_])?template(?:[-_.].*)?\.md", re.I)
_LABEL = re.compile(r"([^:：]{1,40})[:：](.*)")  # noqa: RUF001
_SUPERSESSION = re.compile(r"\b(?:(?P<by>(?:super[sc]e+ded|replaced)[ _-]by)|super[sc]e+des|replaces)\b", re.I)
_PARTIAL = re.compile(r"\bpart(?:s|ly|ial|ially)?\b|\bportions?\b|\bsections?\b|\bonly\b|§", re.I)
_REFERENCE = re.compile(r"\badr[-_ #]{0,2}(\d{1,4})\b|(?<![\w#.-])(0\d{2,3})\b|(?<![\w#.-])(\d{3,4})-[a-z]", re.I)
_BARE_NUMBER = re.compile(r"\W{0,4}?(?<!#)(\d{1,4})(?![\d-])")
_CLAUSE_END = re.compile(r"[;(]|\.\s+(?=[A-Z])|\s[—–-]\s")  # noqa: RUF001


@dataclass(frozen=True)
class Link:
    """One record's word that it supersedes another, or is superseded by it."""

    number: int
    line: int


@dataclass(frozen=True)
class Adr:
    path: str
    text: str
    parts: frozenset[Part]
    status: Status | None  # None also where the status is in words that we do not know
    supersedes: tuple[Link, ...]
    superseded_by: tuple[Link, ...]

    @property
    def number(self) -> int | None:
        return number_of(self.path)

    def names(self, other: "Adr") -> bool:
        return other.number in _references(self.text) or posixpath.basename(other.path) in self.text


def number_of(path: str) -> int | None:
    """The number of a record's file. None for any other file, a template included."""
    found = _FILE_NAME.fullmatch(posixpath.basename(path))
    return int(found[1]) if found and not is_template(path) else None


def is_template(path: str) -> bool:
    return _TEMPLATE.fullmatch(posixpath.basename(path)) is not None


def status_in(words: str) -> Status | None:
    """The status that the words start with."""
    found = _STATUS.search(words)
    if found is None or any(character.isalpha() for character in words[: found.start()]):
        return None
    return next(status for status in _STATUSES if found[status])


def read_adr(path: str, text: str) -> Adr:
    blocks = parse(text)
    fields = [(key, value, 1) for key, value in front_matter(text).items()] + list(_fields(blocks))
    parts = frozenset(
        part for part, name in _PARTS.items() if any(name.search(key) and value.strip() for key, value, _ in fields)
    )
    status = [(value, line) for key, value, line in fields if _PARTS["status"].search(key) and value.strip()]
    claims = status + [(f"{key} {value}", line) for key, value, line in fields if _SUPERSESSION.match(key)]
    claims += [(words, line) for words, line in _lines(blocks) if _SUPERSESSION.match(words)]
    links = list(dict.fromkeys(link for words, line in claims for link in _links(words, line)))
    links = [(is_by, link) for is_by, link in links if link.number != number_of(path)]
    successors = tuple(link for is_by, link in links if is_by)
    stated = next(filter(None, (status_in(value) for value, _ in status)), None)
    predecessors = tuple(link for is_by, link in links if not is_by)
    return Adr(path, text, parts, "superseded" if successors else stated, predecessors, successors)


def _fields(blocks: Sequence[Block]) -> Iterator[tuple[str, str, int]]:
    """Each lower-case label with a line of what it heads: of headings, `Label: value` lines and tables."""
    for section in sections(blocks):
        if section.heading.level > 1 or section.heading is not blocks[0]:
            yield from _section_fields(section)
    yield from _labelled(blocks)
    for table in (block for block in blocks if isinstance(block, Table)):
        rows = (table.header, *table.rows)
        pairs = [(row[0], row[1]) for row in rows if len(row) == 2]
        pairs += zip(*rows, strict=False) if len(rows) == 2 else ()
        yield from ((label.text.lower(), _words(value), value.line) for label, value in pairs)


def _section_fields(section: Section) -> Iterator[tuple[str, str, int]]:
    label = section.heading.text.lower()
    body = [block for block in section.blocks if not isinstance(block, Heading)]
    yield from ((label, words, line) for words, line in _lines(body))
    yield from ((label, block.text, block.line) for block in walk(body) if isinstance(block, Fence))


def _labelled(blocks: Sequence[Block]) -> Iterator[tuple[str, str, int]]:
    """A label with nothing after it heads the next line."""
    lines = [line for paragraph in paragraphs(blocks, quotes=True) for line in paragraph.lines]
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        found = _LABEL.match(_words(line))
        label, value = (found[1], found[2]) if found else (line.bold_lead, line.text.removeprefix(line.bold_lead))
        if label and len(label.split()) <= 4:
            yield label.lower(), value.strip() or (_words(following) if following else ""), line.line


def _lines(blocks: Sequence[Block]) -> Iterator[tuple[str, int]]:
    return ((_words(line), line.line) for paragraph in paragraphs(blocks, quotes=True) for line in paragraph.lines)


def _words(paragraph: Paragraph) -> str:
    """Without what is struck out, and with `ADR-n` for a link to a record."""
    words = []
    for span in paragraph.spans:
        target = unquote(span.link or "").partition("#")[0]
        if not span.is_struck:
            words.append(span.text if (number := number_of(target)) is None else f" ADR-{number} ")
    return " ".join("".join(words).split())


def _links(words: str, line: int) -> Iterator[tuple[bool, Link]]:
    """Each with whether it names a successor. Superseding a part of a record leaves that record in force."""
    if _PARTIAL.search(words):
        return
    verbs = list(_SUPERSESSION.finditer(words))
    for verb, following in zip(verbs, [*verbs[1:], None], strict=False):
        clause = _CLAUSE_END.split(words[verb.end() : following.start() if following else None])[0]
        bare = _BARE_NUMBER.match(clause)
        for number in sorted(_references(clause) or ({int(bare[1])} if bare else ())):
            yield verb["by"] is not None, Link(number, line)


def _references(words: str) -> set[int]:
    return {int("".join(groups)) for groups in _REFERENCE.findall(words)}
