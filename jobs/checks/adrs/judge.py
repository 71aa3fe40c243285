"""Asks the model whether the change contradicts an accepted decision, or makes one that has no record."""

from collections.abc import Sequence

from pydantic import Field

from config.text import shorten
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Document
from jobs.model.conflicts import Conflict, ConflictJudge
from jobs.model.model import Model
from jobs.model.question import ModelAnswer
from jobs.model.sources import Sources
from jobs.model.verify import TEXT_CHARACTERS, Citation
from jobs.verdict.gate import limit_notes
from jobs.workspace.change import Change


class UnrecordedDecision(ModelAnswer, title="Unrecorded"):
    code: Citation = Field(description="An added line that brings it in.")
    what: str = Field(description="A few words that name the dependency, interface or service.")


class AdrAnswer(ModelAnswer, title="AdrReading"):
    description = "How a change stands to the project's decisions. Both lists are usually empty."

    contradictions: list[Conflict]
    unrecorded: list[UnrecordedDecision]


def judge_adrs(model: Model, change: Change, sources: Sources, accepted: Sequence[Document]) -> CheckResult:
    def unrecorded(answer: AdrAnswer) -> tuple[str, ...]:
        notes = [
            f"No record covers {shorten(decision.what, TEXT_CHARACTERS).removesuffix('.')} ({decision.code.place})."
            for decision in answer.unrecorded
            if decision.code.is_changed(change) and not decision.code.error_in(sources)
        ]
        return limit_notes(notes)

    judge = ConflictJudge(model, sources, accepted, topic="gate/adrs", noun="record")
    return judge.find(
        "adr-sync",
        AdrAnswer,
        "\n\n".join(judge.documents.blocks) or "No record is accepted yet.",
        conflicts=lambda answer: answer.contradictions,
        suggest=lambda _: "Follow the decision, or add a record that supersedes it.",
        notes=unrecorded,
    )
