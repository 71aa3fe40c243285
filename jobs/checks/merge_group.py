"""Fills in the gate for a merge queue's commit, whose pull requests have each passed the whole of it."""

from jobs.checks.base import Check
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.verdict import GateCheck
from jobs.verdict.gate import CHECK_IDS


def _run(_: ReviewContext) -> CheckResult:
    notes = ("Checked on each pull request.",)
    return CheckResult(gate=tuple(GateCheck(id=row, result="not_applicable", notes=notes) for row in CHECK_IDS))


CHECK = Check("merge-group", _run)
