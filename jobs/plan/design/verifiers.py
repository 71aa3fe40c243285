"""An independent second look at each finding."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from jobs.contracts.findings import Undecided
from jobs.contracts.plan import PlanFinding
from jobs.model.citations import Citation, citation_errors
from jobs.model.fence import fence
from jobs.model.model import Model
from jobs.model.question import ModelAnswer
from jobs.plan.briefing import Briefing
from jobs.plan.design.critic import Objection
from jobs.plan.draft import Draft


class FindingVerdict(ModelAnswer, title="FindingVerdict"):
    description = "Whether the finding holds."

    outcome: Literal["undecided", "rejected", "partly_confirmed", "over_engineered", "confirmed"]
    reason: str = Field(description="One or two sentences. For `partly_confirmed`, say which part holds.")
    simpler_fix: str = Field(description="For `over_engineered`, the change to make instead. Else empty.")
    citations: list[Citation]


def verify(
    briefing: Briefing, model: Model, draft: Draft, objections: Sequence[Objection]
) -> list[FindingVerdict | Undecided]:
    """Each verifier sees one finding, word for word, and nothing of the others."""
    task, sources = briefing.task("verifier"), briefing.sources(draft)

    def fault(verdict: FindingVerdict) -> str | None:
        if verdict.outcome != "undecided" and not verdict.citations:
            return "cite what your outcome rests on"
        if verdict.outcome == "over_engineered" and not verdict.simpler_fix.strip():
            return "give the simpler fix"
        return citation_errors(verdict.citations, sources)

    return model.ask_all(
        briefing.question(task, FindingVerdict, draft, fence("finding", worded(each)), fault, role="verifier")
        for each in objections
    )


def worded(objection: Objection) -> str:
    at, files = objection.at, f"\nFiles: {', '.join(objection.files)}" if objection.files else ""
    place = f"At {at.path}:{at.line}: {at.quote}"
    return f"[{objection.severity}] {objection.issue}\n{place}\nProposal: {objection.proposal}{files}"


def with_verdict(finding: PlanFinding, verdict: FindingVerdict | Undecided) -> PlanFinding:
    if isinstance(verdict, Undecided):
        return finding.model_copy(update={"verification": "undecided", "reason": verdict.reason})
    return finding.model_copy(
        update={
            "verification": verdict.outcome,
            "reason": verdict.reason,
            "evidence": tuple(map(str, verdict.citations)),
            "suggestion": verdict.simpler_fix if verdict.outcome == "over_engineered" else finding.suggestion,
        }
    )
