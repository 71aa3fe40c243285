"""Decides the verdict. The only place where `approve` comes from."""

from collections import Counter
from collections.abc import Iterable

from config.policy import Policy
from config.rules import REJECTING_RULES, SEVERITIES
from jobs.contracts.base import fingerprint
from jobs.contracts.findings import Decisions, Finding
from jobs.contracts.verdict import AcceptanceCheck, ReviewVerdict, Verdict
from jobs.verdict.criteria import UNDECIDED_CODES, binding_criteria
from jobs.verdict.gate import FINDING_RULES, level_of, refresh


def apply_severities(findings: Iterable[Finding], policy: Policy) -> tuple[Finding, ...]:
    """The findings at the policy's severities, the gravest first, each with an id of its own."""
    checks = {rule: check for check, rule in FINDING_RULES.items()}
    seen: Counter[str] = Counter()
    tuned = []
    for finding in findings:
        severity = policy.rules.get(finding.rule, finding.severity)
        level = level_of(checks[finding.rule], policy) if finding.rule in checks else "required"
        if "off" in (severity, level):
            continue
        if level == "advisory" and severity in ("blocker", policy.fail_on):
            severity = "nit"
        seen[finding.id] += 1
        unique = finding.id if seen[finding.id] == 1 else fingerprint(finding.id, str(seen[finding.id]))
        tuned.append(finding.model_copy(update={"severity": severity, "id": unique}))
    return tuple(sorted(tuned, key=lambda finding: SEVERITIES.index(finding.severity)))


def apply_decisions(verdict: ReviewVerdict, decisions: Decisions) -> ReviewVerdict:
    """Decide, or decide again, with the maintainers' decisions. Needs no new run."""
    findings = tuple(
        finding.model_copy(update={"waived": decisions.waivers[finding.id]})
        if finding.id in decisions.waivers
        else finding
        for finding in verdict.findings
    )
    checks = tuple(_confirmed(criterion, decisions) for criterion in verdict.acceptance_check)
    verdict = verdict.model_copy(update={"findings": findings, "acceptance_check": checks})
    undecided = verdict.undecided
    if all(criterion.met is not None for criterion in binding_criteria(verdict)):
        undecided = tuple(entry for entry in undecided if entry.code not in UNDECIDED_CODES)
    verdict = verdict.model_copy(update={"undecided": undecided, "gate": refresh(verdict)})
    outcome = "approve" if decisions.override else decide(verdict)
    return verdict.model_copy(update={"verdict": outcome, "override": decisions.override})


def decide(review: ReviewVerdict) -> Verdict:
    """The first row that applies wins. The review's own `verdict` is not read."""
    blocking = [finding for finding in review.findings if review.blocks(finding)]
    criteria = binding_criteria(review)
    gate = [check.result for check in review.gate.checks if not check.advisory]
    if any(finding.rule in REJECTING_RULES for finding in blocking):
        return "reject"
    if blocking or any(criterion.met is False for criterion in criteria) or "fail" in gate:
        return "changes_requested"
    if review.undecided or any(criterion.met is None for criterion in criteria) or "undecided" in gate:
        return "inconclusive"
    return "approve"


def _confirmed(check: AcceptanceCheck, decisions: Decisions) -> AcceptanceCheck:
    """A person can vouch for what nothing could decide, but not against the evidence."""
    decision = decisions.confirmations.get(check.id)
    if decision is None or check.met is not None:
        return check
    return check.model_copy(update={"met": True, "confirmed": decision, "evidence": f"Confirmed by {decision.by}."})
