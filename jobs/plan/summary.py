"""From a run that has finished, or that waits for a person, to its PlanReview. Pure."""

from collections.abc import Iterator

from jobs.contracts.findings import Undecided
from jobs.contracts.plan import (
    MAX_PASSES,
    ChecklistReview,
    DesignReview,
    OpenQuestion,
    PlanResult,
    PlanReview,
    QuestionAnswer,
)
from jobs.plan.checklist.loop import Answers, Loop
from jobs.plan.checklist.scoring import score_of
from jobs.plan.checkpoint import Checkpoint
from jobs.plan.design.loop import outcome_of, unsettled
from jobs.plan.document import Plan, patch_between

_NOT_REACHED = QuestionAnswer(status="UNDECIDED", note="The review has not come this far.")


def summarise(plan: Plan, run: Checkpoint) -> PlanReview:
    """The result is that of the first round and the first passes, which read the plan as submitted."""
    if run.inherited:
        return run.inherited.model_copy(update={"path": plan.path})
    outcome = outcome_of(run.rounds) or "inconclusive"
    undecided = tuple(dict.fromkeys(_undecided(run)))
    fails = run.rounds[0].has_confirmed_critical or any(_blocking(each, each.submitted) for each in run.loops)
    is_unmended = any(each.is_confirmed and not each.fixed for each in run.rounds[-1].criticals)
    still_fails = is_unmended or any(_blocking(each, each.latest) for each in run.loops)
    return PlanReview(
        path=plan.path,
        result=_result(fails, bool(undecided)),
        revised_result=_result(still_fails, bool(undecided) or outcome == "round_limit"),
        checklists=tuple(map(_checklist, run.loops)),
        design=DesignReview(
            rounds=len(run.rounds),
            outcome=outcome,
            findings=tuple(finding for each in run.rounds for finding in each.findings),
            critic=run.critic,
            focus=run.focus,
        ),
        organisation=run.organisation or _NOT_REACHED,
        references=run.references,
        decisions=tuple(dict.fromkeys(decision for each in run.rounds for decision in each.decisions)),
        patch=patch_between(plan, run.draft.saved_as(plan)),
        question=open_question(run),
        undecided=undecided,
        notes=run.notes,
    )


def as_applied(review: PlanReview) -> PlanReview | None:
    """The review that the revision inherits. None if a limit or a fault cut the run short."""
    if review.revised_result != "pass" or not review.patch or not all(each.converged for each in review.checklists):
        return None
    checklists = (each.model_copy(update={"submitted": each.revised, "findings": ()}) for each in review.checklists)
    return review.model_copy(
        update={
            "result": review.revised_result,
            "checklists": tuple(checklists),
            "design": review.design.model_copy(update={"findings": ()}),
            "references": (),
            "patch": "",
            "inherited": True,
        }
    )


def open_question(run: Checkpoint) -> OpenQuestion | None:
    if (loop := run.asking) is None:
        return None
    titles = {each.id: each.title for each in loop.questions}
    points = [f"{name} ({titles[name]}): {loop.latest[name].note}" for name in loop.asking_about]
    opening = (
        "The plan and the repository do not settle this."
        if loop.pending
        else f"After {MAX_PASSES} passes this still blocks the plan. How should it be resolved?"
    )
    return OpenQuestion(
        kind="unclear" if loop.pending else "gate",
        checklist=loop.name,
        about=tuple(loop.asking_about),
        text="\n".join([opening, *points]),
    )


def _result(fails: bool, is_unknown: bool) -> PlanResult:
    return "fail" if fails else "inconclusive" if is_unknown else "pass"


def _blocking(loop: Loop, answers: Answers) -> bool:
    return bool(set(loop.having(answers, "NEEDS_UPDATE", 1)) - set(loop.overridden))


def _checklist(loop: Loop) -> ChecklistReview:
    return ChecklistReview.model_validate(
        {
            "name": loop.name,
            "passes": len(loop.passes),
            "converged": loop.state in ("clean", "plateau"),
            "ending": "waiting" if loop.is_asking or loop.state == "running" else loop.state,
            "submitted": score_of(loop.questions, loop.submitted),
            "revised": score_of(loop.questions, loop.latest),
            "questions": loop.questions,
            "history": [each.report for each in loop.passes],
            "findings": loop.findings,
            "override": loop.override,
            "overridden": loop.overridden,
        }
    )


def _undecided(run: Checkpoint) -> Iterator[Undecided]:
    yield from (each.fault for each in run.rounds if each.fault)
    for finding in unsettled(run.rounds) if not run.rounds[-1].fault else ():
        reason = f"A verifier could not settle a Critical finding, so a person has to: {finding.issue}"
        yield Undecided(code="plan-disputed", reason=reason)
    if run.asking:
        yield Undecided(code="plan-question", reason="The review waits for an answer to its question.")
        return
    for loop in run.loops:
        yield from _unanswered(loop)


def _unanswered(loop: Loop) -> Iterator[Undecided]:
    unknown = {*loop.having(loop.submitted, "UNDECIDED", 1, 2), *loop.having(loop.latest, "UNDECIDED", 1, 2)}
    unknown -= set(loop.overridden)
    if not unknown and loop.state != "inconclusive":
        return
    faults = [fault for each in loop.passes for fault in each.reading.faults.values()]
    names = ", ".join(each.id for each in loop.questions if each.id in unknown)
    reason = f"The plan does not say enough to judge {names}. Add it to the plan, or answer when asked."
    yield from faults or [Undecided(code="plan-unclear", reason=reason)]
