"""Answers a checklist's questions for one version of the plan: triage and code first, then the evaluators."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from config.checklists.format import Checklist, ChecklistQuestion, Evaluator
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import EvaluatorStatus, QuestionAnswer
from jobs.formats.sentences import sentences
from jobs.model.fence import fence
from jobs.model.question import ModelAnswer, Question
from jobs.plan.checklist.state import Answers, PassEvaluation
from jobs.plan.checklist.triage import answer_by_code, needed_evaluators
from jobs.plan.context import PlanCitation, PlanContext
from jobs.plan.draft import Draft
from jobs.plan.safe_edits import without_comments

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
