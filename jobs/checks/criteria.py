"""Decides each acceptance criterion: by a command's result where that is enough, and otherwise by the model."""

from collections.abc import Sequence
from dataclasses import replace

from config.text import plural
from jobs.checks.base import Check
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Criterion
from jobs.contracts.verdict import AcceptanceCheck
from jobs.model.connect import NO_MODEL
from jobs.model.sources import Sources
from jobs.specs.registry import is_spec_or_progress
from jobs.verdict.criteria import settle, why_undecided


def _run(context: ReviewContext) -> CheckResult:
    inputs, runs = context.inputs, context.commands.runs
    criteria = {criterion.id: criterion for criterion in inputs.criteria_to_judge}
    settled = {
        criterion.id: check
        for criterion in criteria.values()
        if (check := settle(criterion, runs, inputs.revisions.kinds_of))
    }
    judged = _judge(context, [criterion for criterion in criteria.values() if criterion.id not in settled])
    checks = settled | {check.id: check for check in judged.criteria}
    return replace(
        judged,
        criteria=tuple(checks[criterion_id] for criterion_id in criteria),
        undecided=(*judged.undecided, *why_undecided(judged.criteria, None if context.model else NO_MODEL)),
    )


def _judge(context: ReviewContext, criteria: Sequence[Criterion]) -> CheckResult:
    if context.model is None:
        unjudged = tuple(_result(criterion, None, NO_MODEL.reason) for criterion in criteria)
        return CheckResult(criteria=unjudged, notes=_no_model_note(context, len(criteria)))
    if not criteria:
        return CheckResult()
    from jobs.model.requirements import RequirementJudge

    request, sources = context.request, Sources.of(context.change, context.policy, runs=context.commands.runs)
    judge = RequirementJudge(context.model, sources, request.title, request.description, context.inputs.diagnosis)

    def judge_criterion(criterion: Criterion) -> CheckResult:
        answer = judge.criterion(criterion.text, lambda path: is_spec_or_progress(path, criterion.source))
        if answer.outcome == "met":
            result = _result(criterion, True, f"{answer.evidence}. {answer.summary}")
        elif answer.outcome == "not_met":
            result = _result(criterion, False, f"{answer.summary} ({answer.evidence})")
        else:
            result = _result(criterion, None, answer.summary)
        return CheckResult(criteria=(result,), undecided=(answer.error,) if answer.error else ())

    context.progress(f"Judging {plural(len(criteria), 'criterion', 'criteria')}")
    return CheckResult.join(context.model.map(judge_criterion, criteria))


def _result(criterion: Criterion, met: bool | None, evidence: str) -> AcceptanceCheck:
    return AcceptanceCheck(
        id=criterion.id,
        criterion=criterion.text,
        met=met,
        evidence=evidence,
        source=criterion.source,
        story=criterion.story,
    )


def _no_model_note(context: ReviewContext, criteria: int) -> tuple[str, ...]:
    """One note for this check and for those that do nothing without a model."""
    inputs = context.inputs
    skipped = [plural(criteria, "acceptance criterion", "acceptance criteria")] if criteria else []
    if not inputs.diagnosis:
        skipped += ["whether the TaskSpec was followed"] if inputs.submission else []
        skipped += ["the conventions in the project's instructions"] if inputs.instructions else []
        skipped += ["the code for bugs that syntax alone cannot show"]
    return (f"No model is configured, so nothing judged {'; or '.join(skipped)}.",) if skipped else ()


CHECK = Check("criteria", _run, needs=("sandbox", "model"))
