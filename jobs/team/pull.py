"""A pull request's review, with its team's tasks and gate. The committed books are only the author's claims."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from config.settings.model import ModelSettings
from config.text import plural, shorten
from jobs import pipeline
from jobs.contracts.duties import Document
from jobs.contracts.findings import Undecided
from jobs.contracts.progress import Progress, silent
from jobs.contracts.team import Standing, TaskRow, TeamReview, TeamState
from jobs.contracts.verdict import ReviewVerdict
from jobs.review.brief import Brief, Footing, find_footing, prepare
from jobs.review.decide import apply_decisions
from jobs.review.draft import malformed, too_large
from jobs.review.request import ReviewRequest
from jobs.review.validation import MalformedError
from jobs.sandbox.base import Sandbox
from jobs.team.bookkeeping import GateRun, list_open, record_gate, record_task
from jobs.team.books import Books, BrokenStateError, one_line
from jobs.team.briefs import COVERAGE_SOURCE, Share, brief_for, share_of, with_shares
from jobs.team.committed import changed_files, find_state, patch_for, read_books, read_specs, spec_names
from jobs.team.faults import faults_in
from jobs.team.rows import story_rows, task_row
from jobs.team.work import name_code
from jobs.workspace.change import ChangeTooLargeError

Review = Callable[[Brief], ReviewVerdict]


@dataclass(frozen=True)
class _Rounds:
    iterations: int
    counted: str
    is_lifted: bool

    def before(self, code: str) -> int:
        """The failed rounds that came before this code's."""
        return self.iterations - (code == self.counted)

    def may_go_on(self, code: str) -> bool:
        return self.is_lifted or code == self.counted


def review_with_team(
    request: ReviewRequest,
    *,
    iterations: int = 0,
    counted: str = "",
    guard_lifted: bool = False,
    sandbox: Sandbox | None = None,
    progress: Progress = silent,
    budget_usd: float | None = None,
) -> TeamReview:
    """As `pipeline.review`. Give `iterations` and `counted` as the pull request's last TeamReview had them."""
    # These criteria are ours, and come and go with the commits: none of them was cut by the author.
    earlier = tuple(each for each in request.earlier_criteria if each.source != COVERAGE_SOURCE)
    footing = find_footing(replace(request, earlier_criteria=earlier))
    review = partial(pipeline.review_brief, sandbox=sandbox, progress=progress, budget_usd=budget_usd)
    try:
        return _review(footing, review, _Rounds(iterations, counted, guard_lifted))
    except MalformedError as error:
        verdict = malformed(footing, str(error))
    except ChangeTooLargeError as error:
        verdict = too_large(footing, str(error))
    return TeamReview(verdict=verdict, iterations=iterations, counted=counted)


def _review(footing: Footing, review: Review, rounds: _Rounds) -> TeamReview:
    try:
        path = find_state(footing)
        books = read_books(footing.head, path) if path else None
    except BrokenStateError as error:
        gap = Undecided(code="broken-team-state", reason=f"{error} Mend it, or take it out of the change.")
        request = replace(footing.request, gaps=(*footing.request.gaps, gap))
        return _without_books(prepare(replace(footing, request=request)), review, rounds)
    if path and books:
        return _with_books(footing, path, books, review, rounds)
    return _without_books(prepare(footing), review, rounds)


def _without_books(brief: Brief, review: Review, rounds: _Rounds) -> TeamReview:
    """A TaskSpec's `max_iterations` is the guard here. A round is one version of the code that was sent back."""
    verdict = review(brief)
    result = TeamReview(
        verdict=verdict, tasks=story_rows(brief, verdict), iterations=rounds.iterations, counted=rounds.counted
    )
    if brief.handover is None or verdict.verdict != "changes_requested" or brief.footing.request.held:
        return result
    spec, code = brief.handover.spec, name_code(brief.footing.head)
    if rounds.before(code) < spec.max_iterations or rounds.may_go_on(code):
        return result.model_copy(update={"iterations": rounds.before(code) + 1, "counted": code})
    question = (
        f"{spec.id} allows {plural(spec.max_iterations, 'iteration')}. It was sent back "
        f"{plural(rounds.iterations, 'time')}, and still fails:",
        *(f"- {shorten(fault.summary, 200)}" for fault in faults_in(verdict)[:10]),
        "Should the worker try again, or will you take over?",
    )
    return result.model_copy(update={"guard": "\n".join(map(one_line, question))})


def _with_books(footing: Footing, path: str, books: Books, review: Review, rounds: _Rounds) -> TeamReview:
    state, now = books.state, datetime.now(UTC)
    specs = read_specs(footing, path, state)
    brief = brief_for(footing, state, specs)
    if brief.diagnosis:  # which has no gate, and is faulted for every file that it changes
        return _without_books(prepare(footing), review, rounds)
    shares = _shares(brief, path, state, specs)
    verdict = review(with_shares(brief, shares))
    rows = tuple(task_row(task, share, brief, verdict) for task, share in zip(state.work, shares, strict=True))

    after = books if footing.request.held else _with_results(books, rows, now)
    gate: Standing = "open"
    guard, iterations, counted = None, rounds.iterations, rounds.counted
    if not after.state.open_tasks and not footing.request.held:
        code = name_code(footing.head)
        run = GateRun(verdict, code, now, rounds.before(code), go_on=rounds.may_go_on(code) or None)
        after, notice = record_gate(after, run)
        gate, guard = notice.result, notice.guard
        counted = code if notice.added else counted
    update = changed_files(path, books, after)
    return TeamReview(
        verdict=_held(verdict, footing, state, _unread_specs(path, state, specs)),
        tasks=rows,
        gate=gate,
        update=update,
        patch=patch_for(update, footing.head),
        guard=guard,
        iterations=max(iterations, after.state.gate_iterations),
        counted=counted,
    )


def _shares(brief: Brief, path: str, state: TeamState, specs: Sequence[Document]) -> list[Share]:
    """A task that the target branch has as finished was merged earlier, so its commits are not in this change."""
    merged: set[str] = set()
    if path in brief.footing.base:
        with suppress(BrokenStateError):  # then no task is excused
            merged = {task.id for task in read_books(brief.footing.base, path).state.work if task.is_finished}
    has_model = ModelSettings.load().is_configured
    shares = (share_of(task, brief, specs, has_model=has_model) for task in state.work)
    return [replace(each, findings=()) if each.id in merged and not each.work.commits else each for each in shares]


def _with_results(books: Books, rows: Sequence[TaskRow], now: datetime) -> Books:
    """A validated task that fails is not taken back: the verdict blocks, and the gate gives its fault a new task."""
    for task, row in zip(books.state.work, rows, strict=True):
        is_news = row.result == "pass" or (
            row.result == "fail" and not (task.reviewed and task.review_result == "fail")
        )
        if task.type == "FEAT" and task.status == "completed" and is_news:
            books = record_task(books, row, now)
    return books


def _held(verdict: ReviewVerdict, footing: Footing, state: TeamState, notes: Sequence[str]) -> ReviewVerdict:
    """A task that is handed in needs no hold: if it does not pass, neither does the verdict, until that is waived."""
    waiting = [task for task in state.work if not task.is_handed_in]
    hold = Undecided(code="gate-not-due", reason=f"The team's gate is not due. Still open: {list_open(waiting)}.")
    undecided = (*verdict.undecided, hold) if waiting else verdict.undecided
    verdict = verdict.model_copy(update={"undecided": undecided, "notes": (*verdict.notes, *notes)})
    return apply_decisions(verdict, footing.request.decisions)


def _unread_specs(path: str, state: TeamState, specs: Sequence[Document]) -> list[str]:
    unread = (name for name in spec_names(path, state)[0] if all(spec.source != name for spec in specs))
    return [f"{name} is not committed as text, so its criteria and metrics were not read." for name in unread]
