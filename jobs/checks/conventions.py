"""Faults on the added lines that no syntax tree shows. One model finds them, and another confirms each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from config.policy import Policy
from config.prompts.loader import prompt
from config.text import shorten, split_lines
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.model.citations import Citation, Verification, citation_fault, citations_fault, is_added
from jobs.model.fence import fence, numbered
from jobs.model.material import Sheet
from jobs.model.model import Model
from jobs.model.overview import show_instructions
from jobs.model.question import Answer, Question
from jobs.model.sources import Sources
from jobs.workspace.change import Change

_STATED_RULES = ("convention", "import-boundary")
_TEXT_CHARACTERS = 400
_SURROUNDING_LINES = 25


class Fault(Answer, title="Fault"):
    rule: Literal[
        "convention", "import-boundary", "missing-await", "missing-error-return", "swallowed-error", "dead-code"
    ]
    code: Citation = Field(description="The added line that is at fault.")
    stated_rule: Citation | None = Field(description="For `convention` and `import-boundary`: the project's words.")
    issue: str = Field(description="One sentence: what is wrong, and what comes of it.")
    suggestion: str = Field(description="One sentence: the smallest change that mends it.")

    @property
    def broken_rule(self) -> Citation | None:
        return self.stated_rule if self.rule in _STATED_RULES else None


class ChangeReading(Answer, title="ChangeReading"):
    description = "The faults in one part of a change. Most parts have none."

    faults: list[Fault]


class FaultVerification(Verification, title="FaultVerification"):
    description = "Whether a suspected fault is real."


@dataclass(frozen=True)
class LineJudge:
    model: Model
    change: Change
    policy: Policy
    sources: Sources  # its documents are the trusted instructions

    def read(self, part: Sequence[Sheet]) -> list[Fault] | Undecided:
        """The suspects in one part that are worth verifying."""
        reading = self.model.ask(
            Question(
                prompt=prompt("review/faults", "review/faults-find"),
                answer=ChangeReading,
                context=show_instructions(self.sources),
                item="\n\n".join(sheet.fenced for sheet in part),
                sources=self.sources,
                check=lambda answer: "; ".join(filter(None, map(self._evidence_fault, answer.faults))) or None,
            )
        )
        if isinstance(reading, Undecided):
            return reading
        return [fault for fault in reading.faults if self.policy.is_on(fault.rule) and self._is_new(fault.code)]

    def verify(self, fault: Fault) -> CheckResult:
        verification = self.model.ask(
            Question(
                prompt=prompt("review/faults", "review/faults-verify"),
                answer=FaultVerification,
                context=show_instructions(self.sources),
                item=self._claim(fault),
                role="verifier",
                sources=self.sources,
                check=lambda answer: answer.fault(self.sources),
            )
        )
        if isinstance(verification, Undecided):
            return CheckResult(undecided=(verification,))
        return CheckResult(findings=(self._finding(fault),) if verification.outcome == "confirmed" else ())

    def _evidence_fault(self, fault: Fault) -> str | None:
        if fault.rule not in _STATED_RULES:
            return citation_fault(fault.code, self.sources)
        # The head's copy of the instructions is the author's to edit.
        if fault.stated_rule is None or fault.stated_rule.origin != "document":
            return f"`{fault.rule}` needs its rule cited from an instructions block, as `document`"
        return citations_fault((fault.code, fault.stated_rule), self.sources)

    def _is_new(self, code: Citation) -> bool:
        """Added, and not merely moved or indented within its file."""
        if not is_added(code, self.change):
            return False
        file = self.change.by_path[code.path]
        old, new = split_lines(self.change.old_text(file)), self._lines(code)
        words = new[code.line - 1].split()
        removed = sum(old[number - 1].split() == words for number in file.removed_lines)
        return file.status == "renamed" or removed < sum(new[at - 1].split() == words for at in file.added_lines)

    def _claim(self, fault: Fault) -> str:
        first = max(fault.code.line - _SURROUNDING_LINES, 1)
        excerpt = self._lines(fault.code)[first - 1 : fault.code.line + _SURROUNDING_LINES]
        claim = [f"Rule: {fault.rule}", f"Added line: {fault.code}", f"Claim: {shorten(fault.issue, _TEXT_CHARACTERS)}"]
        claim += [f"Stated at: {fault.broken_rule}"] if fault.broken_rule else []
        return fence("excerpt", numbered(excerpt, first), fault.code.path) + "\n\n" + fence("claim", "\n".join(claim))

    def _finding(self, fault: Fault) -> Finding:
        # Whole lines of the sources, so that neither the wording nor the length of a quote changes the id.
        code = self._lines(fault.code)[fault.code.line - 1]
        rule = fault.broken_rule
        issue = shorten(fault.issue, _TEXT_CHARACTERS)
        return Finding.of(
            fault.rule,
            f'{issue} {rule.place} says: "{shorten(rule.quote, _TEXT_CHARACTERS)}"' if rule else issue,
            anchor=code + (self._lines(rule)[rule.line - 1] if rule else ""),
            path=fault.code.path,
            line=fault.code.line,
            suggestion=shorten(fault.suggestion, _TEXT_CHARACTERS) or None,
            evidence=shorten(code, _TEXT_CHARACTERS),
        )

    def _lines(self, citation: Citation) -> list[str]:
        return split_lines(self.sources.text(citation.origin, citation.path) or "")
