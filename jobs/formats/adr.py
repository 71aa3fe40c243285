"""One architecture decision record, in Nygard's form, MADR or a near relative."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from urllib.parse import unquote

from jobs.formats import markdown
from jobs.formats.markdown import Block, Fence, Heading, Paragraph, Table, paragraphs

AdrPart = Literal["status", "context", "decision", "consequences"]
AdrStatus = Literal["proposed", "accepted", "rejected", "deprecated", "superseded"]

_PARTS: dict[AdrPart, re.Pattern[str]] = {
    "status": re.compile(
        r"^\W*(?:\d[\d.]* )?(?:adr |decision )?(?:status|state|statut|estado|stato|статус|状态|ステータス)\W*$"
    ),
    "context": re.compile(r"[ck]ontext|contesto|problem|background|motivation|issue|контекст|背景|コンテキスト"),
    "decision": re.compile(
        r"d[eé]cis(?!ion[ -](?:driver|maker|record|date))|solution|proposal|outcome|preferred|chosen|recommend"
        r"|proposed (?!by|on)|conclusion|entscheidung|решение|決定|决策|决定"
    ),
    "consequences": re.compile(
        r"[ck]ons[eé][qc]u|conseguenze|implication|trade-?off|impact|pros and cons|^positive"
        r"|последствия|結果|影響|后果|影响"
    ),
}
_STATUSES: dict[AdrStatus, str] = {
    "proposed": "proposed|draft|pending|in review|under review",
    "accepted": "accepted|approved|adopted|decided|implemented|active",
    "rejected": "rejected|declined|withdrawn|abandoned",
    "deprecated": "deprecated|obsolete|retired",
    "superseded": "super[sc]e+ded|replaced",
}
_STATUS = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _STATUSES.items()), re.I)
_FILE_NAME = re.compile(r"(?:adr[-_]?)?(\d{3,4})[-_](?!\d\d-\d\d).+\.md", re.I)
_TEMPLATE = re.compile(r"(?:adr[-_]?)?(?:[0xn]{3,4}[-_]|_)?(?:m?adr[-_])?template(?:[-_.].*)?\.md", re.I)
_LABEL_CHARACTERS = 80
_LABEL = re.compile(r"([^:：]{1,40})[:：](.*)")  # noqa: RUF001
_SUPERSESSION = re.compile(r"\b(?:(?P<by>(?:super[sc]e+ded|replaced)[ _-]by)|super[sc]e+des|replaces)\b", re.I)
_PARTIAL = re.compile(r"\bpart(?:s|ly|ial|ially)?\b|\bportions?\b|\bsections?\b|\bonly\b|§", re.I)
_REFERENCE = re.compile(
    r"\badr[-_ #]{0,2}(\d{1,4})\b|(?<![\w#.-])(0\d{2,3})\b|super[sc]e+de[sd](?:[ _-]by)?[^\w#]{1,12}(\d{1,4})\b", re.I
)
# A bare number is a record's only if no word follows: "replaces 3 services".
_NEXT_IN_LIST = re.compile(
    r"[^\w#]{0,8}(?:and )?(?:adr[-_ #]{0,2}|(?=0|\d{1,3}(?!\w| [a-z]|[./-]\d)))(\d{1,4})\b(?:-[\w.-]+)?", re.I
)


class AdrLink(NamedTuple):
    """One record's word that it supersedes another, or is superseded by it."""

    number: int
    line: int


class Adr(NamedTuple):
    path: str
    text: str
    parts: frozenset[AdrPart]
    status: AdrStatus | None  # None also where the status is in words that we do not know
    supersedes: tuple[AdrLink, ...]
    superseded_by: tuple[AdrLink, ...]

    @property
    def number(self) -> int | None:
        return number_of(self.path)

    def names(self, other: "Adr") -> bool:
        numbers = {int("".join(groups)) for groups in _REFERENCE.findall(self.text)}
        numbers |= {link.number for link in (*self.supersedes, *self.superseded_by)}
        return other.number in numbers or posixpath.basename(other.path) in self.text


def number_of(path: str) -> int | None:
    """The number of a record's file. None for any other file, a template included."""
    found = _FILE_NAME.fullmatch(posixpath.basename(path))
    return int(found[1]) if found and not is_template(path) else None


def is_template(path: str) -> bool:
    return _TEMPLATE.fullmatch(posixpath.basename(path)) is not None


def status_in(words: str) -> AdrStatus | None:
    """The status that the words start with."""
    found = _STATUS.search(words)
    if found is None or any(character.isalpha() for character in words[: found.start()]):
        return None
    return next(status for status in _STATUSES if found[status])


def read_adr(path: str, text: str) -> Adr:
    blocks = markdown.parse(text)
    fields = [(key, value, 1) for key, value in markdown.front_matter(text).items()] + list(_fields(blocks))
    parts = frozenset(
        part for part, name in _PARTS.items() if any(name.search(key) and value.strip() for key, value, _ in fields)
    )
    status = sorted((line, value) for key, value, line in fields if _PARTS["status"].search(key) and value.strip())
    claims = status + [(line, f"{key} {value}") for key, value, line in fields if _SUPERSESSION.match(key)]
    openings = ((paragraph.line, _words(paragraph)) for paragraph in paragraphs(blocks, quotes=True))
    claims += [(line, words.partition(". ")[0]) for line, words in openings if _SUPERSESSION.match(words)]
    links = {(is_by, number): line for line, words in claims for is_by, number in _supersessions(words)}
    others = [(is_by, AdrLink(number, line)) for (is_by, number), line in links.items() if number != number_of(path)]
    successors = tuple(link for is_by, link in others if is_by)
    predecessors = tuple(link for is_by, link in others if not is_by)
    return Adr(path, text, parts, "superseded" if successors else _current(status), predecessors, successors)


def _current(lines: Sequence[tuple[int, str]]) -> AdrStatus | None:
    """None for a list of statuses: some keep the newest at the top, and some at the bottom."""
    known = [(line, status) for line, words in lines if (status := status_in(words))]
    together = {status for line, status in known if line <= known[0][0] + 2}
    return together.pop() if len(together) == 1 else None


def _fields(blocks: Sequence[Block]) -> Iterator[tuple[str, str, int]]:
    """Each lower-case label with a line of what it heads: of headings, `Label: value` lines and tables."""
    for section in markdown.sections(blocks):
        if section.heading.level > 1 or section.heading is not blocks[0]:
            title = section.heading.text[:_LABEL_CHARACTERS].lower()
            body = [block for block in section.blocks if not isinstance(block, Heading)]
            yield from ((title, _words(line), line.line) for line in _lines(body))
            yield from ((title, block.text, block.line) for block in markdown.walk(body) if isinstance(block, Fence))
    yield from _labelled(blocks)
    for table in (block for block in blocks if isinstance(block, Table)):
        rows = (table.header, *table.rows)
        pairs = [(row[0], row[1]) for row in rows if len(row) == 2]
        pairs += zip(*rows, strict=False) if len(rows) == 2 else ()
        yield from ((label.text.lower(), _words(value), value.line) for label, value in pairs)


def _labelled(blocks: Sequence[Block]) -> Iterator[tuple[str, str, int]]:
    """A label with nothing after it heads the next line."""
    lines = _lines(blocks)
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        found = _LABEL.match(_words(line))
        label, value = (found[1], found[2]) if found else (line.bold_lead, line.text.removeprefix(line.bold_lead))
        if label and len(label.split()) <= 4:
            yield label.lower(), value.strip() or (_words(following) if following else ""), line.line


def _lines(blocks: Sequence[Block]) -> list[Paragraph]:
    return [line for paragraph in paragraphs(blocks, quotes=True) for line in paragraph.lines]


def _words(paragraph: Paragraph) -> str:
    """Without what is struck out, and with `ADR-n` for a link to a record."""
    words = []
    for span in (span for span in paragraph.spans if not span.is_struck):
        target = unquote(span.link or "").partition("#")[0]
        if (number := number_of(target)) is not None:
            words.append(" elsewhere " if "://" in target or target.startswith("..") else f" ADR-{number} ")
        else:
            words.append(span.text)
    return " ".join("".join(words).split())


def _supersessions(words: str) -> Iterator[tuple[bool, int]]:
    """The numbers right after each verb, and whether they are successors. Superseding a part does not count."""
    for verb in () if _PARTIAL.search(words) else _SUPERSESSION.finditer(words):
        listed = _NEXT_IN_LIST.match(words, verb.end())
        while listed:
            yield verb["by"] is not None, int(listed[1])
            listed = _NEXT_IN_LIST.match(words, listed.end())
