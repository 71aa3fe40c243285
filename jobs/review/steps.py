"""The reviewer's own steps. Each writes what it finds into the draft."""

from collections.abc import Sequence

from jobs.contracts.duties import Command
from jobs.contracts.findings import Observations
from jobs.contracts.progress import Progress
from jobs.contracts.verdict import CommandRun
from jobs.model.connect import NO_MODEL, Model
from jobs.review.brief import Brief
from jobs.review.criteria import settle, why_undecided
from jobs.review.draft import Draft
from jobs.review.judgement.judge import judge
from jobs.review.judgement.subject import Subject
from jobs.review.pins import missed_pins
from jobs.review.verification import Attempt, Runner, assign_blame, attempt, faults_in, gaps_in
from jobs.sandbox.workbench import Workbench
from jobs.workspace.snapshot import Snapshot


def verify(draft: Draft, brief: Brief, bench: Workbench, run: Runner) -> list[CommandRun]:
    footing = brief.footing
    target = Snapshot(footing.request.repository, footing.request.base)
    attempts = assign_blame([attempt(duty, run) for duty in brief.duties], bench, footing.base, target)
    draft.observed.append(faults_in(attempts))
    if any(each.blame == "base" for each in attempts):
        draft.observed.append(Observations(notes=tuple(missed_pins(footing.trusted, bench))))
    return record(draft, attempts, bench)


def record(draft: Draft, attempts: Sequence[Attempt], bench: Workbench) -> list[CommandRun]:
    """Gives every run, also those that only decide a criterion."""
    was_used = any(each.duty.applies and isinstance(each.duty.entry, Command) for each in attempts)
    draft.observed.append(gaps_in(attempts, bench.obstacle if was_used else None))
    draft.setup = bench.setup_runs
    draft.verification = [each.run for each in attempts if each.duty.verifies]
    return [each.run for each in attempts]


def walk_criteria(
    draft: Draft, brief: Brief, runs: Sequence[CommandRun], model: Model | None, progress: Progress
) -> None:
    footing, handover = brief.footing, brief.handover
    criteria = {each.id: each for each in brief.criteria_to_judge}
    settled = {
        each.id: check
        for each in criteria.values()
        if (check := settle(each, runs, lambda run: footing.kinds.of(run.command, run.cwd)))
    }
    subject = Subject(
        change=brief.change,
        policy=footing.policy,
        criteria=tuple(each for each in criteria.values() if each.id not in settled),
        instructions=brief.instructions,
        runs=tuple(runs),
        title=footing.request.title,
        description=footing.request.description,
        spec=handover.spec if handover else None,
        diagnosis=brief.diagnosis,
    )
    judgement = judge(model, subject, progress)
    checks = settled | {check.id: check for check in judgement.checks}
    draft.criteria = [checks[each] for each in criteria]
    draft.files = judgement.files
    gaps = why_undecided(judgement.checks, None if model else NO_MODEL)
    draft.observed += [judgement.observations, Observations(undecided=gaps)]
