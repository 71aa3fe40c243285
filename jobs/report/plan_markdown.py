"""A plan review as Markdown: the scorecard, and a finding for its own line."""

from collections.abc import Iterable, Iterator, Sequence

from config.text import shorten
from jobs.contracts.plan import ChecklistReview, PlanFinding, PlanReview
from jobs.report import plan_wording as wording
from jobs.report.escape import code, fence, prose
from jobs.report.markdown import folded

COMMENT_BYTES = 60_000

_MAX_TEXT = 1_500
_CUT = "Some details did not fit here. `verdictbot plan --format json` gives them all."


def plan_scorecard(
    review: PlanReview,
    limit: int = COMMENT_BYTES,
    *,
    apply: str = "`/review apply`",
    answer: str = "`/review answer <text>`, or have a maintainer use `/review override <reason>`",
) -> str:
    """At most `limit` bytes. Parts come in order of importance, and one that does not fit is left out whole."""
    parts = list(_parts(review, wording.next_step(review, apply=apply, answer=answer)))
    if len((whole := "\n\n".join(parts) + "\n").encode()) <= limit:
        return whole
    kept, room = [], limit - len(_CUT) - 1
    for part in parts:
        if (size := len(part.encode()) + 2) <= room:
            kept.append(part)
            room -= size
    return "\n\n".join([*kept, _CUT]) + "\n" if room >= 0 else ""


def plan_comment(finding: PlanFinding, *, with_suggestion: bool = True) -> str:
    """For `finding.line` to `finding.end_line`. It has a suggestion block if the replacement can be shown unaltered."""
    parts = [_labelled(finding), *map(_text, wording.finding_details(finding))]
    if with_suggestion and finding.replacement is not None and len(finding.replacement) <= 10 * _MAX_TEXT:
        block = fence(finding.replacement, "suggestion")
        parts += [block] if f"\n{finding.replacement}\n" in block else []
    return "\n\n".join(parts)


def _parts(review: PlanReview, next_step: str) -> Iterator[str]:
    yield f"## {wording.title(review)}"
    revised = f" With the revision: **{wording.RESULTS[review.revised_result]}**." if review.patch else ""
    inherited = " This text is the revision from an earlier review, and has its result." if review.inherited else ""
    yield f"{code(shorten(review.path, 300))} as submitted: **{wording.RESULTS[review.result]}**.{revised}{inherited}"
    if review.question:
        opening, *points = review.question.text.split("\n")
        yield f"### Question\n\n{_text(opening)}\n\n{_list(points)}"
    yield f"**Next:** {next_step}"
    if review.undecided:
        yield f"### Not decided\n\n{_list(undecided.reason for undecided in review.undecided)}"
    if review.decisions:
        yield f"### Needs the user's decision\n\n{_list(review.decisions)}"
    yield f"### Design review\n\n{_text(wording.design_line(review))}"
    yield from map(_scores, review.checklists)
    if review.organisation.status != "N/A":
        yield f"**Organisation:** {review.organisation.status}. {_text(review.organisation.note)}"
    yield from map(_text, review.notes)
    for heading, findings in (("Findings", review.standing_findings), ("Not confirmed", review.other_findings)):
        yield from (("" if at else f"### {heading}\n\n") + _finding(finding) for at, finding in enumerate(findings))
    if review.patch:
        yield folded("The revision, as a patch", fence(review.patch.removesuffix("\n"), "diff"))
    yield from (_passes(checklist) for checklist in review.checklists if checklist.history)


def _scores(checklist: ChecklistReview) -> str:
    table = _table(("", "As submitted", "With the revision"), wording.score_rows(checklist))
    return "\n\n".join([f"### Checklist {code(checklist.name)}", table, *map(_text, wording.ending_lines(checklist))])


def _passes(checklist: ChecklistReview) -> str:
    parts = []
    for at in range(len(checklist.history)):
        parts += [f"#### Pass {at + 1}", _list(wording.pass_lines(checklist, at))]
        if rows := list(wording.pass_rows(checklist, at)):
            parts.append(_table(("Evaluator", "Question", "Status", "Note"), rows))
    return folded(f"Checklist {checklist.name}, pass by pass", "\n\n".join(parts))


def _finding(finding: PlanFinding) -> str:
    place = code(f"{finding.path}:{finding.line}")
    details = "".join(f"\n  - {_text(detail)}" for detail in wording.finding_details(finding))
    return f"- {_labelled(finding, f' at {place}')}{details}"


def _labelled(finding: PlanFinding, where: str = "") -> str:
    return f"**{prose(wording.finding_label(finding))}**{where}: {_text(finding.issue)}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = ([prose(shorten(cell, 300), in_table=True) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells))


def _list(texts: Iterable[str]) -> str:
    return "\n".join(f"- {_text(text)}" for text in texts)


def _text(text: str) -> str:
    return prose(shorten(text, _MAX_TEXT))
