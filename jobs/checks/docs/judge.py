"""The model's half of check 1: statements that the change makes false, and new surface that the docs leave out."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from config.prompts.loader import prompt
from jobs.checks.conflicts import Conflict, ConflictJudge, reach
from jobs.checks.model_context import show_documents
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.requirements import Criterion, Document
from jobs.model.fence import fence
from jobs.model.model import Model
from jobs.model.overview import show_change
from jobs.model.question import Answer, Question
from jobs.model.sources import Sources
from jobs.workspace.change import Change

_CURES = {
    "unsettled": "Which is right, the page or the code? No criterion settles it. Change the one that is wrong.",
    "code": "The criteria ask for what the code does, so update the page.",
    "docs": "The criteria ask for what the page says, so change the code.",
}


class Mismatch(Conflict, title="Mismatch"):
    kind: Literal["untrue", "undocumented"]
    right_side: Literal["unsettled", "code", "docs"] = Field(description="The side that the criteria bear out.")


class DocsReading(Answer, title="DocsReading"):
    description = "Where a change leaves the docs behind. Usually nowhere."

    mismatches: list[Mismatch]


def judge_docs(
    model: Model,
    change: Change,
    sources: Sources,
    pages: Sequence[Document],
    criteria: Sequence[Criterion],
    known: Sequence[Finding],
) -> CheckResult:
    """Lines that are `known` to be stale are not reported twice."""
    diffs, shown = show_change(change, sources), show_documents("page", pages, change)
    stated = fence("criteria", "\n".join(f"- {each.text}" for each in criteria) or "None are stated.")
    paths = {page.source for page in pages}

    def suggest(mismatch: Mismatch) -> str:
        if mismatch.kind == "undocumented":
            return "Describe it here, with the others of its kind."
        return _CURES[mismatch.right_side if criteria else "unsettled"]

    judge = ConflictJudge("docs-alignment", "gate/docs", model, change, sources, diffs.blocks, paths, suggest)
    reading = model.ask(
        Question(
            prompt=prompt("gate/docs", "gate/docs-find"),
            answer=DocsReading,
            context=diffs.blocks,
            item="\n\n".join((stated, *shown.blocks)),
            sources=sources,
            check=lambda answer: judge.evidence_fault(answer.mismatches),
        )
    )
    if isinstance(reading, Undecided):
        return CheckResult(undecided=(reading,))
    taken = {(finding.path, finding.line) for finding in known}
    fresh = [each for each in reading.mismatches if (each.statement.path, each.statement.line) not in taken]
    return CheckResult.join([judge.confirm(fresh), CheckResult(notes=reach(diffs, shown, "page"))])
