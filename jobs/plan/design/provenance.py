"""Exemptions, restrictions and cuts in scope need the user's own words behind them."""

from collections.abc import Sequence

from config.text import shorten
from jobs.contracts.plan import PlanFinding
from jobs.contracts.requirements import Document
from jobs.model.citations import is_quoted
from jobs.plan.design.critic import CriticFinding, ScopeChoice
from jobs.plan.draft import Draft, DraftEdit

PREFIX = "Provenance: "
HEADING = "## Needs the user's decision"

_KINDS = {"exemption": "An exemption", "restriction": "An added restriction", "scope_cut": "A cut in scope"}
_FIXES = {
    "exemption": "Apply the general rule here too.",
    "restriction": "Remove the restriction.",
    "scope_cut": "Put the work back in scope.",
}


def source_of(choice: ScopeChoice, user_words: Sequence[Document]) -> Document | None:
    """Where the user made this choice. A quote counts only if the user really wrote it."""
    return next((document for document in user_words if is_quoted(document.text, None, choice.user_words)), None)


def as_finding(choice: ScopeChoice) -> CriticFinding:
    issue = f"{PREFIX}{_KINDS[choice.kind]} that the user did not ask for: {choice.choice}"
    return CriticFinding(severity="Critical", issue=issue, proposal=_FIXES[choice.kind], at=choice.at, files=[])


def quote_edit(choice: ScopeChoice, source: Document, draft: Draft) -> DraftEdit | None:
    """Puts the user's words beside the choice, unless the plan has them."""
    if any(is_quoted(document.text, None, choice.user_words) for document in draft.documents):
        return None
    line = choice.at.line_in(draft).text
    is_item = choice.at.line in draft.layout(choice.at.path).items
    indent = " " * (len(line) - len(line.lstrip()) + 3 * is_item)
    text = f'{indent}> Decided by the user ({source.source}): "{_escaped(choice.user_words)}"\n'
    return draft.inserting(choice.at.path, choice.at.line, text, "note")


def decision_of(finding: PlanFinding) -> str:
    return _escaped(finding.issue.removeprefix(PREFIX))


def with_decisions(draft: Draft, decisions: Sequence[str]) -> Draft:
    """Lists them at the top of the first file, under its title."""
    if not decisions:
        return draft
    items = "\n".join(f"- {decision}" for decision in decisions)
    path = draft.paths[0]
    lines, layout = draft.file(path), draft.layout(path)
    if heading := next((line for line in draft.lines if line.text.strip() == HEADING), None):
        return draft.edited([DraftEdit((heading,), f"\n{items}", "note", "insert_after")])
    top = layout.verbatim.get(1, 0)
    first = next((number for number, line in enumerate(lines, 1) if number > top and line.text.strip()), None)
    top = first if first and lines[first - 1].text.startswith("# ") else top
    if top:
        return draft.edited([DraftEdit((lines[top - 1],), f"\n{HEADING}\n\n{items}\n", "note", "insert_after")])
    return draft.edited([DraftEdit((lines[0],), f"{HEADING}\n\n{items}\n", "note", "insert_before")])


def combine(findings: Sequence[PlanFinding]) -> PlanFinding:
    """The items are verified one by one, and reported as one finding: with the worst of their outcomes."""
    confirmed = [finding for finding in findings if finding.is_confirmed]
    counted = confirmed or [finding for finding in findings if finding.verification != "rejected"] or findings
    return counted[0].replace(
        issue=PREFIX + " ".join(finding.issue.removeprefix(PREFIX) for finding in counted),
        suggestion=" ".join(dict.fromkeys(finding.suggestion or "" for finding in counted)),
        reason=" ".join(dict.fromkeys(finding.reason or "" for finding in counted)),
        evidence=tuple(dict.fromkeys(cited for finding in counted for cited in finding.evidence)),
        replacement=None,  # The fix is also an entry in the list at the top.
    )


def _escaped(text: str) -> str:
    return shorten(text, 600).replace("<!--", "&lt;!--")
