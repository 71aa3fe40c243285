"""What a rule is. A rule finds every violation in a file; `baseline` decides which of them are new."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from config.text import shorten
from jobs.contracts.findings import Finding
from jobs.languages.lint import Violation
from jobs.languages.roles import Role
from jobs.languages.source import Source
from jobs.workspace.snapshot import Snapshot

_EVIDENCE_CHARACTERS = 240


class LintResult(NamedTuple):
    """A violation, with its rule and its place."""

    rule: str
    path: str
    line_text: str
    violation: Violation

    def as_finding(self) -> Finding:
        evidence = shorten(self.line_text, _EVIDENCE_CHARACTERS)
        return Finding.of(
            self.rule,
            self.violation.issue,
            anchor=f"{self.violation.code}\n{evidence}",
            path=self.path,
            line=self.violation.line,
            evidence=evidence,
            suggestion=self.violation.suggestion,
        )


class Rule(NamedTuple):
    id: str
    find: Callable[[Source], Iterable[Violation]]
    roles: tuple[Role, ...] = ("source", "script", "test")
    # Filters the new results, all at once, by what only the whole head commit can tell.
    confirm: Callable[[Sequence[LintResult], Snapshot], Iterable[LintResult]] = lambda results, _: results

    def apply(self, source: Source) -> list[LintResult]:
        violations = self.find(source) if source.role in self.roles else ()
        return [LintResult(self.id, source.path, source.lines[found.line - 1], found) for found in violations]
