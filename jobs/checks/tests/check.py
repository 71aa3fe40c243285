"""Proof by running: the new tests on the old code, and the old tests on the new code."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from jobs.checks.base import Check
from jobs.checks.tests.claims import Claims, read_claims
from jobs.checks.tests.inventory import Inventory
from jobs.checks.tests.new_tests import try_new_tests
from jobs.checks.tests.old_tests import try_old_tests
from jobs.checks.tests.promises import mismatches, untested
from jobs.checks.tests.sides import Sides
from jobs.checks.tests.suite import Answer, Suite
from jobs.checks.tests.trees import Benches, Trees
from jobs.checks.tests.written import tests_in
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult, Superseded
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import Proof, Result
from jobs.workspace.snapshot import Snapshot

# The tampering check sees these by reading. A run has the evidence, so its finding is the one that stays.
_SUPERSEDED_RULES = {
    "test-silenced": ("test-skipped", "test-rewritten"),
    "test-skipped": ("test-skipped",),
    "test-rewritten": ("test-rewritten",),
}


def _run(context: ReviewContext) -> CheckResult:
    change = context.change
    claims = read_claims(context.request.title, context.request.description, context.inputs.commits)
    suites = list(_suites(context, claims))
    started = time.monotonic()
    new = [try_new_tests(suite) for suite in suites]
    old = [try_old_tests(suite) for suite in suites]
    changed = next((answer.changed_behaviour for answer in old if answer.changed_behaviour), None)
    said = [*mismatches(claims, change, [suite.head for suite in suites], changed), *untested(claims, change)]
    if any(answer.result == "fail" for answer in new):
        new = [answer for answer in new if answer.result == "fail"]  # one suite that shows the change is enough
    found = CheckResult.join([*(answer.observations for answer in (*new, *old)), CheckResult(tuple(said))])
    findings = {finding.id: finding for finding in reversed(found.findings)}  # the cases of one test share an id
    return replace(
        found,
        findings=tuple(reversed(findings.values())),
        supersedes=tuple(lines for finding in findings.values() for lines in _superseded_by(finding, change.head)),
        proof=Proof(
            new_tests_on_base=_overall(new),
            base_tests_on_head=_overall(old),
            summary=" ".join(dict.fromkeys(answer.sentence for answer in (*new, *old) if answer.sentence)) or None,
            seconds=round(time.monotonic() - started, 2),
        ),
    )


def _suites(context: ReviewContext, claims: Claims) -> Iterator[Suite]:
    change, tests = context.change, context.commands.tests
    benches = Benches(context.checkout, change.base, context.commands.builds)
    for command, (reading, head) in tests.items():
        sides = Sides(change, reading.scripts)
        yield Suite(
            reading=reading,
            head=head,
            others=tuple(run for other, (_, run) in tests.items() if other != command),
            sides=sides,
            inventory=Inventory(change, reading.covers),
            trees=Trees(benches, sides, command, head),
            claims=claims,
            policy=context.policy,
        )


def _superseded_by(finding: Finding, head: Snapshot) -> Iterator[Superseded]:
    if finding.rule in _SUPERSEDED_RULES and finding.path:
        for test in tests_in(head, finding.path):
            if test.line == finding.line:
                lines = range(test.lines.start + 1, test.lines.stop + 1)
                yield Superseded(_SUPERSEDED_RULES[finding.rule], finding.path, lines)


def _overall(answers: Sequence[Answer]) -> Result:
    weightiest_first: tuple[Result, ...] = ("fail", "undecided", "pass")
    results = {answer.result for answer in answers}
    return next((result for result in weightiest_first if result in results), "not_applicable")


CHECK = Check("tests", _run, needs=("sandbox",))
