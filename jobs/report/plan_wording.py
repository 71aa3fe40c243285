"""What both scorecards say, as plain text. `Backticks` mark code."""

from collections.abc import Iterator

from config.text import plural
from jobs.contracts.plan import MAX_PASSES, MAX_ROUNDS, ChecklistReview, PassReport, PlanFinding, PlanReview, Score

RESULTS = {"pass": "passed", "fail": "failed", "inconclusive": "inconclusive"}

_OUTCOMES = {
    "passed": "passed",
    "criticals_rejected": "passed, as every Critical finding was rejected",
    "revised_and_passed": "revised, and then passed",
    "round_limit": "stopped at the limit; the last fixes were not reviewed again",
    "inconclusive": "could not be completed",
}
_ENDINGS = {
    "clean": "yes, at pass {passes}",
    "plateau": "yes, at pass {passes}: the same questions stayed open",
    "pass_limit": "no, stopped at the limit of {most} passes",
    "rework": "no, gate 1 is still open after {passes} passes",
    "overridden": "no, gate 1 was overridden after {passes} passes",
    "inconclusive": "no, some questions got no answer",
    "waiting": "not yet, the review waits for an answer",
}
_NOT_ANSWERED = {"skipped": "skipped", "memoised": "nothing left to ask", "silent": "no answer"}
_VERIFICATIONS = {
    "confirmed": "confirmed",
    "partly_confirmed": "partly confirmed",
    "over_engineered": "confirmed, with a simpler fix",
    "rejected": "rejected",
    "undecided": "not settled",
}


def title(review: PlanReview) -> str:
    """Short enough for a check's title."""
    if review.question:
        return "The plan review has a question"
    passes_revised = review.result == "fail" and review.revised_result == "pass"
    return f"Plan review {RESULTS[review.result]}" + ("; the revision would pass" if passes_revised else "")


def design_line(review: PlanReview) -> str:
    design = review.design
    critic = " Codex was the critic." if design.critic == "codex" else ""
    focus = f" Focus: {design.focus}" if design.focus else ""
    return f"Round {design.rounds}/{MAX_ROUNDS}: {_OUTCOMES[design.outcome]}.{critic}{focus}"


def score_rows(checklist: ChecklistReview) -> list[tuple[str, str, str]]:
    """A label, the plan as submitted, and the plan with the revision."""
    scores = checklist.submitted, checklist.revised
    gates = enumerate(("Gate 1 (blocking)", "Gate 2 (important)", "Gate 3 (advisory)"), 1)
    return [
        ("Rating", _rating(scores[0]), _rating(scores[1])),
        *((label, _gate(checklist, scores[0], gate), _gate(checklist, scores[1], gate)) for gate, label in gates),
    ]


def ending_lines(checklist: ChecklistReview) -> Iterator[str]:
    ending = _ENDINGS[checklist.ending].format(passes=checklist.passes, most=MAX_PASSES)
    edits = sum(len(report.edited) for report in checklist.history)
    before = (name for name, answer in checklist.submitted.answers.items() if answer.status == "NEEDS_UPDATE")
    resolved = ", ".join(name for name in before if checklist.revised.answers[name].status in ("PASS", "N/A"))
    yield f"Converged: {ending}. {plural(edits, 'edit')}." + (f" Resolved: {resolved}." if resolved else "")
    if checklist.override:
        yield f"{', '.join(checklist.overridden)} overridden by {checklist.override.by}: {checklist.override.reason}"


def pass_lines(checklist: ChecklistReview, at: int) -> Iterator[str]:
    report, earlier = checklist.history[at], _open_before(checklist, at)
    stable = [name for name in report.with_status("PASS") if name not in earlier]
    memoised = ", ".join(report.memoised) or "none"
    yield f"N/A: {len(report.with_status('N/A'))}. Stable PASS: {len(stable)}. Memoised: {memoised}."
    yield from (_evaluator_line(checklist, report, name) for name in report.evaluators)
    if report.consolidation:
        yield f"Consolidation: {report.consolidation}"


def pass_rows(checklist: ChecklistReview, at: int) -> Iterator[tuple[str, str, str, str]]:
    """Evaluator, question, status and note, for what is open or has just stopped being so."""
    earlier = _open_before(checklist, at)
    for question in checklist.questions:
        answer = checklist.history[at].answers[question.id]
        if answer.status == "NEEDS_UPDATE" or question.id in earlier:
            status = "PASS (fixed)" if answer.status == "PASS" else answer.status
            yield "+".join(question.owners), f"{question.id} {question.title}", status, answer.note


def finding_label(finding: PlanFinding) -> str:
    verified = _VERIFICATIONS[finding.verification] if finding.verification else None
    parts = finding.severity, finding.source, verified, "edited in the revision" if finding.fixed else None
    return ", ".join(filter(None, parts))


def finding_details(finding: PlanFinding) -> Iterator[str]:
    if finding.reason:
        yield f"Verifier: {finding.reason}"
    yield from (f"Evidence: {citation}" for citation in finding.evidence[:3])
    if finding.suggestion and finding.verification != "rejected":
        yield f"Fix: {finding.suggestion}"


def next_step(review: PlanReview, *, apply: str, answer: str) -> str:
    """`apply` and `answer` say how that is done where the reader is."""
    if review.question:
        return f"Answer with {answer}."
    if review.result == "inconclusive":
        return "Fix what kept the review from deciding, and review again."
    if review.result == "pass":
        return "The plan is ready to implement." + (f" Take the revision first with {apply}." if review.patch else "")
    if review.revised_result == "pass":
        return f"Take the revision with {apply}. The plan is then ready to implement."
    first = f"Take the revision with {apply}" if review.patch else "Rework the plan"
    return f"{first}, and review again."


def _rating(score: Score) -> str:
    return (score.rating or "undecided") + ("" if score.score is None else f" {score.score}%")


def _gate(checklist: ChecklistReview, score: Score, gate: int) -> str:
    names = [question.id for question in checklist.questions if question.gate == gate]
    statuses = {name: score.answers[name].status for name in names}
    still_open = [name for name, status in statuses.items() if status == "NEEDS_UPDATE"]
    unknown = list(statuses.values()).count("UNDECIDED")
    parts = [f"{len(still_open)} {'noted' if gate == 3 else 'open'}: {', '.join(still_open)}"] if still_open else []
    parts += [f"{unknown} undecided"] if unknown else []
    return "; ".join(parts) or ("PASS" if "PASS" in statuses.values() else "N/A")


def _open_before(checklist: ChecklistReview, at: int) -> list[str]:
    return checklist.history[at - 1].with_status("NEEDS_UPDATE") if at else []


def _evaluator_line(checklist: ChecklistReview, report: PassReport, name: str) -> str:
    if (status := report.evaluators[name]) != "answered":
        return f"{name}: {_NOT_ANSWERED[status]}"
    own = [question.id for question in checklist.questions if name in question.owners]
    statuses = [report.answers[question].status for question in own]
    edited = ", ".join(question for question in own if question in report.edited)
    counts = f"{statuses.count('NEEDS_UPDATE')} to update, {statuses.count('PASS')} PASS, {statuses.count('N/A')} N/A"
    return f"{name}: {counts}" + (f". Edits: {edited}" if edited else "")
