"""What a check should show. Pure: `checks` makes GitHub agree."""

from collections.abc import Callable, Sequence
from typing import Literal, get_args
from urllib.parse import quote

from config.rules import SEVERITIES
from config.text import plural, shorten
from jobs.contracts.base import Value
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import ReviewVerdict, Verdict
from jobs.github.api.models import Action, Annotation
from jobs.report.escape import printable, prose
from jobs.report.markdown import render, verdict_json
from jobs.report.wording import headline

# The worst first. `neutral` and `skipped` satisfy a required check, so they cannot be said here.
State = Literal["failure", "action_required", "cancelled", "queued", "in_progress", "success"]
Link = Callable[[str, int | None], str]

PLAN_CHECK = "verdictbot plan"
MOST_BYTES = 60_000
MOST_ANNOTATIONS = 200
WORST_FIRST: tuple[State, ...] = get_args(State)

REVIEW_AGAIN = Action(label="Review again", description="Review this commit again", identifier="rerun")
RELEASE = Action(label="Run this commit", description="Let this fork's commit run", identifier="review")
CANCEL = Action(label="Cancel", description="Stop this review", identifier="cancel")

_STATES: dict[Verdict, State] = {
    "approve": "success",
    "changes_requested": "failure",
    "reject": "failure",
    "inconclusive": "action_required",
}


class View(Value):
    name: str
    state: State
    title: str
    summary: str
    text: str | None = None
    annotations: tuple[Annotation, ...] = ()
    actions: tuple[Action, ...] = ()
    subject: str = ""  # such as pull/12
    run: str = ""

    @property
    def is_concluded(self) -> bool:
        return self.state not in ("queued", "in_progress")


def check_name(mode: str) -> str:
    return "verdictbot preview" if mode == "observe" else "verdictbot"


def linker(github_url: str, repository: str, commit: str) -> Link:
    def link(path: str, line: int | None) -> str:
        return f"{github_url}/{repository}/blob/{commit}/{quote(path)}" + (f"#L{line}" if line else "")

    return link


def plain_view(name: str, state: State, title: str, summary: str) -> View:
    button = CANCEL if state in ("queued", "in_progress") else REVIEW_AGAIN
    return View(name=name, state=state, title=title, summary=summary, actions=(button,))


def verdict_view(name: str, verdict: ReviewVerdict, link: Link, *, held: bool = False, footer: str = "") -> View:
    placed = [finding for finding in most_severe_first(verdict.findings) if finding.path and not finding.waived]
    if (unplaced := len(placed) - MOST_ANNOTATIONS) > 0:
        footer += f"\n\n{plural(unplaced, 'finding')} past the first {MOST_ANNOTATIONS} have no annotation."
    summary = render(verdict, limit=MOST_BYTES - len(footer.encode()), link=link, pull_request=True)
    return View(
        name=name,
        state=_STATES[verdict.verdict],
        title=_clip(headline(verdict), 250),
        summary=summary + footer,
        text=verdict_json(verdict, MOST_BYTES),
        annotations=tuple(_annotation(each, verdict.blocks(each)) for each in placed[:MOST_ANNOTATIONS]),
        actions=(RELEASE if held else REVIEW_AGAIN,),
    )


def worst_of(views: Sequence[View]) -> View:
    """A check belongs to a commit, so pull requests that share one share the worst of their results."""
    worst = min(views, key=lambda view: (WORST_FIRST.index(view.state), view.subject))
    if len(views) == 1:
        return worst
    labels = ", ".join(sorted(_label(view) for view in views)[:20])
    note = f"This commit is the head of {labels}. The check shows the worst result, which is that of {_label(worst)}."
    return worst.model_copy(update={"summary": f"{worst.summary}\n\n{note}"})


def bare(view: View) -> View:
    """The same result with nothing that GitHub could object to."""
    summary = f"{prose(view.title)}\n\nGitHub refused the full report. `verdictbot review <URL>` prints it."
    return view.model_copy(update={"summary": summary, "text": None, "annotations": ()})


def most_severe_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def _label(view: View) -> str:
    kind, _, ref = view.subject.partition("/")
    return "a merge group" if kind == "group" else f"#{ref}"


def _annotation(finding: Finding, blocks: bool) -> Annotation:
    assert finding.path
    return Annotation(
        path=finding.path,
        start_line=finding.line or 1,
        end_line=finding.line or 1,
        annotation_level="failure" if blocks else "notice" if finding.severity == "nit" else "warning",
        title=f"{finding.rule} ({finding.id})",
        message="\n".join(_clip(text, 1000) for text in (finding.issue, finding.suggestion) if text) or finding.rule,
    )


def _clip(text: str, limit: int) -> str:
    return shorten(printable(shorten(text, limit)), limit)
