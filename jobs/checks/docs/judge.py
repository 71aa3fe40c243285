"""Asks the model for statements that the change makes false, and for new features that the docs leave out."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.contracts.requirements import Criterion, Document
from jobs.model.conflicts import Conflict, ConflictJudge
from jobs.model.fence import fence
from jobs.model.model import Model
from jobs.model.question import ModelAnswer
from jobs.model.sources import Sources

_SUGGESTIONS = {
    "unsettled": "Which is right, the page or the code? No criterion settles it. Change the one that is wrong.",
    "code": "The criteria ask for what the code does, so update the page.",
    "docs": "The criteria ask for what the page says, so change the code.",
}


class DocsConflict(Conflict, title="Mismatch"):
    kind: Literal["untrue", "undocumented"]
    right_side: Literal["unsettled", "code", "docs"] = Field(description="The side that the criteria bear out.")


class DocsAnswer(ModelAnswer, title="DocsReading"):
    description = "Where a change leaves the docs behind. Usually nowhere."

    mismatches: list[DocsConflict]


def judge_docs(
    model: Model, sources: Sources, pages: Sequence[Document], criteria: Sequence[Criterion], known: Sequence[Finding]
) -> CheckResult:
    """Lines that are `known` to be stale are not reported twice."""

    def suggest(conflict: DocsConflict) -> str:
        if conflict.kind == "undocumented":
            return "Describe it here, with the others of its kind."
        return _SUGGESTIONS[conflict.right_side if criteria else "unsettled"]

    judge = ConflictJudge(model, sources, pages, topic="gate/docs", noun="page")
    stated = fence("criteria", "\n".join(f"- {criterion.text}" for criterion in criteria) or "None are stated.")
    return judge.find(
        "docs-alignment",
        DocsAnswer,
        "\n\n".join((stated, *judge.documents.blocks)),
        conflicts=lambda answer: answer.mismatches,
        suggest=suggest,
        known={(finding.path, finding.line) for finding in known},
    )
