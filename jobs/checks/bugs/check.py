"""Finds and verifies bugs, runs the tests that reproduce them, and sets each one's severity by what the test shows."""

from config.rules import SEVERITIES, Severity
from config.text import plural, shorten, split_lines
from jobs.checks.bugs.answers import BugVerification, SuspectedBug
from jobs.checks.bugs.judge import TEXT_CHARACTERS, BugJudge
from jobs.checks.bugs.reproduce import BugStatus, Reproducer, ReproductionResult, bug_status
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.languages.roles import role_of
from jobs.model.chunks import split_change
from jobs.model.citations import Citation
from jobs.model.model import Model
from jobs.model.sources import Sources
from jobs.model.verify import find_and_verify
from jobs.workspace.change import Change, FileChange

MAX_REPRODUCTIONS = 8

_SEVERITIES: dict[BugStatus, tuple[Severity, str]] = {
    "regression": ("blocker", "A test shows it: it passes before this change and fails after it."),
    "broken-promise": ("blocker", "A test shows the new code breaking what the project says of it."),
    "unproven": ("major", "A second reading confirms this, but no test proves it."),
    "older": ("nit", "A test shows it, and fails in the same way before this change."),
}
_SHOWN_CITATIONS = 4


def run(context: ReviewContext, model: Model) -> CheckResult:
    change, policy = context.change, context.policy
    chunks = [chunk for chunk in split_change(change, policy.ignore).chunks if _is_searched(chunk.file)]
    if not chunks or not policy.is_on("bug"):
        return CheckResult()
    context.progress("Looking for bugs")
    judge = BugJudge(change, chunks, Sources.of(change, policy, documents=context.inputs.instructions))
    verified = find_and_verify(
        model, judge.questions(), claims=judge.claims, verifiers=judge.verifiers, progress=context.progress
    )
    unconfirmed = verified.result((), lambda bug: (bug.code.place, f"{bug.trigger} {bug.consequence}"))
    return CheckResult.join([unconfirmed, _reproduce(context, verified.confirmed)])


def _is_searched(file: FileChange) -> bool:
    return file.status != "deleted" and role_of(file.path) in ("source", "script")


def _reproduce(context: ReviewContext, bugs: list[tuple[SuspectedBug, BugVerification]]) -> CheckResult:
    """One finding a line: the most severe, where there are several."""
    reproducer = Reproducer(context.checkout, context.change)
    tests = list(dict.fromkeys(answer.reproduction for _, answer in bugs if answer.reproduction))
    results = {test: reproducer.run(test) for test in tests[:MAX_REPRODUCTIONS]}
    findings = [
        _finding(context.change, bug.code, answer, results.get(answer.reproduction) if answer.reproduction else None)
        for bug, answer in bugs
    ]
    mildest_first = sorted(filter(None, findings), key=lambda finding: -SEVERITIES.index(finding.severity))
    by_line = {(finding.path, finding.line): finding for finding in mildest_first}
    notes = []
    if refuted := findings.count(None):
        notes.append(f"Dropped {plural(refuted, 'suspected bug')}, as a test written to show the bug passed.")
    if len(tests) > MAX_REPRODUCTIONS:
        notes.append(f"Of {len(tests)} tests written to show bugs, the first {MAX_REPRODUCTIONS} were run.")
    return CheckResult(tuple(by_line.values()), notes=tuple(notes))


def _finding(
    change: Change, code: Citation, answer: BugVerification, result: ReproductionResult | None
) -> Finding | None:
    """None where the verifier's own test passes on the head."""
    promise = answer.promise
    has_promise = promise is not None and (promise.path, promise.line) != (code.path, code.line)
    status = bug_status(result.head, result.base, has_promise=has_promise) if result else "unproven"
    if status == "refuted":
        return None
    severity, reason = _SEVERITIES[status]
    line = split_lines(change.new_text(change.by_path[code.path]))[code.line - 1]
    return Finding.of(
        "bug",
        f"{shorten(answer.issue, TEXT_CHARACTERS)} {reason}",
        anchor=line,
        path=code.path,
        line=code.line,
        severity=severity,
        suggestion=shorten(answer.suggestion, TEXT_CHARACTERS) or None,
        evidence=_evidence(answer, result),
        replacement=_one_line(answer.replacement, line),
    )


def _evidence(answer: BugVerification, result: ReproductionResult | None) -> str:
    promise = [f"Expected because of {answer.promise}"] if answer.promise else []
    if not (result and result.head == "reproduces" and (test := answer.reproduction)):
        return "\n".join([*promise, *map(str, answer.citations[:_SHOWN_CITATIONS])])
    output = f"$ {result.command}\n{shorten(result.failure or '', TEXT_CHARACTERS)}"
    return "\n\n".join([*promise, f"{test.path}:\n{test.code.strip()}", output])


def _one_line(replacement: str | None, line: str) -> str | None:
    fixed = (replacement or "").rstrip()
    if len(fixed.splitlines()) != 1 or fixed.strip() == line.strip():
        return None
    # Models often lose the indentation, which in some languages changes the meaning.
    return fixed if fixed[0].isspace() else line.removesuffix(line.lstrip()) + fixed
