"""Where a verdict's findings are in the change, worked out while the git objects are at hand."""

import hashlib

from pydantic import Field

from config.text import split_lines
from jobs.contracts.base import StoredValue
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import ReviewVerdict
from jobs.workspace.change import CONTEXT_LINES, Change, ChangeTooLargeError, compare
from jobs.workspace.git import Repository
from jobs.workspace.snapshot import Snapshot


class FindingLocations(StoredValue):
    in_diff: frozenset[str] = frozenset()  # ids of the findings whose line can take a comment
    code_digests: dict[str, str] = Field(default_factory=dict, alias="code")  # by finding: of the code it is about
    blobs: dict[str, str] = Field(default_factory=dict)  # the id of each file that the change leaves in the head


def reviewed_change(verdict: ReviewVerdict, repository: Repository) -> Change:
    """It has no files if it is too large, which the verdict already reports."""
    base, head = Snapshot(repository, verdict.base), Snapshot(repository, verdict.head)
    try:
        return compare(base, head)
    except ChangeTooLargeError:
        return Change(base, head, ())


def locate_findings(verdict: ReviewVerdict, change: Change) -> FindingLocations:
    head, findings = change.head, verdict.findings
    located = [(finding.id, finding.path, finding.line) for finding in findings if finding.path and finding.line]
    lines = {path: split_lines(head.text(path) or "") for path in {path for _, path, _ in located}}
    return FindingLocations(
        in_diff=frozenset(name for name, path, line in located if can_comment_on(change, path, line, line)),
        code_digests={finding.id: _code_digest(finding, head, lines) for finding in findings},
        blobs={file.path: head.entries[file.path].oid[:16] for file in change.files if file.path in head},
    )


def can_comment_on(change: Change, path: str, first: int, last: int) -> bool:
    """GitHub wants all of a comment's lines in one hunk of the diff."""
    file = change.by_path.get(path)
    if file is None or not 1 <= first <= last <= len(split_lines(change.new_text(file))):
        return False
    return any(hunk.new.start - CONTEXT_LINES <= first and last < hunk.new.stop + CONTEXT_LINES for hunk in file.hunks)


def _code_digest(finding: Finding, head: Snapshot, lines: dict[str, list[str]]) -> str:
    """Of the finding's line, wherever that moves; without a line, of its file; without a file, of the commit."""
    path = finding.path or ""
    if finding.line and finding.line <= len(lines.get(path, ())):
        code = " ".join(lines[path][finding.line - 1].split())
    else:
        code = head.entries[path].oid if path in head else head.commit
    return hashlib.sha256("\0".join((finding.rule, path, code)).encode(errors="replace")).hexdigest()[:32]
