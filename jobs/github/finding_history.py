"""Tracks findings from one push to the next: fixed, still open, or new. Pure."""

from collections.abc import Mapping, Sequence

from config.text import shorten
from jobs.contracts.base import StoredValue
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.check_views import most_severe_first
from jobs.report.escape import code, prose

_MAX_TRACKED = 1000
_MAX_LISTED = 8


class TrackedFinding(StoredValue):
    id: str
    rule: str
    issue: str
    path: str | None
    blob: str | None  # the file as it was; None if the change did not touch it


class FindingHistory(StoredValue):
    head: str = ""
    findings: tuple[TrackedFinding, ...] = ()  # those of `head`, and earlier ones that it could not check again
    earlier_head: str = ""
    earlier: tuple[TrackedFinding, ...] = ()

    def after(self, verdict: ReviewVerdict, blobs: Mapping[str, str]) -> "FindingHistory":
        """`blobs` has the id of every file that the change touches."""
        is_push = verdict.head != self.head
        earlier = self.findings if is_push else self.earlier
        found = {finding.id for finding in verdict.findings}
        unchecked = [
            finding for finding in self.findings if finding.id not in found and not _is_fixed(finding, verdict, blobs)
        ]
        tracked = [_track(finding, blobs) for finding in most_severe_first(verdict.findings)]
        return FindingHistory(
            head=verdict.head,
            findings=tuple([*tracked, *unchecked][:_MAX_TRACKED]),
            earlier_head=self.head if is_push else self.earlier_head,
            earlier=earlier,
        )

    def summary(self, verdict: ReviewVerdict) -> str:
        """Markdown for the summary comment. Empty on the first round, and where there is nothing to report."""
        if not self.earlier_head or not (self.earlier or self.findings):
            return ""
        before, now = {finding.id for finding in self.earlier}, {finding.id for finding in self.findings}
        found = {finding.id for finding in verdict.findings}
        unwaived = {finding.id for finding in verdict.findings if not finding.waived}
        groups = {
            "fixed": [finding for finding in self.earlier if finding.id not in now],
            "still open": [finding for finding in self.findings if finding.id in unwaived and finding.id in before],
            "new": [finding for finding in self.findings if finding.id in unwaived and finding.id not in before],
        }
        if unchecked := [finding for finding in self.findings if finding.id not in found]:
            groups["not checked again"] = unchecked
        counts = ", ".join(f"{len(findings)} {label}" for label, findings in groups.items())
        rows = [row for label, findings in groups.items() for row in _rows(label.capitalize(), findings)]
        return "\n".join([f"\n\n**Since {self.earlier_head[:7]}:** {counts}.\n", *rows])


def _is_fixed(gone: TrackedFinding, verdict: ReviewVerdict, blobs: Mapping[str, str]) -> bool:
    """A review that could not check everything may merely have missed it."""
    if not verdict.undecided:
        return True
    if gone.path:
        return blobs.get(gone.path) != gone.blob
    runs = verdict.verification
    return gone.rule.startswith("verification-") and bool(runs) and all(run.result != "undecided" for run in runs)


def _track(finding: Finding, blobs: Mapping[str, str]) -> TrackedFinding:
    blob = blobs.get(finding.path) if finding.path else None
    return TrackedFinding(
        id=finding.id, rule=finding.rule, issue=shorten(finding.issue, 80), path=finding.path, blob=blob
    )


def _rows(label: str, findings: Sequence[TrackedFinding]) -> list[str]:
    rows = [
        f"- {label}: {code(finding.id)} {prose(finding.issue)}"
        + (f" ({code(shorten(finding.path, 80))})" if finding.path else "")
        for finding in findings[:_MAX_LISTED]
    ]
    return rows + ([f"- {label}: {len(findings) - _MAX_LISTED} more"] if len(findings) > _MAX_LISTED else [])
