"""From what a check observed to its result."""

from collections.abc import Sequence

from config.policy import GateCheckId
from config.text import plural, shorten
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import GateCheck, Result

_SHOWN_FAULTS = 10
_SHOWN_ASIDES = 3
_HEADLINE_CHARACTERS = 160


def conclude(check: GateCheckId, seen: CheckResult, *, headline: str, applies: bool = True) -> CheckResult:
    """`headline` says what was looked at, and leads only if nothing is amiss. The notes become the check's evidence."""
    findings = tuple({finding.id: finding for finding in seen.findings}.values())
    result: Result = "pass" if applies else "not_applicable"
    if findings:
        only = shorten(findings[0].issue, _HEADLINE_CHARACTERS)
        result, headline = "fail", only if len(findings) == 1 else f"{plural(len(findings), 'fault')}, such as: {only}"
    elif seen.undecided:
        result, headline = "undecided", seen.undecided[0].reason.partition(". ")[0].removesuffix(".") + "."
    reasons = few([each.reason for each in seen.undecided if each.reason != headline])
    notes = (headline, *few([_placed(finding) for finding in findings], _SHOWN_FAULTS), *reasons, *seen.notes)
    return CheckResult(findings, seen.undecided, gate=(GateCheck(id=check, result=result, notes=notes),))


def few(notes: Sequence[str], limit: int = _SHOWN_ASIDES) -> tuple[str, ...]:
    more = len(notes) - limit
    return (*notes[:limit], f"And {more:,} more of this kind.") if more > 1 else tuple(notes)


def _placed(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{place}: {finding.issue}" if place else finding.issue
