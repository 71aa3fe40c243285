"""A pull request's review, with its team's tasks and gate. The committed books are only the author's claims."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from config.settings.model import ModelSettings
from config.text import plural, shorten
from jobs import engine as pipeline
from jobs.context.inputs import ReviewInputs, Revisions, read_inputs, resolve_revisions
from jobs.context.request import ReviewRequest
from jobs.context.validation import MalformedError
from jobs.contracts.findings import Undecided
from jobs.contracts.progress import Progress, silent
from jobs.contracts.requirements import Document
from jobs.contracts.team import Standing, TaskRow, TeamReview, TeamState
from jobs.contracts.verdict import ReviewVerdict
from jobs.sandbox.base import Sandbox
from jobs.team.bookkeeping import GateRun, list_open, record_gate, record_task
from jobs.team.books import Books, BrokenStateError, one_line
from jobs.team.briefs import COVERAGE_SOURCE, Share, brief_for, share_of, with_shares
from jobs.team.committed import changed_files, find_state, patch_for, read_books, read_specs, spec_names
from jobs.team.faults import faults_in
from jobs.team.rows import story_rows, task_row
from jobs.team.work import name_code
from jobs.verdict.assemble import malformed, too_large
from jobs.verdict.decide import apply_decisions
from jobs.workspace.change import ChangeTooLargeError

Review = Callable[[ReviewInputs], ReviewVerdict]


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
    revisions = resolve_revisions(replace(request, earlier_criteria=earlier))
    review = partial(pipeline.review_brief, sandbox=sandbox, progress=progress, budget_usd=budget_usd)
    try:
        return _review(revisions, review, _Rounds(iterations, counted, guard_lifted))
    except MalformedError as error:
        verdict = malformed(revisions, error)
    except ChangeTooLargeError as error:
        verdict = too_large(revisions, str(error))
    return TeamReview(verdict=verdict, iterations=iterations, counted=counted)


def _review(revisions: Revisions, review: Review, rounds: _Rounds) -> TeamReview:
    try:
        path = find_state(revisions)
        books = read_books(revisions.head, path) if path else None
    except BrokenStateError as error:
        gap = Undecided(code="broken-team-state", reason=f"{error} Mend it, or take it out of the change.")
        request = replace(revisions.request, gaps=(*revisions.request.gaps, gap))
        return _without_books(read_inputs(replace(revisions, request=request)), review, rounds)
    if path and books:
        return _with_books(revisions, path, books, review, rounds)
    return _without_books(read_inputs(revisions), review, rounds)


def _without_books(inputs: ReviewInputs, review: Review, rounds: _Rounds) -> TeamReview:
    """A TaskSpec's `max_iterations` is the guard here. A round is one version of the code that was sent back."""
    verdict = review(inputs)
    result = TeamReview(
        verdict=verdict, tasks=story_rows(inputs, verdict), iterations=rounds.iterations, counted=rounds.counted
    )
    if inputs.submission is None or verdict.verdict != "changes_requested" or inputs.revisions.request.held:
        return result
    spec, code = inputs.submission.spec, name_code(inputs.revisions.head)
    if rounds.before(code) < spec.max_iterations or rounds.may_go_on(code):
        return result.model_copy(update={"iterations": rounds.before(code) + 1, "counted": code})
    question = (
        f"{spec.id} allows {plural(spec.max_iterations, 'iteration')}. It was sent back "
        f"{plural(rounds.iterations, 'time')}, and still fails:",
        *(f"- {shorten(fault.summary, 200)}" for fault in faults_in(verdict)[:10]),
        "Should the worker try again, or will you take over?",
    )
    return result.model_copy(update={"guard": "\n".join(map(one_line, question))})


def _with_books(revisions: Revisions, path: str, books: Books, review: Review, rounds: _Rounds) -> TeamReview:
    state, now = books.state, datetime.now(UTC)
    specs = read_specs(revisions, path, state)
    inputs = brief_for(revisions, state, specs)
    if inputs.diagnosis:  # which has no gate, and is faulted for every file that it changes
        return _without_books(read_inputs(revisions), review, rounds)
    shares = _shares(inputs, path, state, specs)
    verdict = review(with_shares(inputs, shares))
    rows = tuple(task_row(task, share, inputs, verdict) for task, share in zip(state.work, shares, strict=True))

    after = books if revisions.request.held else _with_results(books, rows, now)
    gate: Standing = "open"
    guard, iterations, counted = None, rounds.iterations, rounds.counted
    if not after.state.open_tasks and not revisions.request.held:
        code = name_code(revisions.head)
        run = GateRun(verdict, code, now, rounds.before(code), go_on=rounds.may_go_on(code) or None)
        after, notice = record_gate(after, run)
        gate, guard = notice.result, notice.guard
        counted = code if notice.added else counted
    update = changed_files(path, books, after)
    return TeamReview(
        verdict=_held(verdict, revisions, state, _unread_specs(path, state, specs)),
        tasks=rows,
        gate=gate,
        update=update,
        patch=patch_for(update, revisions.head),
        guard=guard,
        iterations=max(iterations, after.state.gate_iterations),
        counted=counted,
    )


def _shares(inputs: ReviewInputs, path: str, state: TeamState, specs: Sequence[Document]) -> list[Share]:
    """A task that the target branch has as finished was merged earlier, so its commits are not in this change."""
    merged: set[str] = set()
    if path in inputs.revisions.base:
        with suppress(BrokenStateError):  # then no task is excused
            merged = {task.id for task in read_books(inputs.revisions.base, path).state.work if task.is_finished}
    has_model = ModelSettings.load().is_configured
    shares = (share_of(task, inputs, specs, has_model=has_model) for task in state.work)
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


def _held(verdict: ReviewVerdict, revisions: Revisions, state: TeamState, notes: Sequence[str]) -> ReviewVerdict:
    """A task that is handed in needs no hold: if it does not pass, neither does the verdict, until that is waived."""
    waiting = [task for task in state.work if not task.is_handed_in]
    hold = Undecided(code="gate-not-due", reason=f"The team's gate is not due. Still open: {list_open(waiting)}.")
    undecided = (*verdict.undecided, hold) if waiting else verdict.undecided
    verdict = verdict.model_copy(update={"undecided": undecided, "notes": (*verdict.notes, *notes)})
    return apply_decisions(verdict, revisions.request.decisions)


def _unread_specs(path: str, state: TeamState, specs: Sequence[Document]) -> list[str]:
    unread = (name for name in spec_names(path, state)[0] if all(spec.source != name for spec in specs))
    return [f"{name} is not committed as text, so its criteria and metrics were not read." for name in unread]
