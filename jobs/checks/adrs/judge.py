"""The model's half of check 2: the change against the accepted decisions."""

from collections.abc import Sequence

from pydantic import Field

from config.prompts.loader import prompt
from config.text import shorten
from jobs.checks.conflicts import TEXT_CHARACTERS, Conflict, ConflictJudge, reach
from jobs.checks.gate_result import few
from jobs.checks.model_context import show_documents
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.model.citations import Citation, citation_fault, is_changed
from jobs.model.model import Model
from jobs.model.overview import show_change
from jobs.model.question import Answer, Question
from jobs.model.sources import Sources
from jobs.workspace.change import Change

_CURE = "Follow the decision, or add a record that supersedes it."


class Unrecorded(Answer, title="Unrecorded"):
    code: Citation = Field(description="An added line that brings it in.")
    what: str = Field(description="A few words that name the dependency, interface or service.")


class AdrReading(Answer, title="AdrReading"):
    description = "How a change stands to the project's decisions. Both lists are usually empty."

    contradictions: list[Conflict]
    unrecorded: list[Unrecorded]


def judge_adrs(model: Model, change: Change, sources: Sources, accepted: Sequence[Document]) -> CheckResult:
    diffs, records = show_change(change, sources), show_documents("record", accepted, change)
    paths = {record.source for record in accepted}
    judge = ConflictJudge[Conflict](
        "adr-sync", "gate/adrs", model, change, sources, diffs.blocks, paths, lambda _: _CURE
    )
    reading = model.ask(
        Question(
            prompt=prompt("gate/adrs", "gate/adrs-find"),
            answer=AdrReading,
            context=diffs.blocks,
            item="\n\n".join(records.blocks) or "No record is accepted yet.",
            sources=sources,
            check=lambda answer: judge.evidence_fault(answer.contradictions),
        )
    )
    if isinstance(reading, Undecided):
        return CheckResult(undecided=(reading,))
    unrecorded = [
        f"No record covers {shorten(each.what, TEXT_CHARACTERS).removesuffix('.')} ({each.code.place})."
        for each in reading.unrecorded
        if is_changed(each.code, change) and not citation_fault(each.code, sources)
    ]
    notes = CheckResult(notes=(*few(unrecorded), *reach(diffs, records, "record")))
    return CheckResult.join([judge.confirm(reading.contradictions), notes])
