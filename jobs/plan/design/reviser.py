"""Turns confirmed findings, and nothing else, into edits."""

from collections.abc import Sequence

from pydantic import Field

from jobs.contracts.findings import Undecided
from jobs.contracts.plan import PlanFinding
from jobs.model.fence import fence
from jobs.model.model import Model
from jobs.model.question import ModelAnswer
from jobs.plan.briefing import Briefing, Rewrite, Spot, rewrites_fault
from jobs.plan.draft import Draft, Edit
from jobs.plan.keeping import kept_lines


class Mending(Rewrite, title="Mending"):
    description = "New text for a range of the plan's lines, by the numbers in the margin."

    findings: list[int] = Field(description="The numbers of the findings that this edit mends.")


class Revision(ModelAnswer, title="Revision"):
    description = "The edits to make."

    edits: list[Mending]


def revise(
    briefing: Briefing, model: Model, draft: Draft, confirmed: Sequence[tuple[PlanFinding, Spot]]
) -> list[tuple[Edit, set[int]]] | Undecided:
    """Each edit, with the indexes of the findings that it mends."""
    numbers = set(range(1, len(confirmed) + 1))
    critical = {number for number, (each, _) in enumerate(confirmed, 1) if each.severity == "Critical"}
    kept = kept_lines(draft)

    def edit_of(each: Mending) -> Edit:
        return draft.replacing(each.path, each.first_line, each.last_line, each.text, "revision")

    def fault(revision: Revision) -> str | None:
        if found := rewrites_fault(revision.edits, draft):
            return found
        if any(not each.findings or set(each.findings) - numbers for each in revision.edits):
            return "every edit has to mend one of the findings given"
        if missed := critical - {number for each in revision.edits for number in each.findings}:
            return f"no edit mends the Critical finding {min(missed)}"
        edits = [edit_of(each) for each in revision.edits]
        if any(edit.new_lines == [line.text for line in edit.lines] for edit in edits):
            return "an edit changes nothing"
        if any(line.id in kept and line.text not in edit.new_lines for edit in edits for line in edit.lines):
            return "text under a keep mark has to stay as it is; add to it instead"
        return None if set(draft.edited(edits).paths) == set(draft.paths) else "the edits remove a whole file"

    item = "\n\n".join(fence("finding", _worded(number, *each)) for number, each in enumerate(confirmed, 1))
    answer = model.ask(briefing.question(briefing.task("reviser"), Revision, draft, item, fault))
    if isinstance(answer, Undecided):
        return answer
    return [(edit_of(each), {number - 1 for number in each.findings}) for each in answer.edits]


def _worded(number: int, finding: PlanFinding, at: Spot) -> str:
    return (
        f"{number}. [{finding.severity}] {finding.issue}\nAt {at.path}:{at.line}\n"
        f"Verifier ({finding.verification}): {finding.reason}\nFix: {finding.suggestion}"
    )
