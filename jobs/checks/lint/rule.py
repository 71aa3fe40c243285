"""What a rule is. A rule finds every fault in a file; `novelty` decides which of them the change brought."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ast_grep_py import SgNode

from config.text import shorten
from jobs.contracts.findings import Finding
from jobs.languages.nodes import line_of, lines_of
from jobs.languages.roles import Role
from jobs.languages.source import Source
from jobs.workspace.snapshot import Snapshot

ANY_LANGUAGE = "*"
_EVIDENCE_CHARACTERS = 240


@dataclass(frozen=True, slots=True)
class Hit:
    """A fault in one version of a file. It holds no node, so a tree is freed as soon as its file is done."""

    line: int
    code: str  # what the fault consists of; it stays the same when the rest of the line is edited
    scope: range  # the lines in which an edit can bring the fault about
    issue: str
    suggestion: str

    @classmethod
    def at(cls, node: SgNode, issue: str, suggestion: str, *, scope: SgNode | None = None, code: str = "") -> Self:
        return cls(line_of(node), code or node.text(), lines_of(scope or node), issue, suggestion)


@dataclass(frozen=True, slots=True)
class Sighting:
    """A hit, with its rule and its place."""

    rule: str
    path: str
    line_text: str
    hit: Hit

    def as_finding(self) -> Finding:
        evidence = shorten(self.line_text, _EVIDENCE_CHARACTERS)
        return Finding.of(
            self.rule,
            self.hit.issue,
            anchor=f"{self.hit.code}\n{evidence}",
            path=self.path,
            line=self.hit.line,
            evidence=evidence,
            suggestion=self.hit.suggestion,
        )


Finder = Callable[[Source], Iterable[Hit]]


@dataclass(frozen=True)
class Rule:
    id: str
    finders: Mapping[str, Finder]  # by `Source.language`, or ANY_LANGUAGE for the rest
    roles: tuple[Role, ...] = ("source", "script", "test")
    # For a question to the whole head commit, asked once about all new sightings. Gives those that stand.
    confirm: Callable[[Sequence[Sighting], Snapshot], Iterable[Sighting]] | None = None

    def apply(self, source: Source) -> list[Sighting]:
        finder = self.finders.get(source.language.name) or self.finders.get(ANY_LANGUAGE)
        if finder is None or source.role not in self.roles:
            return []
        return [Sighting(self.id, source.path, source.lines[hit.line - 1], hit) for hit in finder(source)]
