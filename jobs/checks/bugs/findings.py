"""A confirmed bug, worded for the author, with the severity that its evidence carries."""

from config.rules import Severity
from config.text import shorten, split_lines
from jobs.checks.bugs.answers import BugVerification
from jobs.checks.bugs.inquiry import TEXT_CHARACTERS
from jobs.checks.bugs.reproduce import BugStatus, ReproductionResult, bug_status
from jobs.contracts.findings import Finding
from jobs.model.citations import Citation
from jobs.workspace.change import Change

_WEIGHTS: dict[BugStatus, tuple[Severity, str]] = {
    "regression": ("blocker", "A test shows it: it passes before this change and fails after it."),
    "broken-promise": ("blocker", "A test shows the new code breaking what the project says of it."),
    "unproven": ("major", "A second reading confirms this, but no test proves it."),
    "older": ("nit", "A test shows it, and fails in the same way before this change."),
}
_SHOWN_CITATIONS = 4


def finding_for(
    change: Change, code: Citation, verdict: BugVerification, trial: ReproductionResult | None
) -> Finding | None:
    """None where the verifier's own test passes on the head."""
    promise = verdict.promise
    has_promise = promise is not None and (promise.path, promise.line) != (code.path, code.line)
    standing = bug_status(trial.head, trial.base, has_promise=has_promise) if trial else "unproven"
    if standing == "refuted":
        return None
    severity, grounds = _WEIGHTS[standing]
    line = split_lines(change.new_text(change.by_path[code.path]))[code.line - 1]
    return Finding.of(
        "bug",
        f"{shorten(verdict.issue, TEXT_CHARACTERS)} {grounds}",
        anchor=line,
        path=code.path,
        line=code.line,
        severity=severity,
        suggestion=shorten(verdict.suggestion, TEXT_CHARACTERS) or None,
        evidence=_evidence(verdict, trial),
        replacement=_one_line(verdict.replacement, line),
    )


def _evidence(verdict: BugVerification, trial: ReproductionResult | None) -> str:
    promise = [f"Expected because of {verdict.promise}"] if verdict.promise else []
    if not (trial and trial.head == "reproduces" and (test := verdict.reproduction)):
        return "\n".join([*promise, *map(str, verdict.citations[:_SHOWN_CITATIONS])])
    run = f"$ {trial.command}\n{shorten(trial.failure or '', TEXT_CHARACTERS)}"
    return "\n\n".join([*promise, f"{test.path}:\n{test.code.strip()}", run])


def _one_line(replacement: str | None, line: str) -> str | None:
    mended = (replacement or "").rstrip()
    if len(mended.splitlines()) != 1 or mended.strip() == line.strip():
        return None
    # Models often lose the indentation, without which the suggestion would break Python.
    return mended if mended[0].isspace() else line.removesuffix(line.lstrip()) + mended
