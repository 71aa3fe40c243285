"""Exemptions, restrictions and cuts in scope need the user's own words behind them."""

from collections.abc import Sequence

from config.text import shorten
from jobs.contracts.plan import PlanFinding
from jobs.contracts.requirements import Document
from jobs.model.citations import is_quoted
from jobs.plan.design.critic import Liberty, Objection
from jobs.plan.draft import Draft, Edit

PREFIX = "Provenance: "
HEADING = "## Needs the user's decision"

_KINDS = {"exemption": "An exemption", "restriction": "An added restriction", "scope_cut": "A cut in scope"}
_ORDINARY_RULE = {
    "exemption": "Apply the general rule here too.",
    "restriction": "Remove the restriction.",
    "scope_cut": "Put the work back in scope.",
}


def backing(liberty: Liberty, user_words: Sequence[Document]) -> Document | None:
    """A quote counts only if the user really wrote it, whatever the plan or the critic says."""
    return next((each for each in user_words if is_quoted(each.text, None, liberty.user_words)), None)


def as_objection(liberty: Liberty) -> Objection:
    issue = f"{PREFIX}{_KINDS[liberty.kind]} that the user did not ask for: {liberty.choice}"
    return Objection(severity="Critical", issue=issue, proposal=_ORDINARY_RULE[liberty.kind], at=liberty.at, files=[])


def quoting(liberty: Liberty, source: Document, draft: Draft) -> Edit | None:
    """Puts the user's words beside the choice, unless the plan has them."""
    if any(is_quoted(each.text, None, liberty.user_words) for each in draft.documents):
        return None
    line = liberty.at.find(draft).text
    is_item = liberty.at.line in draft.layout(liberty.at.path).items
    indent = " " * (len(line) - len(line.lstrip()) + 3 * is_item)
    text = f'{indent}> Decided by the user ({source.source}): "{_inert(liberty.user_words)}"\n'
    return draft.inserting(liberty.at.path, liberty.at.line, text, "note")


def decision_of(finding: PlanFinding) -> str:
    return _inert(finding.issue.removeprefix(PREFIX))


def with_decisions(draft: Draft, decisions: Sequence[str]) -> Draft:
    """Lists them at the top of the first file, under its title."""
    if not decisions:
        return draft
    items = "\n".join(f"- {each}" for each in decisions)
    path = draft.paths[0]
    lines, layout = draft.file(path), draft.layout(path)
    if heading := next((line for line in draft.lines if line.text.strip() == HEADING), None):
        return draft.edited([Edit((heading,), f"\n{items}", "note", "insert_after")])
    top = layout.solid.get(1, 0)
    first = next((number for number, line in enumerate(lines, 1) if number > top and line.text.strip()), None)
    top = first if first and lines[first - 1].text.startswith("# ") else top
    if top:
        return draft.edited([Edit((lines[top - 1],), f"\n{HEADING}\n\n{items}\n", "note", "insert_after")])
    return draft.edited([Edit((lines[0],), f"{HEADING}\n\n{items}\n", "note", "insert_before")])


def as_one(findings: Sequence[PlanFinding]) -> PlanFinding:
    """The items are verified one by one, and reported as one finding: the gravest of their outcomes."""
    confirmed = [each for each in findings if each.is_confirmed]
    counted = confirmed or [each for each in findings if each.verification != "rejected"] or findings
    return counted[0].model_copy(
        update={
            "issue": PREFIX + " ".join(each.issue.removeprefix(PREFIX) for each in counted),
            "suggestion": " ".join(dict.fromkeys(each.suggestion or "" for each in counted)),
            "reason": " ".join(dict.fromkeys(each.reason or "" for each in counted)),
            "evidence": tuple(dict.fromkeys(cited for each in counted for cited in each.evidence)),
            "replacement": None,  # The fix is also an entry in the list at the top.
        }
    )


def _inert(text: str) -> str:
    return shorten(text, 600).replace("<!--", "&lt;!--")
