"""One edit to a test can be seen by reading and again by running. The run has the evidence, so its finding stays."""

from dataclasses import replace

from jobs.checks.tests.written import tests_in
from jobs.contracts.findings import CheckResult, Finding
from jobs.workspace.snapshot import Snapshot

_SEEN_BY_READING = ("test-skipped", "test-rewritten")
_SHOWN_BY_RUNNING = ("test-silenced", *_SEEN_BY_READING)


def without_echoes(read: CheckResult, ran: CheckResult, head: Snapshot) -> CheckResult:
    shown = [
        (finding, test.lines)
        for finding in ran.findings
        if finding.rule in _SHOWN_BY_RUNNING and finding.path
        for test in tests_in(head, finding.path)
        if test.line == finding.line
    ]

    def is_echo(finding: Finding) -> bool:
        return finding.rule in _SEEN_BY_READING and any(
            other.path == finding.path
            and other.rule in ("test-silenced", finding.rule)
            and lines.start < (finding.line or 0) <= lines.stop
            for other, lines in shown
        )

    return replace(read, findings=tuple(finding for finding in read.findings if not is_echo(finding)))
