"""The gate as a table of five checks. The third and fourth are views of the review's own runs and criteria."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from config.policy import GateCheckId, GateLevel, Policy
from config.text import plural, script_line, shorten
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.verdict import CommandRun, Gate, GateCheck, Result, ReviewVerdict
from jobs.verdict.criteria import standing_criteria

CHECK_IDS: tuple[GateCheckId, ...] = get_args(GateCheckId)

# The rule whose findings make a row fail.
FINDING_RULES: dict[GateCheckId, str] = {
    "docs-alignment": "docs-alignment",
    "adr-sync": "adr-sync",
    "pre-commit": "verification-failed",
    "success-metrics": "success-metrics",
}
CHECK_OF_RULE = {rule: check for check, rule in FINDING_RULES.items()}

_OFF = "Switched off in the policy."
_SHOWN_FINDINGS = 10
_SHOWN_NOTES = 3
_SHORTFALLS: dict[Result, str] = {"fail": "not met", "undecided": "undecided"}
_HEADLINE_CHARACTERS = 160


def level_of(check: GateCheckId, policy: Policy) -> GateLevel:
    """To tune a check's rule so that it cannot block is to make the check advisory."""
    level, severity = policy.gate_level(check), policy.rules.get(FINDING_RULES.get(check, ""), "blocker")
    if "off" in (level, severity):
        return "off"
    return level if severity in ("blocker", policy.fail_on) else "advisory"


def gate_table(rows: Iterable[GateCheck], policy: Policy) -> Gate:
    """The table, ready for `refresh`. A row that no check has filled in is undecided."""
    by_id = {row.id: row for row in rows}
    checks = []
    for check_id in CHECK_IDS:
        level = level_of(check_id, policy)
        if level == "off":
            checks.append(GateCheck(id=check_id, result="not_applicable", notes=(_OFF,), advisory=True, off=True))
        else:
            row = by_id.get(check_id) or GateCheck(id=check_id, result="undecided")
            checks.append(row.replace(advisory=level == "advisory"))
    return Gate(result="undecided", checks=tuple(checks))


def refresh(review: ReviewVerdict) -> Gate:
    """The table as the review now stands, with its waivers and confirmations."""
    checks = tuple(check if check.off else _refreshed(check, review) for check in review.gate.checks)
    return Gate(result=worst(check.result for check in checks if not check.advisory), checks=checks)


def worst(results: Iterable[Result]) -> Result:
    order: tuple[Result, ...] = ("fail", "undecided", "pass", "not_applicable")
    return min(results, key=order.index, default="not_applicable")


def _refreshed(check: GateCheck, review: ReviewVerdict) -> GateCheck:
    result, notes = check.result, check.notes
    if check.id == "acceptance-criteria" and (review.acceptance_check or not notes):
        result, notes = _criteria_row(review)
        if result == "undecided" and review.criteria == "advisory":
            check = check.replace(advisory=True)
    elif check.id == "pre-commit":
        result, notes = _commands_row(review)
    findings = [finding for finding in review.findings if finding.rule == FINDING_RULES.get(check.id)]
    if result == "fail" and findings and all(finding.waived for finding in findings):
        is_unfinished = check.id == "pre-commit" and any(run.result == "undecided" for run in review.verification)
        result = "undecided" if is_unfinished else "pass"
        notes = (f"{plural(len(findings), 'finding')} waived.", *notes)
    if check.id == "pre-commit" and result == "pass":
        result, notes = _merge_row(review) or (result, notes)
    return check.replace(result=result, notes=notes)


def _merge_row(review: ReviewVerdict) -> tuple[Result, tuple[str, ...]] | None:
    """None unless the merge takes away from a pass on the branch."""
    if failed := failed_when_merged(review):
        return "fail", (f"{_names(failed)} passed on the branch, and failed on its merge with the target.",)
    if any(undecided.code == "merge-unverified" for undecided in review.undecided):
        return "undecided", ("The branch passed, but its merge with the target could not be verified.",)
    return None


def failed_when_merged(review: ReviewVerdict) -> list[CommandRun]:
    """The branch's runs of the commands whose failure on the merge blocks."""
    blocking = {finding.id for finding in review.blocking}
    return [
        run
        for run in review.verification
        if Finding.of("fails-when-merged", "", anchor=command_anchor(run)).id in blocking
    ]


def _names(runs: Sequence[CommandRun]) -> str:
    return f"`{shorten(runs[0].command, 60)}`" if len(runs) == 1 else plural(len(runs), "command")


def _commands_row(review: ReviewVerdict) -> tuple[Result, tuple[str, ...]]:
    runs = review.verification
    if not runs:
        unknown = any(undecided.code == "no-commands" for undecided in review.undecided)
        return ("undecided", ("No command to run was found.",)) if unknown else ("not_applicable", ("Nothing to run.",))
    if broken := blamed_setup(review):
        return "fail", (f"The setup command `{shorten(broken[0].command, 60)}` failed.",)
    result = worst(run.result for run in runs)
    alike = [run for run in runs if run.result == result]
    if result == "not_applicable":
        return result, ("The change touches nothing that a command covers.",)
    ending = {"pass": "passed", "fail": "failed", "undecided": "gave no result"}[result]
    if all(run.fails_on_base for run in alike):
        ending = "failed, on the base too"
    elif result == "pass" and (known := known_failures(review)):
        ending += f", with {plural(known, 'known failure')}"
    return result, (f"{_names(alike)} {ending}.",)


def blamed_setup(review: ReviewVerdict) -> list[CommandRun]:
    found = {finding.id for finding in review.findings}
    return [run for run in review.setup if run.result == "fail" and failed_command(run).id in found]


def known_failures(review: ReviewVerdict) -> int:
    return sum(len(run.failed_tests) for run in review.verification if run.result == "pass")


def _criteria_row(review: ReviewVerdict) -> tuple[Result, tuple[str, ...]]:
    checks = review.acceptance_check
    if not checks:
        return "not_applicable", ("None are stated.",)
    counts = Counter(check.result for check in checks)
    others = (f"{counts[result]} {word}" for result, word in _SHORTFALLS.items() if counts[result])
    lead = ", ".join([f"{counts['pass']} of {len(checks)} met", *others])
    return worst(check.result for check in standing_criteria(review)), (f"{lead}.",)


def command_name(run: CommandRun) -> str:
    return f"`{shorten(script_line(run.command), 200)}`" + ("" if run.cwd == "." else f" in `{run.cwd}`")


def command_anchor(run: CommandRun) -> str:
    return f"{run.cwd} {run.command}"


def failed_command(run: CommandRun) -> Finding:
    """One for the command, however many of its tests fail."""
    issue = f"{command_name(run)} exited {run.exit}." + " It fails on the base too." * run.fails_on_base
    return Finding.of("verification-failed", issue, anchor=command_anchor(run), evidence=run.tail or None)


def without_result(run: CommandRun) -> Undecided:
    return Undecided(code="command-undecided", reason=f"`{shorten(run.command, 200)}` gave no result; {run.note}.")


def with_gate_row(check: GateCheckId, found: CheckResult, *, headline: str, applies: bool = True) -> CheckResult:
    """`headline` says what was looked at, and is used only if nothing is wrong. The notes move into the row."""
    findings = tuple({finding.id: finding for finding in found.findings}.values())
    result: Result = "pass" if applies else "not_applicable"
    if findings:
        first = shorten(findings[0].issue, _HEADLINE_CHARACTERS)
        result = "fail"
        headline = first if len(findings) == 1 else f"{plural(len(findings), 'finding')}, such as: {first}"
    elif found.undecided:
        result, headline = "undecided", found.undecided[0].reason.partition(". ")[0].removesuffix(".") + "."
    reasons = limit_notes([undecided.reason for undecided in found.undecided if undecided.reason != headline])
    summaries = limit_notes([finding.summary for finding in findings], _SHOWN_FINDINGS)
    notes = (headline, *summaries, *reasons, *found.notes)
    return CheckResult(findings, found.undecided, gate=(GateCheck(id=check, result=result, notes=notes),))


def limit_notes(notes: Sequence[str], limit: int = _SHOWN_NOTES) -> tuple[str, ...]:
    more = len(notes) - limit
    return (*notes[:limit], f"And {more:,} more of this kind.") if more > 1 else tuple(notes)
