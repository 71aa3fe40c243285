"""A document and a change that disagree. One model finds such conflicts, and another confirms each."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import Field

from config.policy import GateCheckId
from config.prompts.loader import prompt
from config.text import plural, shorten, split_lines
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.model.citations import Citation, Verification, citations_fault, is_changed
from jobs.model.fence import fence
from jobs.model.model import Model
from jobs.model.overview import Shown
from jobs.model.question import Answer, Question
from jobs.model.sources import Sources
from jobs.workspace.change import Change

TEXT_CHARACTERS = 400


class Conflict(Answer, title="Conflict"):
    statement: Citation = Field(description="The document's words, from `head`.")
    cause: Citation = Field(description="A line that the change adds (`head`) or removes (`base`).")
    issue: str = Field(description="One sentence: what the document says, and what the code now does.")


class ConflictVerification(Verification, title="ConflictVerification"):
    description = "Whether a suspected conflict is real."


C = TypeVar("C", bound=Conflict)


@dataclass(frozen=True)
class ConflictJudge(Generic[C]):
    check: GateCheckId
    topic: str  # the prompt that says what a conflict is
    model: Model
    change: Change
    sources: Sources
    context: tuple[str, ...]
    documents: Collection[str]  # the paths that a statement may come from
    suggest: Callable[[C], str]

    def evidence_fault(self, conflicts: Iterable[C]) -> str | None:
        """Made for the first question's `check`."""
        return "; ".join(filter(None, map(self._evidence_fault, conflicts))) or None

    def confirm(self, conflicts: Sequence[C]) -> CheckResult:
        suspects = {(each.statement.path, each.statement.line): each for each in conflicts}
        return CheckResult.join(self.model.each(self._confirm, [suspects[place] for place in sorted(suspects)]))

    def _evidence_fault(self, conflict: C) -> str | None:
        statement = conflict.statement
        if statement.origin != "head" or statement.path not in self.documents:
            return f"{shorten(statement.path, 200)} is not one of the documents in question, cited as `head`"
        if not is_changed(conflict.cause, self.change):
            return f"the change neither adds nor removes {shorten(conflict.cause.place, 200)}"
        if not conflict.issue.strip():
            return "an issue is empty"
        return citations_fault((statement, conflict.cause), self.sources)

    def _confirm(self, conflict: C) -> CheckResult:
        issue = shorten(conflict.issue, TEXT_CHARACTERS)
        verification = self.model.ask(
            Question(
                prompt=prompt(self.topic, "gate/conflict-verify"),
                answer=ConflictVerification,
                context=self.context,
                item=fence("claim", f"Document: {conflict.statement}\nChange: {conflict.cause}\nClaim: {issue}"),
                role="verifier",
                sources=self.sources,
                check=lambda answer: answer.fault(self.sources),
            )
        )
        if isinstance(verification, Undecided):
            return CheckResult(undecided=(verification,))
        if verification.outcome == "cannot_tell":
            return CheckResult(notes=(f"Suspected at {conflict.statement.place}, and not confirmed: {issue}",))
        return CheckResult(findings=(self._finding(conflict),) if verification.outcome == "confirmed" else ())

    def _finding(self, conflict: C) -> Finding:
        statement = conflict.statement
        return Finding.of(
            self.check,
            shorten(conflict.issue, TEXT_CHARACTERS),
            anchor=split_lines(self.change.head.text(statement.path) or "")[statement.line - 1],
            path=statement.path,
            line=statement.line,
            suggestion=self.suggest(conflict),
            evidence=f"{statement}; {conflict.cause}",
        )


def reach(diffs: Shown, documents: Shown, noun: str) -> tuple[str, ...]:
    """A note on what was too much to put before the model, if anything was."""
    parts = [plural(shown.unshown, name) for shown, name in ((diffs, "diff"), (documents, noun)) if shown.unshown]
    return (f"For their size, {' and '.join(parts)} were left for the model to look up.",) if parts else ()
