"""One reading of the plan: triage and code first, then the evaluators in parallel."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pydantic import Field

from config.checklists.format import Checklist, ChecklistQuestion, Evaluator
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import Attendance, QuestionAnswer
from jobs.ecosystems.files import ProjectFiles
from jobs.formats.sentences import sentences
from jobs.model.connect import NO_MODEL
from jobs.model.fence import fence
from jobs.model.model import Model
from jobs.model.question import ModelAnswer
from jobs.plan.briefing import Briefing, Spot
from jobs.plan.checklist.loop import Answers, Reading
from jobs.plan.checklist.triage import needed_evaluators, probed
from jobs.plan.draft import Draft
from jobs.plan.keeping import without_comments

_MOST_SENTENCES = 3
_LONGEST_EDIT = 900
_URGENCY = ("N/A", "PASS", "cannot_tell", "NEEDS_UPDATE")
_SKIPPED = QuestionAnswer(status="N/A", note="The plan does not touch this evaluator's field.")


class Fix(ModelAnswer, title="Fix"):
    description = "What mends the plan."

    action: Literal["insert_after", "replace"] = Field(description="What to do at the line given in `at`.")
    text: str = Field(description="Markdown, ready to stand in the plan. At most three sentences.")


class Judgement(ModelAnswer, title="Judgement"):
    description = "The answer to one question."

    id: str
    status: Literal["cannot_tell", "NEEDS_UPDATE", "PASS", "N/A"]
    note: str = Field(description="One sentence. For `cannot_tell`, the question to put to the plan's owner.")
    at: Spot | None
    fix: Fix | None


class Evaluation(ModelAnswer, title="Evaluation"):
    description = "One answer for each question that you were given."

    answers: list[Judgement]


@dataclass(frozen=True)
class Panel:
    """The evaluators of one checklist."""

    checklist: Checklist
    briefing: Briefing
    model: Model | None
    files: ProjectFiles

    def read(
        self, draft: Draft, memoised: Collection[str], told: Sequence[str]
    ) -> tuple[Reading, dict[str, Judgement]]:
        """`told` is what people have answered. The judgements hold the places and the fixes."""
        checklist, needed = self.checklist, needed_evaluators(self.checklist, draft)
        questions = [each for each in checklist.questions if each.id not in memoised]
        by_code = {q.id: found for q in questions if q.probe and (found := probed(q.probe, draft, self.files))}
        # A probed question is never N/A for want of its evaluator: what code leaves open goes to another.
        orphans = [q for q in questions if not set(checklist.owners_of(q)) & set(needed)]
        adopted = {q.id: (needed[0],) for q in orphans if q.probe and q.id not in by_code}
        skipped = {q.id: _SKIPPED for q in orphans if q.id not in adopted}
        left = [q for q in questions if q.id not in by_code or by_code[q.id].status != "N/A"]
        owners = {q.id: checklist.owners_of(q) for q in left} | adopted
        shares = {name: own for name in needed if (own := [q for q in left if name in owners[q.id]])}
        replies = dict(zip(shares, self._ask(draft, shares, needed, by_code, told), strict=True))
        faults = {name: reply for name, reply in replies.items() if isinstance(reply, Undecided)}
        judged = _merged(
            [each for reply in replies.values() if isinstance(reply, Evaluation) for each in reply.answers]
        )
        answers = skipped | by_code | {q.id: _answer(q, judged[q.id]) for q in questions if q.id in judged}
        attendance = {each.id: _attendance(each.id, needed, replies) for each in checklist.evaluators}
        return Reading(evaluators=attendance, answers=answers, faults=faults), judged

    def _ask(
        self,
        draft: Draft,
        shares: dict[str, list[ChecklistQuestion]],
        needed: list[str],
        by_code: Answers,
        told: Sequence[str],
    ) -> list[Evaluation | Undecided]:
        if self.model is None:
            return [NO_MODEL for _ in shares]
        task = self.briefing.task("evaluator", fence("checklist", "\n\n".join(map(_worded, self.checklist.questions))))
        lenses = {each.id: each for each in self.checklist.evaluators}
        absent = [each for each in self.checklist.evaluators if each.id not in needed]
        return self.model.ask_all(
            self.briefing.question(
                task,
                Evaluation,
                draft,
                _item(lenses[name], own, absent, by_code, told),
                partial(_fault, own, by_code, draft),
            )
            for name, own in shares.items()
        )


def _worded(question: ChecklistQuestion) -> str:
    weight = {3: "blocking", 2: "important", 1: "advisory"}[question.weight]
    return f"{question.id}, {question.title} ({weight})\n{question.ask}\nN/A when: {question.not_applicable}"


def _item(
    evaluator: Evaluator, own: list[ChecklistQuestion], absent: list[Evaluator], by_code: Answers, told: Sequence[str]
) -> str:
    parts = [f"You are the `{evaluator.id}` evaluator. {evaluator.lens}", f"Answer: {', '.join(q.id for q in own)}."]
    if absent and (shared := [q.id for q in own if q.owner.lower() != evaluator.id.lower()]):
        lenses = " ".join(each.lens for each in absent)
        parts.append(
            f"Nobody else answers {', '.join(shared)}, so judge that through this second lens as well. {lenses}"
        )
    parts += [fence("lookup", f"{q.id}: {by_code[q.id].note}") for q in own if q.id in by_code]
    return "\n\n".join([*parts, *(fence("owner-reply", each) for each in told)])


def _fault(own: list[ChecklistQuestion], by_code: Answers, draft: Draft, evaluation: Evaluation) -> str | None:
    if sorted(each.id for each in evaluation.answers) != sorted(each.id for each in own):
        return f"answer each of these once, and no others: {', '.join(each.id for each in own)}"
    faults = ((each.id, _judgement_fault(each, by_code.get(each.id), draft)) for each in evaluation.answers)
    return "; ".join(f"{name}: {fault}" for name, fault in faults if fault) or None


def _judgement_fault(judgement: Judgement, by_code: QuestionAnswer | None, draft: Draft) -> str | None:
    status, fix = judgement.status, judgement.fix
    if by_code and status == "N/A":
        return "this question applies to the plan"
    if by_code and by_code.status == "NEEDS_UPDATE" and status == "PASS":
        return (
            judgement.at.fault(draft)
            if judgement.at
            else "the lookup found no such step, so cite the one that you mean"
        )
    if status != "NEEDS_UPDATE":
        return None
    if judgement.at is None or fix is None or not without_comments(fix.text).strip():
        return "give the line and the fix"
    count = sum(any(map(str.isalpha, each)) for each in sentences(fix.text))
    if count > _MOST_SENTENCES or len(fix.text) > _LONGEST_EDIT:
        return f"a fix has at most {_MOST_SENTENCES} sentences and {_LONGEST_EDIT} characters"
    return judgement.at.fault(draft)


def _merged(judgements: list[Judgement]) -> dict[str, Judgement]:
    """Of two answers to a shared question the graver stands. Of two fixes, the one that names more and says less."""

    def rank(each: Judgement) -> tuple[int, int, int]:
        text = each.fix.text if each.fix else ""
        return _URGENCY.index(each.status), text.count("`"), -len(text)

    merged: dict[str, Judgement] = {}
    for each in sorted(judgements, key=rank):
        other = merged.get(each.id)
        is_second = other is not None and other.status == each.status == "NEEDS_UPDATE" and other.note != each.note
        merged[each.id] = each.model_copy(update={"note": f"{each.note} {other.note}"}) if other and is_second else each
    return merged


def _answer(question: ChecklistQuestion, judgement: Judgement) -> QuestionAnswer:
    if judgement.status == "cannot_tell":
        return QuestionAnswer(status="PASS" if question.weight == 1 else "UNDECIDED", note=judgement.note)
    return QuestionAnswer(status=judgement.status, note=judgement.note)


def _attendance(name: str, needed: list[str], replies: dict[str, Evaluation | Undecided]) -> Attendance:
    if name not in replies:
        return "memoised" if name in needed else "skipped"
    return "silent" if isinstance(replies[name], Undecided) else "answered"
