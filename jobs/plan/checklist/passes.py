"""One pass of a checklist: read, edit, consolidate."""

from collections.abc import Sequence

from pydantic import Field

from config.checklists.format import Checklist, ChecklistQuestion
from config.text import plural, shorten
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import Grade, PlanFinding, QuestionLabel
from jobs.model.question import ModelAnswer
from jobs.plan.briefing import Rewrite, rewrites_fault
from jobs.plan.checklist.evaluators import Judgement, Panel
from jobs.plan.checklist.loop import Loop, after_pass, question_raised
from jobs.plan.draft import Draft, Edit
from jobs.plan.findings import finding_at, with_replacement
from jobs.plan.keeping import may_reword, without_comments
from jobs.plan.tidying import marked, tidied

_GRADES: dict[int, Grade] = {3: "Critical", 2: "Moderate", 1: "Suggestion"}


class Consolidation(ModelAnswer, title="Consolidation"):
    description = "Edits that make the plan shorter and leave its meaning alone."

    edits: list[Rewrite]
    summary: str = Field(description="One sentence on what was merged or removed.")


def new_loop(checklist: Checklist) -> Loop:
    labels = (
        QuestionLabel.model_validate(
            {"id": q.id, "title": q.title, "gate": 4 - q.weight, "owners": checklist.owners_of(q)}
        )
        for q in checklist.questions
    )
    return Loop(
        name=checklist.name, questions=tuple(labels), probed=tuple(q.id for q in checklist.questions if q.probe)
    )


def run_pass(panel: Panel, loop: Loop, submitted: Draft, draft: Draft, told: Sequence[str]) -> tuple[Loop, Draft]:
    number = len(loop.passes) + 1
    read = submitted if number == 1 else draft
    reading, judged = panel.read(read, loop.memo, told)
    reading = reading.model_copy(update={"is_of_submitted": read == submitted, "is_of_draft": read == draft})
    if asking := question_raised(loop, reading):
        return asking, draft
    still_open = loop.having(reading.answers, "NEEDS_UPDATE", 1, 2, 3)
    edits = {q: _edit(q, judged.get(q.id), read, _mark(loop)) for q in panel.checklist.questions if q.id in still_open}
    revised, applied, consolidation = _revise(panel, loop, draft, edits)
    earlier = {each.source for each in loop.findings}
    found = [
        _finding(question, reading.answers[question.id].note, edit, number, question.id in applied)
        for question, edit in edits.items()
        if question.id not in earlier
    ]
    return after_pass(loop, reading, applied, consolidation).changed(findings=(*loop.findings, *found)), revised


def with_answer(loop: Loop, draft: Draft, answer: str) -> Draft:
    """Writes the answer to the gate's question into the plan, since the last pass judges the plan and nothing else."""
    path = draft.paths[-1]
    text = marked(f"\nDecided for {', '.join(loop.asking_about)}: {answer}", _mark(loop))
    return draft.edited([draft.inserting(path, len(draft.file(path)), text, "note")])


def _mark(loop: Loop) -> str:
    return f"<!-- {loop.name}-plan -->"


def _edit(question: ChecklistQuestion, judgement: Judgement | None, read: Draft, mark: str) -> Edit:
    if judgement is None:
        assert question.probe
        path = read.paths[-1]
        return read.inserting(path, len(read.file(path)), marked(f"\n{question.probe.step}", mark), "note")
    at, fix = judgement.at, judgement.fix
    assert at
    assert fix
    if fix.action == "replace" and may_reword(read, at.find(read), fix.text):
        text = fix.text if at.line in read.layout(at.path).solid else marked(fix.text, mark)
        return read.replacing(at.path, at.line, at.line, text, "revision")
    return read.inserting(at.path, at.line, marked(fix.text, mark), "note")


def _finding(question: ChecklistQuestion, note: str, edit: Edit, number: int, is_fixed: bool) -> PlanFinding:
    finding = finding_at(edit.lines[0], question.id, _GRADES[question.weight], f"{question.title}: {note}", step=number)
    suggestion = without_comments(edit.text).strip()
    return with_replacement(finding, edit).model_copy(update={"suggestion": suggestion, "fixed": is_fixed})


def _revise(
    panel: Panel, loop: Loop, draft: Draft, edits: dict[ChecklistQuestion, Edit]
) -> tuple[Draft, list[str], str]:
    """From the second pass, the plan grows only by what a blocking or important finding needs."""
    present = {line.text for line in draft.lines if line.by != "author"}
    new = {question: edit for question, edit in edits.items() if not present >= set(filter(None, edit.new_lines))}
    needed = {question.id: edit for question, edit in new.items() if question.weight > 1 or not loop.passes}
    revised, applied = draft.edited(needed.values()), list(needed)
    remarks: list[str] = []
    if needed and (loop.passes or len(needed) > 1):
        revised, remarks = _consolidate(panel, revised, revised.size - draft.size if loop.passes else 0, _mark(loop))
    for question, edit in new.items():
        if question.id not in needed and (longer := revised.edited([edit])).size <= draft.size:
            revised, applied = longer, [*applied, question.id]
    if loop.passes and revised.size > draft.size:
        remarks.append(f"The fixes need {plural(revised.size - draft.size, 'more character')} than could be saved.")
    return revised, applied, " ".join(filter(None, remarks))


def _consolidate(panel: Panel, draft: Draft, excess: int, mark: str) -> tuple[Draft, list[str]]:
    if panel.model is None:
        return draft, []
    item = f"Save at least {excess} characters." if excess > 0 else "Only merge the notes, where they overlap."
    answer = panel.model.ask(
        panel.briefing.question(
            panel.briefing.task("consolidation"),
            Consolidation,
            draft,
            item,
            lambda each: rewrites_fault(each.edits, draft),
            with_tools=False,
        )
    )
    if isinstance(answer, Undecided):
        return draft, [f"Not consolidated. {answer.reason}"]
    result, refusals = tidied(draft, answer.edits, mark)
    if not refusals and result.size >= draft.size:
        return draft, ["Nothing to merge."]
    return result, [refusals or shorten(answer.summary, 200)]
