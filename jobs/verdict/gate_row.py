"""Sums up the result of a check as its row in the gate's table."""

from collections.abc import Sequence

from config.policy import GateCheckId
from config.text import plural, shorten
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import GateCheck, Result

_SHOWN_FINDINGS = 10
_SHOWN_NOTES = 3
_HEADLINE_CHARACTERS = 160


def with_gate_row(check: GateCheckId, found: CheckResult, *, headline: str, applies: bool = True) -> CheckResult:
    """`headline` says what was looked at, and is used only if nothing is wrong. The notes move into the row."""
    findings = tuple({finding.id: finding for finding in found.findings}.values())
    result: Result = "pass" if applies else "not_applicable"
    if findings:
        first = shorten(findings[0].issue, _HEADLINE_CHARACTERS)
        result, headline = (
            "fail",
            first if len(findings) == 1 else f"{plural(len(findings), 'finding')}, such as: {first}",
        )
    elif found.undecided:
        result, headline = "undecided", found.undecided[0].reason.partition(". ")[0].removesuffix(".") + "."
    reasons = limit_notes([undecided.reason for undecided in found.undecided if undecided.reason != headline])
    notes = (
        headline,
        *limit_notes([_with_place(finding) for finding in findings], _SHOWN_FINDINGS),
        *reasons,
        *found.notes,
    )
    return CheckResult(findings, found.undecided, gate=(GateCheck(id=check, result=result, notes=notes),))


def limit_notes(notes: Sequence[str], limit: int = _SHOWN_NOTES) -> tuple[str, ...]:
    more = len(notes) - limit
    return (*notes[:limit], f"And {more:,} more of this kind.") if more > 1 else tuple(notes)


def _with_place(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{place}: {finding.issue}" if place else finding.issue
