"""Finds changed product code that behaves well only for its tests. It reads, and runs nothing."""

from jobs.checks.base import Check
from jobs.checks.fitted.environment import find_test_detection
from jobs.checks.fitted.special_cases import SpecialCaseFinder
from jobs.checks.fitted.stubs import find_stubs
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult, Superseded

_EFFECTS = ("weak-test", "surviving-mutant")  # what a run makes of the same line


def _run(context: ReviewContext) -> CheckResult:
    change, request, statements = context.change, context.request, context.statements
    words = "\n".join([request.title, request.description, *(commit.subject for commit in context.inputs.commits)])
    findings = [
        *find_test_detection(statements, change),
        *find_stubs(statements, change),
        *SpecialCaseFinder(change, words).find(statements),
    ]
    places = ((finding.path, finding.line) for finding in findings)
    superseded = (Superseded(_EFFECTS, path, range(line, line + 1)) for path, line in places if path and line)
    return CheckResult(tuple(findings), supersedes=tuple(superseded))


CHECK = Check("fitted", _run)
