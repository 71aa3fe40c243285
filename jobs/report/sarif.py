"""The verdict as SARIF 2.1.0, for code scanning and editors."""

from importlib.metadata import version
from urllib.parse import quote

from jobs.contracts.findings import Finding
from jobs.contracts.verdict import ReviewVerdict
from jobs.verdict.criteria import unmet


def render(review: ReviewVerdict) -> dict[str, object]:
    """What could not be checked makes the invocation unsuccessful, so that no results never reads as clean."""
    results = [_result(finding, review) for finding in review.findings]
    for check in unmet(review):
        message = _message(f"Not met: {check.criterion}", check.evidence)
        results.append({"ruleId": "acceptance-criteria", "level": "error", "message": message})
    rules = sorted({str(result["ruleId"]) for result in results})
    invocation = {
        "executionSuccessful": not review.undecided and review.verdict != "inconclusive",
        "toolExecutionNotifications": [
            {"level": "error", "descriptor": {"id": undecided.code}, "message": _message(undecided.reason)}
            for undecided in review.undecided
        ],
    }
    driver = {"name": "verdictbot", "version": version("verdictbot"), "rules": [{"id": rule} for rule in rules]}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": results,
        "properties": review.model_dump(include={"verdict", "base", "head", "policy_commit"}),
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, review: ReviewVerdict) -> dict[str, object]:
    result: dict[str, object] = {
        "ruleId": finding.rule,
        "level": "error" if review.blocks(finding) else "note" if finding.severity == "nit" else "warning",
        "message": _message(finding.issue, finding.suggestion),
        "partialFingerprints": {"verdictbot/v1": finding.id},
    }
    places = [(finding.path, finding.line or 1)] if finding.path else []
    if places := places + [(location.path, location.line) for location in finding.locations]:
        result["locations"] = [
            {"physicalLocation": {"artifactLocation": {"uri": quote(path)}, "region": {"startLine": line}}}
            for path, line in places
        ]
    if finding.waived:
        result["suppressions"] = [{"kind": "external", "justification": finding.waived.reason}]
    return result


def _message(*sentences: str | None) -> dict[str, str]:
    # In SARIF's plain text, [words](target) is a link.
    text = "\n".join(filter(None, sentences))
    return {"text": text.replace("](", "\\](")}
