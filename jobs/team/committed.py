"""A team's files as a pull request has them, and the update to offer for them."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from config.settings.model import ModelSettings
from jobs.context.inputs import ReviewInputs, Revisions
from jobs.context.request import ReviewOutcome
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.contracts.team import TaskResult, TaskRow, TeamState
from jobs.contracts.verdict import ReviewVerdict
from jobs.formats.patch import file_patch
from jobs.team.record import GateRun, list_open, record_gate, record_task
from jobs.team.state_files import (
    MAX_BYTES,
    STATE_SUFFIX,
    BrokenStateError,
    TeamStateFiles,
    as_text,
    log_name,
    parse_state_files,
)
from jobs.team.task_results import task_row
from jobs.team.task_scope import TaskScope, code_id, read_team_inputs, scope_of_task, with_tasks
from jobs.verdict.decide import apply_decisions
from jobs.workspace.snapshot import Snapshot

_STATE = re.compile(rf"plans/.+-{re.escape(STATE_SUFFIX)}")
_SPEC_SUFFIXES = ("prd.md", "spec.md", "session-spec.md")


class CommittedTeam:
    """The committed state is only the author's claim, so every task in it is reviewed again."""

    def __init__(self, revisions: Revisions, path: str) -> None:
        self._revisions = revisions
        self._path = path
        self._books = read_state_files(revisions.head, path)
        self._specs = read_specs(revisions, path, self._books.state)
        self._whole = read_team_inputs(revisions, self._books.state, self._specs)
        self._task_scopes = _task_scopes(self._whole, path, self._books.state, self._specs)
        self.inputs = with_tasks(self._whole, self._task_scopes)

    def conclude(self, verdict: ReviewVerdict) -> ReviewOutcome:
        request, head = self._revisions.request, self._revisions.head
        state, now, iterations = self._books.state, datetime.now(UTC), request.iterations
        rows = tuple(
            task_row(task, scope, self._whole, verdict)
            for task, scope in zip(state.work, self._task_scopes, strict=True)
        )
        after = self._books if request.awaiting_approval else _with_results(self._books, rows, now)
        gate: TaskResult = "open"
        guard, counted = None, iterations.counted
        if not after.state.open_tasks and not request.awaiting_approval:
            code = code_id(head)
            run = GateRun(verdict, code, now, iterations.before(code), continues=iterations.allows(code) or None)
            after, notice = record_gate(after, run)
            gate, guard = notice.result, notice.guard
            counted = code if notice.added else counted
        update = changed_files(self._path, self._books, after)
        return ReviewOutcome(
            verdict=_with_open_tasks(verdict, self._revisions, state, _unread_specs(self._path, state, self._specs)),
            iterations=iterations.raised_to(max(iterations.count, after.state.gate_iterations), counted),
            tasks=rows,
            gate=gate,
            update=update,
            patch=patch_for(update, head),
            guard=guard,
        )


def state_names(branch: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"plans/{name}-{STATE_SUFFIX}" for name in (branch, branch.replace("/", "-"))))


def spec_names(path: str, state: TeamState) -> tuple[list[str], list[str]]:
    """Those that the state file names, and those that its own name implies."""
    named = [posixpath.normpath(name) for name in (state.metadata.prd_path, state.metadata.spec_path) if name]
    return named, [path.removesuffix(STATE_SUFFIX) + suffix for suffix in _SPEC_SUFFIXES]


def find_state(revisions: Revisions) -> str | None:
    """The branch's own, else the one that the change adds or edits. Those of merged branches are history."""
    head, base = revisions.head.entries, revisions.base.entries
    paths = [path for path in head if _STATE.fullmatch(path)]
    own = [path for path in state_names(revisions.request.branch) if path in paths]
    found = own[:1] or [path for path in paths if head[path] != base.get(path)]
    if len(found) > 1:
        raise BrokenStateError(found[0], f"the change also has {found[1]}, and neither is named after the branch")
    return found[0] if found else None


def read_state_files(snapshot: Snapshot, path: str) -> TeamStateFiles:
    log = log_name(path)
    return parse_state_files(
        path, _saved(snapshot, path), as_text(log, _saved(snapshot, log)) if log in snapshot else ""
    )


def read_specs(revisions: Revisions, path: str, state: TeamState) -> list[Document]:
    """As the head words them and as the base did, so that neither a cut nor another `prd_path` drops a criterion."""
    named, implied = spec_names(path, state)
    specs = {
        Document(name, text): None
        for snapshot in (revisions.head, revisions.base)
        for name in (*named, *implied)
        if (text := snapshot.text(snapshot.follow(name) or name))
    }
    return list(specs)


def changed_files(path: str, before: TeamStateFiles, after: TeamStateFiles) -> dict[str, str]:
    texts = ((path, before.text, after.text), (log_name(path), before.log, after.log))
    return {name: new for name, old, new in texts if new != old}


def patch_for(update: Mapping[str, str], head: Snapshot) -> str:
    saved = {path: _saved(head, path).decode() for path in update if path in head}
    return "".join(file_patch(path, saved.get(path), text) for path, text in update.items())


def _saved(snapshot: Snapshot, path: str) -> bytes:
    entry = snapshot.entries[path]
    if entry.kind != "file" or entry.size > MAX_BYTES:
        raise BrokenStateError(path, f"it is not a plain file of at most {MAX_BYTES >> 20} MiB")
    return snapshot.repository.blob(entry.oid)


def _task_scopes(inputs: ReviewInputs, path: str, state: TeamState, specs: Sequence[Document]) -> list[TaskScope]:
    """A task that the target branch has as finished was merged earlier, so its commits are not in this change."""
    merged: set[str] = set()
    if path in inputs.revisions.base:
        with suppress(BrokenStateError):  # then no task is excused
            merged = {task.id for task in read_state_files(inputs.revisions.base, path).state.work if task.is_finished}
    has_model = ModelSettings.load().is_configured
    scopes = (scope_of_task(task, inputs, specs, has_model=has_model) for task in state.work)
    return [replace(scope, findings=()) if scope.id in merged and not scope.work.commits else scope for scope in scopes]


def _with_results(state_files: TeamStateFiles, rows: Sequence[TaskRow], now: datetime) -> TeamStateFiles:
    """A validated task that fails is not taken back: the verdict blocks, and the gate adds a task to fix it."""
    for task, row in zip(state_files.state.work, rows, strict=True):
        is_news = row.result == "pass" or (
            row.result == "fail" and not (task.reviewed and task.review_result == "fail")
        )
        if task.type == "FEAT" and task.status == "completed" and is_news:
            state_files = record_task(state_files, row, now)
    return state_files


def _with_open_tasks(
    verdict: ReviewVerdict, revisions: Revisions, state: TeamState, notes: Sequence[str]
) -> ReviewVerdict:
    """Open tasks keep the verdict undecided. A submitted task that fails has findings of its own."""
    waiting = [task for task in state.work if not task.is_submitted]
    not_due = Undecided(code="gate-not-due", reason=f"The team's gate is not due. Still open: {list_open(waiting)}.")
    undecided = (*verdict.undecided, not_due) if waiting else verdict.undecided
    verdict = verdict.model_copy(update={"undecided": undecided, "notes": (*verdict.notes, *notes)})
    return apply_decisions(verdict, revisions.request.decisions)


def _unread_specs(path: str, state: TeamState, specs: Sequence[Document]) -> list[str]:
    unread = (name for name in spec_names(path, state)[0] if all(spec.source != name for spec in specs))
    return [f"{name} is not committed as text, so its criteria and metrics were not read." for name in unread]
