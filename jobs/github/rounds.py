"""How findings fare from one push to the next: fixed, still open, or new. Pure."""

from collections.abc import Mapping, Sequence

from config.text import shorten
from jobs.contracts.base import Value
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.views import most_severe_first
from jobs.report.escape import code, prose

_MOST_TRACKED = 1000
_MOST_LISTED = 8


class Tracked(Value):
    id: str
    rule: str
    issue: str
    path: str | None
    blob: str | None  # the file as it was; None if the change did not touch it


class Rounds(Value):
    head: str = ""
    findings: tuple[Tracked, ...] = ()  # those of `head`, and earlier ones that it could not check again
    earlier_head: str = ""
    earlier: tuple[Tracked, ...] = ()

    def after(self, verdict: ReviewVerdict, blobs: Mapping[str, str]) -> "Rounds":
        """`blobs` has the id of each file that the change touches."""
        is_push = verdict.head != self.head
        earlier = self.findings if is_push else self.earlier
        found = {finding.id for finding in verdict.findings}
        unchecked = [each for each in self.findings if each.id not in found and not _is_fixed(each, verdict, blobs)]
        tracked = [_track(finding, blobs) for finding in most_severe_first(verdict.findings)]
        return Rounds(
            head=verdict.head,
            findings=tuple([*tracked, *unchecked][:_MOST_TRACKED]),
            earlier_head=self.head if is_push else self.earlier_head,
            earlier=earlier,
        )

    def tally(self, verdict: ReviewVerdict) -> str:
        """Markdown for the summary comment. Empty on the first round, and where there is nothing to tell."""
        if not self.earlier_head or not (self.earlier or self.findings):
            return ""
        before, now = {each.id for each in self.earlier}, {each.id for each in self.findings}
        found = {finding.id for finding in verdict.findings}
        unwaived = {finding.id for finding in verdict.findings if not finding.waived}
        groups = {
            "fixed": [each for each in self.earlier if each.id not in now],
            "still open": [each for each in self.findings if each.id in unwaived and each.id in before],
            "new": [each for each in self.findings if each.id in unwaived and each.id not in before],
        }
        if unchecked := [each for each in self.findings if each.id not in found]:
            groups["not checked again"] = unchecked
        counts = ", ".join(f"{len(members)} {label}" for label, members in groups.items())
        rows = [row for label, members in groups.items() for row in _rows(label.capitalize(), members)]
        return "\n".join([f"\n\n**Since {self.earlier_head[:7]}:** {counts}.\n", *rows])


def _is_fixed(gone: Tracked, verdict: ReviewVerdict, blobs: Mapping[str, str]) -> bool:
    """A review that could not check everything may merely have missed it."""
    if not verdict.undecided:
        return True
    if gone.path:
        return blobs.get(gone.path) != gone.blob
    runs = verdict.verification
    return gone.rule.startswith("verification-") and bool(runs) and all(run.result != "undecided" for run in runs)


def _track(finding: Finding, blobs: Mapping[str, str]) -> Tracked:
    blob = blobs.get(finding.path) if finding.path else None
    return Tracked(id=finding.id, rule=finding.rule, issue=shorten(finding.issue, 80), path=finding.path, blob=blob)


def _rows(label: str, members: Sequence[Tracked]) -> list[str]:
    rows = [
        f"- {label}: {code(each.id)} {prose(each.issue)}" + (f" ({code(shorten(each.path, 80))})" if each.path else "")
        for each in members[:_MOST_LISTED]
    ]
    return rows + ([f"- {label}: {len(members) - _MOST_LISTED} more"] if len(members) > _MOST_LISTED else [])
