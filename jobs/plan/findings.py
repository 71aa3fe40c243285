"""Puts what was found on any version of the plan on the lines of the submitted one."""

from jobs.contracts.base import fingerprint
from jobs.contracts.plan import Grade, PlanFinding
from jobs.plan.draft import Edit, Line


def finding_at(line: Line, source: str, severity: Grade, issue: str, *, step: int = 1, about: str = "") -> PlanFinding:
    """`about` tells apart the findings of one source on one line."""
    return PlanFinding(
        id=fingerprint(source, line.path, line.text, about),
        source=source,
        severity=severity,
        issue=issue,
        path=line.path,
        line=line.origin,
        end_line=line.origin,
        step=step,
    )


def with_replacement(finding: PlanFinding, edit: Edit) -> PlanFinding:
    """Moves the finding to the lines of its edit, if a suggestion block could make that edit."""
    if (replacement := edit.suggestion) is None:
        return finding
    first, last = edit.lines[0], edit.lines[-1]
    place = {"path": first.path, "line": first.origin, "end_line": last.origin}
    return finding.model_copy(update={**place, "replacement": replacement})
