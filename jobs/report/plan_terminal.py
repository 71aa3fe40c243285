"""A plan review for a terminal."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from jobs.contracts.plan import ChecklistReview, PlanFinding, PlanReview
from jobs.report import plan_wording as wording
from jobs.report.escape import printable

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "Critical": "red", "Moderate": "yellow"}


def plan_report(review: PlanReview, *, is_written: bool = False) -> RenderableType:
    """The result comes last, where the eye is when the command ends."""
    return Group(*_details(review), *_conclusion(review, is_written))


def _details(review: PlanReview) -> Iterator[RenderableType]:
    for checklist in review.checklists:
        for at in range(len(checklist.history)):
            rows = (f"{question}: {status}. {note}" for _, question, status, note in wording.pass_rows(checklist, at))
            lines = [*wording.pass_lines(checklist, at), *rows]
            yield from _section(f"Checklist {checklist.name}, pass {at + 1}", lines)
    for heading, findings in (("Not confirmed", review.other_findings), ("Findings", review.standing_findings)):
        yield from _section(heading, [part for finding in findings for part in _finding(finding)])
    yield from _section("Design review", [wording.design_line(review), *review.notes])
    for checklist in review.checklists:
        yield from _section(f"Checklist {checklist.name}", [_scores(checklist), *wording.ending_lines(checklist)])
    if review.organisation.status != "N/A":
        yield from _section("Organisation", [f"{review.organisation.status}. {review.organisation.note}"])
    yield from _section("Needs the user's decision", review.decisions)
    yield from _section("Not decided", [undecided.reason for undecided in review.undecided])
    yield from _section("Question", [review.question.text] if review.question else [])


def _conclusion(review: PlanReview, is_written: bool) -> Iterator[RenderableType]:
    yield Text.assemble((wording.title(review), f"bold {_COLOURS[review.result]}"), f"  {printable(review.path)}")
    if review.inherited:
        yield Text("This text is the revision from an earlier review, and has its result.")
    if is_written:
        next_step = "The plan is ready to implement." if review.revised_result == "pass" else "Review it again."
        yield Text(f"The revision is saved. {next_step}")
    else:
        yield Text(wording.next_step(review, apply="--write", answer="--answer TEXT, or go on with --override REASON"))
    if (usage := review.usage).input_tokens:
        yield Text(f"{usage.input_tokens + usage.output_tokens:,} tokens, ${usage.cost_usd:.2f}", "dim")


def _section(heading: str, parts: Iterable[RenderableType]) -> Iterator[RenderableType]:
    if shown := [Text(printable(part)) if isinstance(part, str) else part for part in parts]:
        yield Text(heading, "bold")
        yield Padding(Group(*shown), (0, 0, 1, 2))


def _finding(finding: PlanFinding) -> Iterator[RenderableType]:
    label = wording.finding_label(finding), _COLOURS.get(finding.severity, "dim")
    yield Text.assemble(printable(f"{finding.path}:{finding.line}  "), label)
    yield Padding(Text(printable("\n".join([finding.issue, *wording.finding_details(finding)]))), (0, 0, 0, 2))


def _scores(checklist: ChecklistReview) -> Table:
    table = Table("", "As submitted", "With the revision", box=None, pad_edge=False)
    for row in wording.score_rows(checklist):
        table.add_row(*map(Text, row))
    return table
