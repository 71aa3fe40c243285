"""One pass of a checklist: answer its questions by triage, code and evaluators, then edit and consolidate."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from config.checklists.format import Checklist, ChecklistQuestion, Evaluator
from config.text import plural, sentences, shorten
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import EvaluatorStatus, PlanFinding, PlanSeverity, QuestionAnswer
from jobs.model.fence import fence
from jobs.model.question import ModelAnswer, Question
from jobs.plan.context import PlanCitation, PlanContext, Rewrite, rewrite_error
from jobs.plan.draft import Draft, DraftEdit
from jobs.plan.safe_edits import apply_rewrites, may_reword, with_mark, without_comments
from jobs.plan.state import Answers, ChecklistState, PassEvaluation, after_pass, question_raised
from jobs.plan.triage import answer_by_code, needed_evaluators

_SEVERITIES: dict[int, PlanSeverity] = {3: "Critical", 2: "Moderate", 1: "Suggestion"}
_MAX_SENTENCES = 3
_MAX_FIX_CHARACTERS = 900
_URGENCY = ("N/A", "PASS", "cannot_tell", "NEEDS_UPDATE")
_SKIPPED = QuestionAnswer(status="N/A", note="The plan does not touch this evaluator's field.")


class PlanFix(ModelAnswer, title="Fix"):
    description = "What mends the plan."

    action: Literal["insert_after", "replace"] = Field(description="What to do at the line given in `at`.")
    text: str = Field(description="Markdown, ready to stand in the plan. At most three sentences.")


class EvaluatorAnswer(ModelAnswer, title="Judgement"):
    description = "The answer to one question."

    id: str
    status: Literal["cannot_tell", "NEEDS_UPDATE", "PASS", "N/A"]
    note: str = Field(description="One sentence. For `cannot_tell`, the question to put to the plan's owner.")
    at: PlanCitation | None
    fix: PlanFix | None


class Evaluation(ModelAnswer, title="Evaluation"):
    description = "One answer for each question that you were given."

    answers: list[EvaluatorAnswer]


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


def evaluate(
    context: PlanContext, checklist: Checklist, draft: Draft, memoised: Collection[str], replies: Sequence[str]
) -> tuple[PassEvaluation, dict[str, EvaluatorAnswer]]:
    """`replies` are people's answers to earlier questions. The evaluators' own answers have the lines and the fixes."""
    needed = needed_evaluators(checklist, draft)
    questions = [q for q in checklist.questions if q.id not in memoised]
    by_code = {q.id: found for q in questions if q.probe and (found := answer_by_code(q.probe, draft, context.files))}
    # A probed question is never N/A because its evaluator is skipped: what code leaves open goes to another.
    unowned = [q for q in questions if not set(checklist.owners_of(q)) & set(needed)]
    reassigned = {q.id: (needed[0],) for q in unowned if q.probe and q.id not in by_code}
    skipped = {q.id: _SKIPPED for q in unowned if q.id not in reassigned}
    remaining = [q for q in questions if q.id not in by_code or by_code[q.id].status != "N/A"]
    owners = {q.id: checklist.owners_of(q) for q in remaining} | reassigned
    assigned = {name: own for name in needed if (own := [q for q in remaining if name in owners[q.id]])}

    evaluators = {evaluator.id: evaluator for evaluator in checklist.evaluators}
    absent = [evaluator for evaluator in checklist.evaluators if evaluator.id not in needed]
    appendix = [fence("checklist", "\n\n".join(map(_describe, checklist.questions)))]

    def question_for(name: str) -> Question[Evaluation]:
        item = _instructions(evaluators[name], assigned[name], absent, by_code, replies)
        check = partial(_evaluation_error, assigned[name], by_code, draft)
        return context.question("evaluator", Evaluation, draft, item, check, appendix=appendix)

    results = dict(zip(assigned, context.ask_all(map(question_for, assigned)), strict=True))
    errors = {name: result for name, result in results.items() if isinstance(result, Undecided)}
    judged = _merge([answer for found in results.values() if isinstance(found, Evaluation) for answer in found.answers])
    answers = skipped | by_code | {q.id: _question_answer(q, judged[q.id]) for q in questions if q.id in judged}
    statuses = {name: _evaluator_status(name, needed, results) for name in evaluators}
    return PassEvaluation(evaluators=statuses, answers=answers, faults=errors), judged


def _describe(question: ChecklistQuestion) -> str:
    weight = {3: "blocking", 2: "important", 1: "advisory"}[question.weight]
    return f"{question.id}, {question.title} ({weight})\n{question.ask}\nN/A when: {question.not_applicable}"


def _instructions(
    evaluator: Evaluator,
    own: list[ChecklistQuestion],
    absent: list[Evaluator],
    by_code: Answers,
    replies: Sequence[str],
) -> str:
    parts = [f"You are the `{evaluator.id}` evaluator. {evaluator.lens}", f"Answer: {', '.join(q.id for q in own)}."]
    if absent and (shared := ", ".join(q.id for q in own if q.owner.lower() != evaluator.id.lower())):
        lenses = " ".join(other.lens for other in absent)
        parts.append(f"Nobody else answers {shared}, so judge that through this second lens as well. {lenses}")
    parts += [fence("lookup", f"{q.id}: {by_code[q.id].note}") for q in own if q.id in by_code]
    return "\n\n".join([*parts, *(fence("owner-reply", reply) for reply in replies)])


def _evaluation_error(own: list[ChecklistQuestion], by_code: Answers, draft: Draft, result: Evaluation) -> str | None:
    if sorted(answer.id for answer in result.answers) != sorted(q.id for q in own):
        return f"answer each of these once, and no others: {', '.join(q.id for q in own)}"
    errors = ((answer.id, _answer_error(answer, by_code.get(answer.id), draft)) for answer in result.answers)
    return "; ".join(f"{name}: {error}" for name, error in errors if error) or None


def _answer_error(answer: EvaluatorAnswer, by_code: QuestionAnswer | None, draft: Draft) -> str | None:
    status, at, fix = answer.status, answer.at, answer.fix
    if by_code and status == "N/A":
        return "this question applies to the plan"
    if by_code and by_code.status == "NEEDS_UPDATE" and status == "PASS":
        return at.error_in(draft) if at else "the lookup found no such step, so cite the one that you mean"
    if status != "NEEDS_UPDATE":
        return None
    if at is None or fix is None or not without_comments(fix.text).strip():
        return "give the line and the fix"
    count = sum(any(map(str.isalpha, sentence)) for sentence in sentences(fix.text))
    if count > _MAX_SENTENCES or len(fix.text) > _MAX_FIX_CHARACTERS:
        return f"a fix has at most {_MAX_SENTENCES} sentences and {_MAX_FIX_CHARACTERS} characters"
    return at.error_in(draft)


def _merge(answers: list[EvaluatorAnswer]) -> dict[str, EvaluatorAnswer]:
    """Of two answers to a shared question the worse wins. Of two fixes, the one with more code, then the shorter."""

    def rank(answer: EvaluatorAnswer) -> tuple[int, int, int]:
        text = answer.fix.text if answer.fix else ""
        return _URGENCY.index(answer.status), text.count("`"), -len(text)

    merged: dict[str, EvaluatorAnswer] = {}
    for answer in sorted(answers, key=rank):
        other, merged[answer.id] = merged.get(answer.id), answer
        if other and other.status == answer.status == "NEEDS_UPDATE" and other.note != answer.note:
            merged[answer.id] = answer.model_copy(update={"note": f"{answer.note} {other.note}"})
    return merged


def _question_answer(question: ChecklistQuestion, answer: EvaluatorAnswer) -> QuestionAnswer:
    if answer.status == "cannot_tell":
        return QuestionAnswer(status="PASS" if question.weight == 1 else "UNDECIDED", note=answer.note)
    return QuestionAnswer(status=answer.status, note=answer.note)


def _evaluator_status(name: str, needed: list[str], results: dict[str, Evaluation | Undecided]) -> EvaluatorStatus:
    if name not in results:
        return "memoised" if name in needed else "skipped"
    return "silent" if isinstance(results[name], Undecided) else "answered"
