"""What keeps a review from passing, in words that a worker can act on."""

from dataclasses import dataclass, replace

from config.text import shorten
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import AcceptanceCheck, ReviewVerdict
from jobs.verdict.criteria import binding_criteria
from jobs.verdict.gate import FINDING_RULES

_CHECK_OF_RULE = {rule: check for check, rule in FINDING_RULES.items()}
_NOTE_CHARACTERS = 700


@dataclass(frozen=True)
class ReviewFailure:
    check: str  # one of the gate's five, or else the rule of a finding
    summary: str
    note: str
    story: str | None = None
    criterion: str | None = None
    is_duplicate: bool = False  # a criterion that fails only because a command does, which is listed itself


def failures_in(verdict: ReviewVerdict) -> list[ReviewFailure]:
    findings = [of_finding(finding) for finding in verdict.findings if verdict.blocks(finding)]
    failed = verdict.verification if any(finding.check == "pre-commit" for finding in findings) else ()
    command_failures = tuple(f"`{run.command}` exited" for run in failed if run.result == "fail")
    unmet = (criterion for criterion in binding_criteria(verdict) if criterion.met is False)
    return [
        *findings,
        *(
            replace(of_criterion(criterion), is_duplicate=criterion.evidence.startswith(command_failures))
            for criterion in unmet
        ),
    ]


def of_finding(finding: Finding) -> ReviewFailure:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    summary = f"{place}: {finding.issue}" if place else finding.issue
    output = finding.evidence if finding.rule == "verification-failed" else None
    parts = [shorten(summary, 400), finding.suggestion, output and f"Its output ends: {output[-200:]}"]
    note = shorten(" ".join(filter(None, parts)), _NOTE_CHARACTERS)
    return ReviewFailure(_CHECK_OF_RULE.get(finding.rule, finding.rule), summary, note)


def of_criterion(check: AcceptanceCheck) -> ReviewFailure:
    summary = f'Not met: "{shorten(check.criterion, 300)}"'
    note = shorten(f"{summary} {check.evidence}", _NOTE_CHARACTERS)
    return ReviewFailure("acceptance-criteria", summary, note, check.story, check.criterion)
