"""Puts the results of the checks together as one ReviewVerdict."""

from collections.abc import Sequence
from dataclasses import replace

from config.policy import Policy
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Decisions, Finding, Undecided
from jobs.contracts.verdict import Proof, ReviewVerdict
from jobs.verdict.decide import apply_decisions, apply_severities
from jobs.verdict.gate import gate_table, level_of

# One line can have several of these, each for a reason of its own.
_SEVERAL_A_LINE = ("bug", "convention", "docs-alignment", "adr-sync")


def assemble(
    blank: ReviewVerdict, results: Sequence[CheckResult], policy: Policy, decisions: Decisions, *, has_gate: bool
) -> ReviewVerdict:
    """`blank` names the commits that were reviewed."""
    gate_last = sorted(results, key=lambda result: bool(result.gate))
    weighed = [_undecided_as_notes(result) if _is_advisory(result, policy) else result for result in gate_last]
    joined = CheckResult.join(weighed)
    if has_gate and level_of("pre-commit", policy) != "required":
        joined = _undecided_as_notes(joined, code="command-undecided")
    sections = {
        "findings": apply_severities(deduplicate(weighed), policy),
        "acceptance_check": joined.criteria,
        "setup": joined.setup,
        "verification": joined.verification,
        "gate": gate_table(joined.gate, policy) if has_gate else blank.gate,
        "proof": joined.proof or Proof(),
        "undecided": joined.undecided,
        "notes": joined.notes,
        "files": joined.files,
    }
    verdict = apply_decisions(blank.model_copy(update=sections), decisions)
    return verdict.model_copy(
        update={"next_task_spec": joined.next_task_spec if verdict.verdict == "approve" else None}
    )


def reject_malformed(blank: ReviewVerdict, issue: str, key: str, decisions: Decisions) -> ReviewVerdict:
    """Past the policy's `rules`, and undecided too, so that neither tuning nor a waiver can turn it green."""
    fix = "Hand in both, in the form that `verdictbot schema task-spec` and `verdictbot schema worker-report` show."
    finding = Finding.of("malformed-input", issue, anchor=key, suggestion=fix)
    undecided = Undecided(code="not-reviewed", reason="Nothing else was checked, since the contracts cannot be used.")
    return apply_decisions(blank.model_copy(update={"findings": (finding,), "undecided": (undecided,)}), decisions)


def deduplicate(results: Sequence[CheckResult]) -> list[Finding]:
    """Two checks may see one problem. The one with better evidence keeps it, or else the earlier."""
    first: dict[object, Finding] = {}
    for result in results:
        superseded = [lines for other in results if other is not result for lines in other.supersedes]
        for finding in result.findings:
            if not any(lines.covers(finding) for lines in superseded):
                is_one_a_line = finding.line and finding.rule not in _SEVERAL_A_LINE
                first.setdefault((finding.rule, finding.path, finding.line) if is_one_a_line else len(first), finding)
    return list(first.values())


def _is_advisory(result: CheckResult, policy: Policy) -> bool:
    return bool(result.gate) and all(level_of(row.id, policy) == "advisory" for row in result.gate)


def _undecided_as_notes(result: CheckResult, code: str | None = None) -> CheckResult:
    """All that is undecided, or only what has this code."""
    moved = [undecided for undecided in result.undecided if code in (None, undecided.code)]
    return replace(
        result,
        undecided=tuple(undecided for undecided in result.undecided if undecided not in moved),
        notes=(*result.notes, *(undecided.reason for undecided in moved)),
    )
