"""The reviewer's own steps. Each writes what it finds into the draft."""

from collections.abc import Sequence

from jobs.checks.commands.pinned_versions import missed_pins
from jobs.checks.commands.verification import Attempt, Runner, assign_blame, attempt, faults_in, gaps_in
from jobs.checks.criteria.judge import judge
from jobs.checks.criteria.subject import Subject
from jobs.context.inputs import ReviewInputs
from jobs.contracts.findings import CheckResult
from jobs.contracts.progress import Progress
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun
from jobs.model.connect import NO_MODEL, Model
from jobs.sandbox.checkout import SandboxCheckout
from jobs.verdict.assemble import Draft
from jobs.verdict.criteria import settle, why_undecided
from jobs.workspace.snapshot import Snapshot


def verify(draft: Draft, inputs: ReviewInputs, checkout: SandboxCheckout, run: Runner) -> list[CommandRun]:
    revisions = inputs.revisions
    target = Snapshot(revisions.request.repository, revisions.request.base)
    attempts = assign_blame([attempt(planned, run) for planned in inputs.commands], checkout, revisions.base, target)
    draft.observed.append(faults_in(attempts))
    if any(each.blame == "base" for each in attempts):
        draft.observed.append(CheckResult(notes=tuple(missed_pins(revisions.trusted, checkout))))
    return record(draft, attempts, checkout)


def record(draft: Draft, attempts: Sequence[Attempt], checkout: SandboxCheckout) -> list[CommandRun]:
    """Gives every run, also those that only decide a criterion."""
    was_used = any(each.planned.applies and isinstance(each.planned.entry, Command) for each in attempts)
    draft.observed.append(gaps_in(attempts, checkout.obstacle if was_used else None))
    draft.setup = checkout.setup_runs
    draft.verification = [each.run for each in attempts if each.planned.verifies]
    return [each.run for each in attempts]


def walk_criteria(
    draft: Draft, inputs: ReviewInputs, runs: Sequence[CommandRun], model: Model | None, progress: Progress
) -> None:
    revisions, submission = inputs.revisions, inputs.submission
    criteria = {each.id: each for each in inputs.criteria_to_judge}
    settled = {
        each.id: check
        for each in criteria.values()
        if (check := settle(each, runs, lambda run: revisions.kinds.of(run.command, run.cwd)))
    }
    subject = Subject(
        change=inputs.change,
        policy=revisions.policy,
        criteria=tuple(each for each in criteria.values() if each.id not in settled),
        instructions=inputs.instructions,
        runs=tuple(runs),
        title=revisions.request.title,
        description=revisions.request.description,
        spec=submission.spec if submission else None,
        diagnosis=inputs.diagnosis,
    )
    judgement = judge(model, subject, progress)
    checks = settled | {check.id: check for check in judgement.checks}
    draft.criteria = [checks[each] for each in criteria]
    draft.files = judgement.files
    gaps = why_undecided(judgement.checks, None if model else NO_MODEL)
    draft.observed += [judgement.observations, CheckResult(undecided=gaps)]
