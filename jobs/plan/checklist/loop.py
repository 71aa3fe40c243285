"""The checklist loop's decisions, as a state machine with no I/O. A `Loop` is all that a checkpoint needs."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from jobs.contracts.base import Value
from jobs.contracts.findings import Decision, Undecided
from jobs.contracts.plan import MAX_PASSES, Attendance, Ending, PassReport, PlanFinding, QuestionAnswer, QuestionLabel

Answers = dict[str, QuestionAnswer]

_SETTLED = ("PASS", "N/A")
_LASTING_FAULTS = ("no-model", "model-budget")
_UNANSWERED = QuestionAnswer(status="UNDECIDED", note="No evaluator answered.")


class Reading(Value):
    """What triage, code and the evaluators made of one version of the plan."""

    evaluators: dict[str, Attendance]
    answers: Answers  # none for a question that is memoised or got no answer
    faults: dict[str, Undecided] = Field(default_factory=dict)  # by silent evaluator
    is_of_submitted: bool = True
    is_of_draft: bool = True  # the first reading is of the submitted text, which the design review may have changed


class Pass(Value):
    reading: Reading
    report: PassReport


class Loop(Value):
    name: str
    questions: tuple[QuestionLabel, ...]
    probed: tuple[str, ...] = ()  # questions that ask for a step, which no later edit can remove
    state: Literal["running", "asking_unclear", "asking_gate"] | Ending = "running"
    passes: tuple[Pass, ...] = ()
    memo: Answers = Field(default_factory=dict)
    findings: tuple[PlanFinding, ...] = ()
    pending: Reading | None = None  # the reading that raised an open question
    asked: tuple[str, ...] = ()
    asked_in_pass: int = 0
    override: Decision | None = None
    overridden: tuple[str, ...] = ()

    @property
    def is_asking(self) -> bool:
        return self.state in ("asking_unclear", "asking_gate")

    @property
    def latest(self) -> Answers:
        if self.pending:
            return _complete(self, self.pending)
        return self.passes[-1].report.answers if self.passes else {each.id: _UNANSWERED for each in self.questions}

    @property
    def submitted(self) -> Answers:
        """The first answer to each question that was given on the untouched text."""
        reports = [each.report.answers for each in self.passes if each.reading.is_of_submitted] or [self.latest]
        return {
            name: next((each[name] for each in reports if each[name].status != "UNDECIDED"), first)
            for name, first in reports[0].items()
        }

    @property
    def asking_about(self) -> list[str]:
        if self.pending:
            return _unclear(self, self.pending)
        return self.having(self.latest, "NEEDS_UPDATE", 1) if self.is_asking else []

    def having(self, answers: Answers, status: str, *gates: int) -> list[str]:
        wanted = (each.id for each in self.questions if each.gate in gates)
        return [name for name in wanted if name in answers and answers[name].status == status]

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


def question_raised(loop: Loop, reading: Reading) -> Loop | None:
    """Suspends the loop if an evaluator cannot tell: at most once in a pass, and once for a question."""
    if loop.asked_in_pass > len(loop.passes) or not _unclear(loop, reading):
        return None
    return loop.changed(state="asking_unclear", pending=reading, asked_in_pass=len(loop.passes) + 1)


def after_pass(loop: Loop, reading: Reading, edited: Iterable[str] = (), consolidation: str = "") -> Loop:
    report = PassReport(
        evaluators=reading.evaluators,
        answers=_complete(loop, reading),
        memoised=tuple(each.id for each in loop.questions if each.id in loop.memo),
        edited=tuple(edited),
        consolidation=consolidation,
    )
    loop = loop.changed(
        memo=loop.memo | _newly_stable(loop, reading), passes=(*loop.passes, Pass(reading=reading, report=report))
    )
    return loop.changed(state=_next_state(loop))


def after_reply(loop: Loop, *, is_answer: bool, override: Decision | None = None) -> Loop:
    """An unclear pass is read again. At the cap, an answer earns one last pass."""
    about = tuple(loop.asking_about)
    if override:
        loop = loop.changed(override=override, overridden=loop.overridden + about)
    if loop.pending:
        return loop.changed(state="running", pending=None, asked=loop.asked + about)
    return loop.changed(state="overridden" if override else "running" if is_answer else "rework")


def _unclear(loop: Loop, reading: Reading) -> list[str]:
    return [name for name in loop.having(reading.answers, "UNDECIDED", 1, 2) if name not in loop.asked]


def _complete(loop: Loop, reading: Reading) -> Answers:
    """An evaluator that is silent now, and answered clean in the pass before, keeps those answers."""
    before = loop.passes[-1] if loop.passes else None
    excused = {name for name in reading.faults if _was_clean(loop, before, name)}
    answers = {}
    for question in loop.questions:
        carried = before.report.answers[question.id] if before and excused & set(question.owners) else _UNANSWERED
        answers[question.id] = loop.memo.get(question.id) or reading.answers.get(question.id) or carried
    return answers


def _was_clean(loop: Loop, before: Pass | None, evaluator: str) -> bool:
    if before is None or before.reading.evaluators[evaluator] != "answered" or not before.reading.is_of_draft:
        return False
    own = (each for each in loop.questions if evaluator in each.owners and each.gate < 3)
    return all(before.report.answers[each.id].status in _SETTLED for each in own)


def _newly_stable(loop: Loop, reading: Reading) -> Answers:
    def is_settled(question: QuestionLabel, each: Reading) -> bool:
        attendance = {each.evaluators[owner] for owner in question.owners}
        was_read = question.id in loop.probed or ("answered" in attendance and "silent" not in attendance)
        return was_read and question.id in each.answers and each.answers[question.id].status in _SETTLED

    def is_stable(question: QuestionLabel) -> bool:
        if question.gate == 1:
            return question.id in loop.probed
        return bool(loop.passes) and is_settled(question, loop.passes[-1].reading)

    settled = (each for each in loop.questions if reading.is_of_draft and is_settled(each, reading))
    return {each.id: reading.answers[each.id] for each in settled if is_stable(each) and each.id not in loop.memo}


def _next_state(loop: Loop) -> str:
    last, before = loop.passes[-1], loop.passes[-2] if len(loop.passes) > 1 else None
    answers = last.report.answers
    is_blocked = bool(loop.having(answers, "NEEDS_UPDATE", 1))
    still_open = loop.having(answers, "NEEDS_UPDATE", 2)
    is_stable = not still_open or (
        before is not None and still_open == loop.having(before.report.answers, "NEEDS_UPDATE", 2)
    )
    unheard = {name: fault for name, fault in last.reading.faults.items() if not _was_clean(loop, before, name)}
    may_yet_answer = any(
        fault.code not in _LASTING_FAULTS and not (before and name in before.reading.faults)
        for name, fault in unheard.items()
    )
    is_done = not is_blocked and is_stable and last.reading.is_of_draft and not may_yet_answer
    if not is_done and len(loop.passes) < MAX_PASSES:
        return "running"
    if is_blocked:
        return "asking_gate" if len(loop.passes) == MAX_PASSES else "rework"
    if unheard or set(loop.having(answers, "UNDECIDED", 1, 2)) - set(loop.overridden):
        return "inconclusive"
    return "pass_limit" if not is_done else "plateau" if still_open else "clean"
