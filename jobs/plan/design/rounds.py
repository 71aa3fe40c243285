"""One round of the design review: criticise, verify, revise."""

from collections.abc import Sequence

from config.text import plural
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import PlanFinding
from jobs.contracts.progress import Progress
from jobs.model.model import Model
from jobs.plan.briefing import Briefing
from jobs.plan.design import provenance
from jobs.plan.design.critic import Critic, Objection, critic_question
from jobs.plan.design.loop import Round
from jobs.plan.design.reviser import revise
from jobs.plan.design.verifiers import verify, with_verdict
from jobs.plan.draft import Draft, Edit
from jobs.plan.findings import finding_at, with_replacement

_THEIR_OWN = {"verification": "rejected", "reason": "The user wrote this plan, so its choices are the user's own."}


def run_round(
    briefing: Briefing, model: Model, critic: Critic, draft: Draft, earlier: Sequence[Round], tell: Progress
) -> tuple[Round, Draft]:
    tell("the critic reads the plan")
    critique = critic(critic_question(briefing, draft, [each for done in earlier for each in done.too_elaborate]))
    if isinstance(critique, Undecided):
        return Round(fault=critique), draft
    request = briefing.request
    backed = [(each, provenance.backing(each, request.user_words)) for each in critique.liberties]
    quotes = [edit for each, source in backed if source and (edit := provenance.quoting(each, source, draft))]
    objections = [*critique.objections, *(provenance.as_objection(each) for each, source in backed if not source)]
    findings = [_finding(each, draft, len(earlier) + 1) for each in objections]
    liberties = range(len(critique.objections), len(objections))
    for at in liberties if request.written_by_user else ():
        findings[at] = findings[at].model_copy(update=_THEIR_OWN)

    doubtful = [at for at, each in enumerate(findings) if each.severity != "Suggestion" and not each.verification]
    if doubtful:
        tell(f"verifying {plural(len(doubtful), 'finding')}")
    verdicts = verify(briefing, model, draft, [objections[at] for at in doubtful])
    for at, verdict in zip(doubtful, verdicts, strict=True):
        findings[at] = with_verdict(findings[at], verdict)
    if silent := next((each for each in verdicts if isinstance(each, Undecided)), None):
        return Round(findings=_reported(findings, liberties), fault=silent), draft

    confirmed = [at for at, each in enumerate(findings) if each.is_confirmed]
    if confirmed:
        tell(f"revising for {plural(len(confirmed), 'confirmed finding')}")
    edits = revise(briefing, model, draft, [(findings[at], objections[at].at) for at in confirmed]) if confirmed else []
    if isinstance(edits, Undecided):
        return Round(findings=_reported(findings, liberties), fault=edits), draft
    for index, at in enumerate(confirmed):
        findings[at] = _mended(findings[at], [edit for edit, mends in edits if index in mends])
    decisions = tuple(provenance.decision_of(findings[at]) for at in confirmed if at in liberties)
    revised = provenance.with_decisions(draft.edited([*(edit for edit, _ in edits), *quotes]), decisions)
    done = Round(
        findings=_reported(findings, liberties),
        decisions=decisions,
        too_elaborate=_too_elaborate(objections, findings),
        is_revised=revised != draft,
    )
    return done, revised


def _finding(objection: Objection, draft: Draft, number: int) -> PlanFinding:
    line = objection.at.find(draft)
    finding = finding_at(line, "design", objection.severity, objection.issue, step=number, about=objection.issue)
    return finding.model_copy(update={"suggestion": objection.proposal})


def _mended(finding: PlanFinding, edits: list[Edit]) -> PlanFinding:
    finding = with_replacement(finding, edits[0]) if len(edits) == 1 else finding
    return finding.model_copy(update={"fixed": bool(edits)})


def _reported(findings: list[PlanFinding], liberties: range) -> tuple[PlanFinding, ...]:
    items = findings[liberties.start :]
    return (*findings[: liberties.start], *([provenance.as_one(items)] if items else []))


def _too_elaborate(objections: list[Objection], findings: list[PlanFinding]) -> tuple[str, ...]:
    return tuple(
        f"Proposed: {objection.proposal}\nDone instead: {finding.suggestion}\nWhy: {finding.reason}"
        for objection, finding in zip(objections, findings, strict=True)
        if finding.verification == "over_engineered"
    )
