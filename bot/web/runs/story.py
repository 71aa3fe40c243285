"""All that is known of one run, gathered from its journal and its records."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from jobs.contracts.plan import PlanReview
from jobs.contracts.verdict import CommandRun, ReviewVerdict, Usage
from jobs.queue import journal
from jobs.queue.agenda import Agenda
from jobs.queue.decisions import decisions_on
from jobs.queue.journal import Entry, Step
from jobs.queue.records import Case, Result, Run
from jobs.queue.standing import decided
from jobs.queue.store import Store
from jobs.queue.tasks import Task
from jobs.report import plan_wording, wording
from jobs.review.request import Decisions

Tone = Literal["pass", "fail", "undecided", "live", "not_applicable"]

_TONES: dict[str, Tone] = {"approve": "pass", "pass": "pass", "inconclusive": "undecided"}
_AGAIN = "Comment `/review` to try again."


@dataclass(frozen=True)
class Status:
    tone: Tone
    title: str
    detail: str = ""


@dataclass(frozen=True)
class Story:
    subject: Task
    head: str
    status: Status
    entry: Entry | None
    steps: list[Step]
    verdict: ReviewVerdict | None = None
    is_replaced: bool = False

    @property
    def is_live(self) -> bool:
        return self.status.tone == "live"

    @property
    def plans(self) -> tuple[PlanReview, ...]:
        return self.entry.plans if self.entry else ()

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


def read_story(agenda: Agenda, run_id: str) -> Story | None:
    """None once the journal has expired: the result is kept for longer, and is not to be shown."""
    store = Store(agenda.redis, agenda.settings.retention_days)
    run, result = store.load(Run, run_id), store.load(Result, run_id)
    entry, steps = journal.read(agenda.redis, run_id)
    if entry and (run is None or entry.kind == "plan"):
        return Story(entry.subject, entry.head, _journal_status(entry), entry, steps)
    if run is None or (entry is None and result is not None):
        return None
    case = store.load(Case, run.subject)
    decisions = decisions_on(store, run, result)
    verdict = decided(run, result, decisions)
    story = Story(run.subject, run.target.head, _review_status(run, result, decisions, entry), entry, steps, verdict)
    if case and case.run and case.run.id == run.id:
        return story
    stopped = Status("not_applicable", "Stopped", "This commit was replaced, closed or taken out of the merge queue.")
    return replace(story, status=stopped) if story.is_live else replace(story, is_replaced=True)


def _review_status(run: Run, result: Result | None, decisions: Decisions, entry: Entry | None) -> Status:
    if override := decisions.override:
        return Status("pass", f"Overridden by {override.by}", f"At {override.at:%F %H:%M} UTC: {override.reason}")
    if verdict := decided(run, result, decisions):
        name, _, cause = wording.headline(verdict).partition(": ")
        return Status(_TONES.get(verdict.verdict, "fail"), name, f"{cause[:1].upper()}{cause[1:]}.")
    if run.cancelled_by:
        return Status("not_applicable", f"Cancelled by {run.cancelled_by}", _AGAIN)
    if run.overdue:
        return Status("undecided", "Could not review", f"The review ran past its time limit. {_AGAIN}")
    if result and result.provisional:
        return Status("live", "The model is unavailable", f"The next try is at {result.retry_at:%H:%M:%S} UTC.")
    if result:
        return Status("undecided", "Could not review", result.failure)
    return Status("live", "Reviewing" if entry or run.started_at else "Waiting for a worker")


def _journal_status(entry: Entry) -> Status:
    if entry.ended_at is None:
        return Status("live", "Reviewing the plan")
    if not entry.plans:
        return Status("undecided", "Could not review", entry.failure)
    worst = journal.worst_plan(entry.plans)
    return Status(_TONES.get(worst.result, "fail"), plan_wording.title(worst))
