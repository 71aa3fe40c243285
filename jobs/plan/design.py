"""One round of the design review: criticise, verify each finding, and revise for those that are confirmed.

Exemptions, restrictions and cuts in scope need the user's own words behind them, which is called their provenance.
"""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from config.text import plural, shorten
from jobs.contracts.base import Progress
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import PlanFinding
from jobs.contracts.requirements import Document
from jobs.model.fence import fence
from jobs.model.question import ModelAnswer, Question
from jobs.model.verify import Citation, citation_errors, is_quoted
from jobs.plan.context import PlanCitation, PlanContext, Rewrite, rewrite_error
from jobs.plan.draft import Draft, DraftEdit
from jobs.plan.safe_edits import kept_lines
from jobs.plan.state import DesignRound

MAX_FINDINGS = 15
_USERS_OWN_PLAN = "The user wrote this plan, so its choices are the user's own."
PREFIX = "Provenance: "
HEADING = "## Needs the user's decision"

_KINDS = {"exemption": "An exemption", "restriction": "An added restriction", "scope_cut": "A cut in scope"}
_FIXES = {
    "exemption": "Apply the general rule here too.",
    "restriction": "Remove the restriction.",
    "scope_cut": "Put the work back in scope.",
}


# The titles, descriptions and field names here are sent to the model, and cached answers depend on them.
class CriticFinding(ModelAnswer, title="Objection"):
    description = "One fault of the plan."

    severity: Literal["Suggestion", "Moderate", "Critical"]
    issue: str = Field(description="What is wrong and what would come of it. It must make sense by itself.")
    proposal: str = Field(description="The smallest change to the plan that mends it.")
    at: PlanCitation
    files: list[str] = Field(description="The repository's files that bear on it.")


class ScopeChoice(ModelAnswer, title="Liberty"):
    description = "A choice in the plan that only the user may make."

    kind: Literal["exemption", "restriction", "scope_cut"]
    choice: str = Field(description="One sentence on what the plan decides.")
    at: PlanCitation
    user_words: str = Field(description="Words from a `user-words` block that make this very choice. Else empty.")


class Critique(ModelAnswer, title="Critique"):
    description = "All that you hold against the plan."

    objections: list[CriticFinding]
    liberties: list[ScopeChoice]


Critic = Callable[[Question[Critique]], Critique | Undecided]


def critic_question(context: PlanContext, draft: Draft, too_elaborate: Sequence[str]) -> Question[Critique]:
    def check(critique: Critique) -> str | None:
        findings, choices = critique.objections, critique.liberties
        if max(len(findings), len(choices)) > MAX_FINDINGS:
            return f"give at most {MAX_FINDINGS} objections and {MAX_FINDINGS} liberties, the gravest first"
        citations = [*(finding.at for finding in findings), *(choice.at for choice in choices)]
        return "; ".join(error for citation in citations if (error := citation.error_in(draft))) or None

    item = "\n\n".join(["Review the plan.", *(fence("set-aside", proposal) for proposal in too_elaborate)])
    return context.question("critic", Critique, draft, item, check)


class FindingVerdict(ModelAnswer, title="FindingVerdict"):
    description = "Whether the finding holds."

    outcome: Literal["undecided", "rejected", "partly_confirmed", "over_engineered", "confirmed"]
    reason: str = Field(description="One or two sentences. For `partly_confirmed`, say which part holds.")
    simpler_fix: str = Field(description="For `over_engineered`, the change to make instead. Else empty.")
    citations: list[Citation]


class FindingEdit(Rewrite, title="Mending"):
    description = "New text for a range of the plan's lines, by the numbers in the margin."

    findings: list[int] = Field(description="The numbers of the findings that this edit mends.")


class Revision(ModelAnswer, title="Revision"):
    description = "The edits to make."

    edits: list[FindingEdit]


def run_round(
    context: PlanContext, critic: Critic, draft: Draft, earlier: Sequence[DesignRound], progress: Progress
) -> tuple[DesignRound, Draft]:
    progress("the critic reads the plan")
    critique = critic(critic_question(context, draft, [text for done in earlier for text in done.too_elaborate]))
    if isinstance(critique, Undecided):
        return DesignRound(fault=critique), draft
    sourced = [(choice, source_of(choice, context.request.user_words)) for choice in critique.liberties]
    quotes = [edit for choice, source in sourced if source and (edit := quote_edit(choice, source, draft))]
    raised = [*critique.objections, *(as_finding(choice) for choice, source in sourced if not source)]
    findings = [_plan_finding(finding, draft, len(earlier) + 1) for finding in raised]
    choices = range(len(critique.objections), len(raised))  # the indexes of the findings about provenance
    for at in choices if context.request.written_by_user else ():
        findings[at] = findings[at].replace(verification="rejected", reason=_USERS_OWN_PLAN)

    to_verify = [at for at, found in enumerate(findings) if found.severity != "Suggestion" and not found.verification]
    if to_verify:
        progress(f"verifying {plural(len(to_verify), 'finding')}")
    verdicts = _verify(context, draft, [raised[at] for at in to_verify])
    for at, verdict in zip(to_verify, verdicts, strict=True):
        findings[at] = _with_verdict(findings[at], verdict)
    if error := next((verdict for verdict in verdicts if isinstance(verdict, Undecided)), None):
        return DesignRound(findings=_reported(findings, choices), fault=error), draft

    revision: Revision | Undecided = Revision(edits=[])
    if confirmed := [at for at, finding in enumerate(findings) if finding.is_confirmed]:
        progress(f"revising for {plural(len(confirmed), 'confirmed finding')}")
        revision = _revise(context, draft, [(findings[at], raised[at].at) for at in confirmed])
    if isinstance(revision, Undecided):
        return DesignRound(findings=_reported(findings, choices), fault=revision), draft
    for number, at in enumerate(confirmed, 1):
        fixes = [edit.as_edit(draft) for edit in revision.edits if number in edit.findings]
        finding = findings[at].replace(fixed=bool(fixes))
        findings[at] = fixes[0].suggested_in(finding) if len(fixes) == 1 else finding
    decisions = tuple(_escaped(findings[at].issue.removeprefix(PREFIX)) for at in confirmed if at in choices)
    edited = draft.edited([*(edit.as_edit(draft) for edit in revision.edits), *quotes])
    revised = with_decisions(edited, decisions)
    too_elaborate = tuple(
        f"Proposed: {original.proposal}\nDone instead: {finding.suggestion}\nWhy: {finding.reason}"
        for original, finding in zip(raised, findings, strict=True)
        if finding.verification == "over_engineered"
    )
    done = DesignRound(findings=_reported(findings, choices), decisions=decisions, too_elaborate=too_elaborate)
    return done.replace(is_revised=revised != draft), revised


def _plan_finding(raised: CriticFinding, draft: Draft, number: int) -> PlanFinding:
    finding = raised.at.line_in(draft).finding("design", raised.severity, raised.issue, about=raised.issue)
    return finding.replace(step=number, suggestion=raised.proposal)


def _reported(findings: list[PlanFinding], choices: range) -> tuple[PlanFinding, ...]:
    ordinary, about_provenance = findings[: choices.start], findings[choices.start :]
    return (*ordinary, combine(about_provenance)) if about_provenance else tuple(ordinary)


def _verify(context: PlanContext, draft: Draft, findings: Sequence[CriticFinding]) -> list[FindingVerdict | Undecided]:
    """Each verifier sees one finding, word for word, and nothing of the others."""
    sources = context.sources(draft)

    def check(verdict: FindingVerdict) -> str | None:
        if verdict.outcome != "undecided" and not verdict.citations:
            return "cite what your outcome rests on"
        if verdict.outcome == "over_engineered" and not verdict.simpler_fix.strip():
            return "give the simpler fix"
        return citation_errors(verdict.citations, sources)

    items = (fence("finding", _for_verifier(finding)) for finding in findings)
    questions = (context.question("verifier", FindingVerdict, draft, item, check, role="verifier") for item in items)
    return context.ask_all(questions)


def _for_verifier(finding: CriticFinding) -> str:
    at, files = finding.at, f"\nFiles: {', '.join(finding.files)}" if finding.files else ""
    place = f"At {at.path}:{at.line}: {at.quote}"
    return f"[{finding.severity}] {finding.issue}\n{place}\nProposal: {finding.proposal}{files}"


def _with_verdict(finding: PlanFinding, verdict: FindingVerdict | Undecided) -> PlanFinding:
    if isinstance(verdict, Undecided):
        return finding.replace(verification="undecided", reason=verdict.reason)
    fix = verdict.simpler_fix if verdict.outcome == "over_engineered" else finding.suggestion
    evidence = tuple(map(str, verdict.citations))
    return finding.replace(verification=verdict.outcome, reason=verdict.reason, evidence=evidence, suggestion=fix)


def _revise(
    context: PlanContext, draft: Draft, confirmed: Sequence[tuple[PlanFinding, PlanCitation]]
) -> Revision | Undecided:
    """Asks for edits that fix the confirmed findings and nothing else. Findings are numbered from 1."""
    numbers = set(range(1, len(confirmed) + 1))
    critical = {number for number, (finding, _) in enumerate(confirmed, 1) if finding.severity == "Critical"}
    kept = kept_lines(draft)

    def check(revision: Revision) -> str | None:
        if error := rewrite_error(revision.edits, draft):
            return error
        if any(not edit.findings or set(edit.findings) - numbers for edit in revision.edits):
            return "every edit has to mend one of the findings given"
        if missed := critical - {number for edit in revision.edits for number in edit.findings}:
            return f"no edit mends the Critical finding {min(missed)}"
        edits = [edit.as_edit(draft) for edit in revision.edits]
        if any(edit.new_lines == [line.text for line in edit.lines] for edit in edits):
            return "an edit changes nothing"
        if any(line.id in kept and line.text not in edit.new_lines for edit in edits for line in edit.lines):
            return "text under a keep mark has to stay as it is; add to it instead"
        return None if set(draft.edited(edits).paths) == set(draft.paths) else "the edits remove a whole file"

    item = "\n\n".join(fence("finding", _for_reviser(number, *pair)) for number, pair in enumerate(confirmed, 1))
    return context.ask(context.question("reviser", Revision, draft, item, check))


def _for_reviser(number: int, finding: PlanFinding, at: PlanCitation) -> str:
    return (
        f"{number}. [{finding.severity}] {finding.issue}\nAt {at.path}:{at.line}\n"
        f"Verifier ({finding.verification}): {finding.reason}\nFix: {finding.suggestion}"
    )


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
