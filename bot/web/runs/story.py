"""All that is known of one run. Its standing is worked out by the same code as its check's, so the two agree."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from jobs.contracts.findings import Decision
from jobs.contracts.plan import PlanReview
from jobs.contracts.verdict import CommandRun, ReviewVerdict, Usage
from jobs.github.views import Link, State, View, linker
from jobs.queue import journal
from jobs.queue.agenda import Agenda
from jobs.queue.decisions import decisions_on
from jobs.queue.journal import Entry, Step
from jobs.queue.outcome import outcome_on
from jobs.queue.plan_standing import plan_view, scores_of
from jobs.queue.records import Case, Result, Run
from jobs.queue.standing import decided, view_of
from jobs.queue.store import Store

Tone = Literal["pass", "fail", "undecided", "live", "not_applicable"]

_TONES: dict[State, Tone] = {
    "success": "pass",
    "failure": "fail",
    "action_required": "undecided",
    "cancelled": "not_applicable",
    "queued": "live",
    "in_progress": "live",
}


@dataclass(frozen=True)
class Status:
    tone: Tone
    title: str
    detail: str = ""


@dataclass(frozen=True)
class Story:
    run: Run
    result: Result | None
    verdict: ReviewVerdict | None  # with the maintainers' decisions
    status: Status
    is_current: bool
    entry: Entry | None
    steps: list[Step]
    link: Link

    @property
    def is_live(self) -> bool:
        return self.status.tone == "live"

    @property
    def plans(self) -> list[PlanReview]:
        return [each.review for each in scores_of(self.run, self.result) if each.review]

    @property
    def troubles(self) -> list[str]:
        """Why a plan that was asked for has no review."""
        return [each.trouble for each in scores_of(self.run, self.result) if each.trouble]

    @property
    def usage(self) -> Usage:
        return self.verdict.usage if self.verdict else journal.total_usage(self.plans)

    @property
    def commands(self) -> list[tuple[CommandRun, str]]:
        """Set-up and then verification, each with its output."""
        runs = [*self.verdict.setup, *self.verdict.verification] if self.verdict else []
        logs = self.entry.logs if self.entry and len(self.entry.logs) == len(runs) else [run.tail for run in runs]
        return list(zip(runs, logs, strict=True))

    @property
    def seconds(self) -> float | None:
        end = self.entry and (self.entry.ended_at or (datetime.now(UTC) if self.is_live else None))
        return (end - self.entry.started_at).total_seconds() if self.entry and end else None

    @property
    def timeline(self) -> list[tuple[float, str]]:
        """When each step began. Steps overlap, so the gap to the next is not a step's duration."""
        if self.entry is None:
            return []
        return [(max((step.at - self.entry.started_at).total_seconds(), 0), step.text) for step in self.steps]


def read_story(agenda: Agenda, run_id: str, github_url: str) -> Story | None:
    """None once the journal has expired: the result is kept for longer, and is not to be shown."""
    store = Store(agenda.redis, agenda.settings.retention_days)
    if (run := store.load(Run, run_id)) is None:
        return None
    result = outcome_on(store, run)
    entry, steps = journal.read(agenda, run_id)
    if entry is None and result is not None:
        return None
    case = store.load(Case, run.subject) or Case()
    is_current = any(each and each.id == run.id for each in (case.run, case.plan_run))
    decisions, link = decisions_on(store, run, result), linker(github_url, run.subject.repo.name, run.target.head)
    view = plan_view(run, result, decisions.override) if run.plan else view_of(run, result, decisions, link)
    status = _status(view, run, result, decisions.override)
    if status.tone == "live" and not is_current:
        status = Status("not_applicable", "Stopped", "The commit was replaced or closed, or is being reviewed again.")
    return Story(run, result, decided(run, result, decisions), status, is_current, entry, steps, link)


def _status(view: View | None, run: Run, result: Result | None, override: Decision | None) -> Status:
    if view is None:
        return Status("not_applicable", "No plan is left to review")
    tone = _TONES[view.state]
    title, _, cause = view.title.partition(": ")
    if override and tone == "pass":
        return Status(tone, title, f"Passed by hand at {override.at:%F %H:%M} UTC: {override.reason}")
    if run.cancelled_by:
        return Status(tone, title, f"`{run.cancelled_by}` cancelled this review.")
    if run.overdue:
        return Status(tone, title, "The review ran past its time limit, and was stopped.")
    return Status(tone, title, cause or (result.failure if result else ""))
