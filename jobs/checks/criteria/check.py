"""Decides each acceptance criterion: by a command's result where that is enough, and otherwise by the model."""

from dataclasses import replace

from jobs.checks.base import Check
from jobs.checks.criteria.judge import judge
from jobs.checks.criteria.subject import Subject
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.model.connect import NO_MODEL
from jobs.verdict.criteria import settle, why_undecided


def _run(context: ReviewContext) -> CheckResult:
    inputs, runs = context.inputs, context.commands.runs
    criteria = {criterion.id: criterion for criterion in inputs.criteria_to_judge}
    settled = {
        criterion.id: check
        for criterion in criteria.values()
        if (check := settle(criterion, runs, lambda run: inputs.revisions.kinds.of(run.command, run.cwd)))
    }
    subject = Subject(
        change=context.change,
        policy=context.policy,
        criteria=tuple(criterion for criterion in criteria.values() if criterion.id not in settled),
        instructions=inputs.instructions,
        runs=runs,
        title=context.request.title,
        description=context.request.description,
        spec=inputs.submission.spec if inputs.submission else None,
        diagnosis=inputs.diagnosis,
    )
    judgement = judge(context.model, subject, context.progress)
    checks = settled | {check.id: check for check in judgement.checks}
    undecided = why_undecided(judgement.checks, None if context.model else NO_MODEL)
    return replace(
        CheckResult.join([judgement.observations, CheckResult(undecided=undecided)]),
        criteria=tuple(checks[criterion_id] for criterion_id in criteria),
        files=judgement.files,
    )


CHECK = Check("criteria", _run, needs=("sandbox", "model"))
