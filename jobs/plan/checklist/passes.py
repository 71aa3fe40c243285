"""One pass of a checklist: evaluate, edit, consolidate."""

from collections.abc import Sequence

from pydantic import Field

from config.checklists.format import Checklist, ChecklistQuestion
from config.text import plural, shorten
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import PlanFinding, PlanSeverity
from jobs.model.question import ModelAnswer
from jobs.plan.checklist.evaluators import EvaluatorAnswer, evaluate
from jobs.plan.checklist.state import ChecklistState, after_pass, question_raised
from jobs.plan.context import PlanContext, Rewrite, rewrite_error
from jobs.plan.draft import Draft, DraftEdit
from jobs.plan.safe_edits import apply_rewrites, may_reword, with_mark, without_comments

_SEVERITIES: dict[int, PlanSeverity] = {3: "Critical", 2: "Moderate", 1: "Suggestion"}


class Consolidation(ModelAnswer, title="Consolidation"):
    description = "Edits that make the plan shorter and leave its meaning alone."

    edits: list[Rewrite]
    summary: str = Field(description="One sentence on what was merged or removed.")


def initial_state(checklist: Checklist) -> ChecklistState:
    labels = [
        {"id": q.id, "title": q.title, "gate": 4 - q.weight, "owners": checklist.owners_of(q)}
        for q in checklist.questions
    ]
    probed = [q.id for q in checklist.questions if q.probe]
    return ChecklistState.model_validate({"name": checklist.name, "questions": labels, "probed": probed})


def run_pass(
    context: PlanContext, checklist: Checklist, loop: ChecklistState, draft: Draft, replies: Sequence[str]
) -> tuple[ChecklistState, Draft]:
    number, submitted = len(loop.passes) + 1, Draft.of(context.request.plan)
    read = submitted if number == 1 else draft
    evaluation, judged = evaluate(context, checklist, read, loop.memo, replies)
    evaluation = evaluation.replace(is_of_submitted=read == submitted, is_of_draft=read == draft)
    if waiting := question_raised(loop, evaluation):
        return waiting, draft
    still_open = loop.with_status(evaluation.answers, "NEEDS_UPDATE", 1, 2, 3)
    edits = {q: _edit(q, judged.get(q.id), read, _mark(loop)) for q in checklist.questions if q.id in still_open}
    revised, applied, consolidation = _revise(context, loop, draft, edits)
    reported = {finding.source for finding in loop.findings}
    found = [
        _finding(question, evaluation.answers[question.id].note, edit, number, question.id in applied)
        for question, edit in edits.items()
        if question.id not in reported
    ]
    return after_pass(loop, evaluation, applied, consolidation).replace(findings=(*loop.findings, *found)), revised


def with_answer(loop: ChecklistState, draft: Draft, answer: str) -> Draft:
    """Writes the answer to the gate's question into the plan, since the last pass judges the plan and nothing else."""
    text = f"\nDecided for {', '.join(loop.open_question_ids)}: {answer}"
    return draft.edited([draft.appending(with_mark(text, _mark(loop)))])


def _mark(loop: ChecklistState) -> str:
    return f"<!-- {loop.name}-plan -->"


def _edit(question: ChecklistQuestion, answer: EvaluatorAnswer | None, read: Draft, mark: str) -> DraftEdit:
    if answer is None:
        assert question.probe
        return read.appending(with_mark(f"\n{question.probe.step}", mark))
    at, fix = answer.at, answer.fix
    assert at
    assert fix
    if fix.action == "replace" and may_reword(read, at.line_in(read), fix.text):
        text = fix.text if at.line in read.layout(at.path).verbatim else with_mark(fix.text, mark)
        return read.replacing(at.path, at.line, at.line, text, "revision")
    return read.inserting(at.path, at.line, with_mark(fix.text, mark), "note")


def _finding(question: ChecklistQuestion, note: str, edit: DraftEdit, number: int, fixed: bool) -> PlanFinding:
    finding = edit.lines[0].finding(question.id, _SEVERITIES[question.weight], f"{question.title}: {note}")
    return edit.suggested_in(finding).replace(step=number, suggestion=without_comments(edit.text).strip(), fixed=fixed)


def _revise(
    context: PlanContext, loop: ChecklistState, draft: Draft, edits: dict[ChecklistQuestion, DraftEdit]
) -> tuple[Draft, list[str], str]:
    """From the second pass, the plan grows only by what a blocking or important finding needs."""
    present = {line.text for line in draft.lines if line.by != "author"}
    new = {question: edit for question, edit in edits.items() if not present >= set(filter(None, edit.new_lines))}
    needed = {question.id: edit for question, edit in new.items() if question.weight > 1 or not loop.passes}
    revised, applied = draft.edited(needed.values()), list(needed)
    remarks: list[str] = []
    if context.model and needed and (loop.passes or len(needed) > 1):
        revised, remark = _consolidate(context, revised, revised.size - draft.size if loop.passes else 0, _mark(loop))
        remarks.append(remark)
    for question, edit in new.items():
        if question.id not in needed and (longer := revised.edited([edit])).size <= draft.size:
            revised, applied = longer, [*applied, question.id]
    if loop.passes and revised.size > draft.size:
        remarks.append(f"The fixes need {plural(revised.size - draft.size, 'more character')} than could be saved.")
    return revised, applied, " ".join(filter(None, remarks))


def _consolidate(context: PlanContext, draft: Draft, excess: int, mark: str) -> tuple[Draft, str]:
    item = f"Save at least {excess} characters." if excess > 0 else "Only merge the notes, where they overlap."
    question = context.question(
        "consolidation", Consolidation, draft, item, lambda answer: rewrite_error(answer.edits, draft), with_tools=False
    )
    answer = context.ask(question)
    if isinstance(answer, Undecided):
        return draft, f"Not consolidated. {answer.reason}"
    result, refusals = apply_rewrites(draft, answer.edits, mark)
    if not refusals and result.size >= draft.size:
        return draft, "Nothing to merge."
    return result, refusals or shorten(answer.summary, 200)
