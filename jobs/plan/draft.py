"""The working copy of a plan. Each line records its place in the submitted plan, and who wrote it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

from config.text import split_lines
from jobs.contracts.base import Value, fingerprint
from jobs.contracts.plan import PlanFinding, PlanSeverity
from jobs.contracts.requirements import Document
from jobs.formats.markdown import Block, Fence, Heading, Item, Paragraph, Table, front_matter, parse, walk
from jobs.plan.document import Plan, PlanFile

# A note is the review's own remark, and gets no findings. That is recorded here, never read from a mark in the text.
Writer = Literal["author", "revision", "note"]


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


class DraftLine(Value):
    id: int
    path: str
    text: str
    origin: int  # the submitted line that this is, replaces or follows
    by: Writer = "author"

    def finding(self, source: str, severity: PlanSeverity, issue: str, about: str = "") -> PlanFinding:
        """A finding on this line of the submitted plan. `about` tells apart the findings of one source on one line."""
        return PlanFinding(
            id=fingerprint(source, self.path, self.text, about),
            source=source,
            severity=severity,
            issue=issue,
            path=self.path,
            line=self.origin,
            end_line=self.origin,
        )


@dataclass(frozen=True)
class DraftEdit:
    """Holds lines and not their numbers, so an edit made on one version of the plan applies to a later one."""

    lines: tuple[DraftLine, ...]
    text: str
    by: Writer
    action: Literal["replace", "insert_after", "insert_before"] = "replace"

    @property
    def new_lines(self) -> list[str]:
        return self.text.replace("\r", "").split("\n") if self.text else []

    def suggested_in(self, finding: PlanFinding) -> PlanFinding:
        """The finding, moved to this edit's lines and with its replacement, if a suggestion block can make the edit."""
        first, last = self.lines[0], self.lines[-1]
        if any(line.by != "author" or line.origin != first.origin + at for at, line in enumerate(self.lines)):
            return finding
        old, new = [line.text for line in self.lines], self.new_lines
        text = "\n".join({"replace": new, "insert_after": old + new, "insert_before": new + old}[self.action])
        return finding.replace(path=first.path, line=first.origin, end_line=last.origin, replacement=text)


class Draft(Value):
    lines: tuple[DraftLine, ...]
    next_id: int

    @classmethod
    def of(cls, plan: Plan) -> Self:
        rows = [(file.path, number, text) for file in plan.files for number, text in enumerate(file.lines, 1)]
        lines = (DraftLine(id=at, path=path, text=text, origin=number) for at, (path, number, text) in enumerate(rows))
        return cls(lines=tuple(lines), next_id=len(rows))

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(line.path for line in self.lines))

    @property
    def size(self) -> int:
        return sum(len(line.text) + 1 for line in self.lines)

    @property
    def documents(self) -> tuple[Document, ...]:
        return tuple(Document(path, self.text(path)) for path in self.paths)

    def file(self, path: str) -> list[DraftLine]:
        return [line for line in self.lines if line.path == path]

    def text(self, path: str) -> str:
        return "".join(f"{line.text}\n" for line in self.file(path))

    def layout(self, path: str) -> Layout:
        return layout_of(self.text(path))

    def saved_as(self, plan: Plan) -> tuple[PlanFile, ...]:
        return tuple(file.with_lines([line.text for line in self.file(file.path)]) for file in plan.files)

    def replacing(self, path: str, first: int, last: int, text: str, by: Writer) -> DraftEdit:
        return DraftEdit(tuple(self.file(path)[first - 1 : last]), text, by)

    def inserting(self, path: str, after: int, text: str, by: Writer) -> DraftEdit:
        """Never inside a code block, a table or a paragraph."""
        layout = self.layout(path)
        end = layout.verbatim.get(after) or layout.paragraph_at(after)[-1]
        spaced = f"\n{text}" if after in layout.verbatim and not text.startswith("\n") else text
        return DraftEdit((self.file(path)[end - 1],), spaced, by, "insert_after")

    def appending(self, text: str) -> DraftEdit:
        """A note at the end of the last file."""
        return self.inserting(self.paths[-1], len(self.file(self.paths[-1])), text, "note")

    def edited(self, edits: Iterable[DraftEdit]) -> "Draft":
        lines, next_id = list(self.lines), self.next_id
        for edit in edits:
            start, stop = _span(lines, edit)
            replaced, anchor, new = lines[start:stop], edit.lines[0], []
            origin = anchor.origin
            for text in edit.new_lines:
                line = next((old for old in replaced if old.text == text), None)
                if line:
                    replaced = replaced[replaced.index(line) + 1 :]
                line = line or DraftLine(id=next_id, path=anchor.path, text=text, origin=origin, by=edit.by)
                origin, next_id = line.origin, next_id + 1
                new.append(line)
            lines[start:stop] = new
        return Draft(lines=tuple(lines), next_id=next_id)


def _span(lines: list[DraftLine], edit: DraftEdit) -> tuple[int, int]:
    """Where the new lines go. If an earlier edit replaced the edited lines, they go after the replacement."""
    wanted, last = [line.id for line in edit.lines], edit.lines[-1]
    ids = [line.id for line in lines]
    start = ids.index(wanted[0]) if wanted[0] in ids else 0
    stop = start + len(wanted)
    if ids[start:stop] != wanted:
        own = [at for at, line in enumerate(lines) if line.path == last.path] or [len(lines)]
        stop = max((at + 1 for at in own if at < len(lines) and lines[at].origin <= last.origin), default=own[0])
        return stop, stop
    if edit.action == "replace":
        return start, stop
    if edit.action == "insert_before":
        return start, start
    while stop < len(lines) and lines[stop].by == "note" and lines[stop].path == last.path:
        stop += 1
    return stop, stop
