"""The working copy. Each line remembers where it stands in the submitted plan, and who wrote it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from jobs.contracts.base import Value
from jobs.contracts.requirements import Document
from jobs.plan.document import Plan, PlanFile
from jobs.plan.layout import Layout, layout_of

# A note is the review's own remark, and draws no findings. That is known from here, never from a mark in the text.
Writer = Literal["author", "revision", "note"]


class Line(Value):
    id: int
    path: str
    text: str
    origin: int  # the submitted line that this is, replaces or follows
    by: Writer = "author"


@dataclass(frozen=True)
class Edit:
    """Holds lines and not their numbers, so an edit made on one version of the plan applies to a later one."""

    lines: tuple[Line, ...]
    text: str
    by: Writer
    action: Literal["replace", "insert_after", "insert_before"] = "replace"

    @property
    def new_lines(self) -> list[str]:
        return self.text.replace("\r", "").split("\n") if self.text else []

    @property
    def suggestion(self) -> str | None:
        """What to put in place of the submitted lines to make this edit alone, if it touches no others."""
        first = self.lines[0].origin
        if any(line.by != "author" or line.origin != first + at for at, line in enumerate(self.lines)):
            return None
        old, new = [line.text for line in self.lines], self.new_lines
        return "\n".join({"replace": new, "insert_after": old + new, "insert_before": new + old}[self.action])


class Draft(Value):
    lines: tuple[Line, ...]
    next_id: int

    @classmethod
    def of(cls, plan: Plan) -> Self:
        rows = [(file.path, number, text) for file in plan.files for number, text in enumerate(file.lines, 1)]
        lines = (Line(id=at, path=path, text=text, origin=number) for at, (path, number, text) in enumerate(rows))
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

    def file(self, path: str) -> list[Line]:
        return [line for line in self.lines if line.path == path]

    def text(self, path: str) -> str:
        return "".join(f"{line.text}\n" for line in self.file(path))

    def layout(self, path: str) -> Layout:
        return layout_of(self.text(path))

    def saved_as(self, plan: Plan) -> tuple[PlanFile, ...]:
        return tuple(file.with_lines([line.text for line in self.file(file.path)]) for file in plan.files)

    def replacing(self, path: str, first: int, last: int, text: str, by: Writer) -> Edit:
        return Edit(tuple(self.file(path)[first - 1 : last]), text, by)

    def inserting(self, path: str, after: int, text: str, by: Writer) -> Edit:
        """Never inside a code block, a table or a paragraph."""
        layout = self.layout(path)
        end = layout.solid.get(after) or layout.runs.get(after, [after])[-1]
        parted = f"\n{text}" if after in layout.solid and not text.startswith("\n") else text
        return Edit((self.file(path)[end - 1],), parted, by, "insert_after")

    def edited(self, edits: Iterable[Edit]) -> "Draft":
        lines, next_id = list(self.lines), self.next_id
        for edit in edits:
            start, stop = _span(lines, edit)
            replaced, anchor, new = lines[start:stop], edit.lines[0], []
            origin = anchor.origin
            for text in edit.new_lines:
                line = next((each for each in replaced if each.text == text), None)
                if line:
                    replaced = replaced[replaced.index(line) + 1 :]
                line = line or Line(id=next_id, path=anchor.path, text=text, origin=origin, by=edit.by)
                origin, next_id = line.origin, next_id + 1
                new.append(line)
            lines[start:stop] = new
        return Draft(lines=tuple(lines), next_id=next_id)


def _span(lines: list[Line], edit: Edit) -> tuple[int, int]:
    """Where the new lines go. If an earlier edit took the lines in question, they follow what stands in their place."""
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
