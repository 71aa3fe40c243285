"""One review, from top to bottom. The only place that joins the reviewer, the proof and the gate."""

from collections.abc import Sequence
from functools import partial

from jobs.checklist.run import run_checklist
from jobs.contracts.duties import Command
from jobs.contracts.findings import Observations
from jobs.contracts.progress import Progress, silent
from jobs.contracts.verdict import CommandRun, ReviewVerdict
from jobs.model.connect import NO_MODEL, Model, connect
from jobs.proof.tampering.find import find_tampering
from jobs.review.brief import Brief, find_footing, prepare, prepare_commands_only
from jobs.review.criteria import settle, why_undecided
from jobs.review.diagnosis import check_diagnosis
from jobs.review.draft import Draft, malformed, too_large
from jobs.review.judgement.judge import judge
from jobs.review.judgement.subject import Subject
from jobs.review.request import ReviewRequest
from jobs.review.scope import check_scope
from jobs.review.validation import MalformedError
from jobs.review.verification import Attempt, Runner, assign_blame, attempt, faults_in, gaps_in
from jobs.sandbox.base import Sandbox
from jobs.sandbox.choose import default_sandbox
from jobs.sandbox.workbench import Recipe, Workbench, not_run
from jobs.workspace.change import ChangeTooLargeError
from jobs.workspace.snapshot import Snapshot


def review(
    request: ReviewRequest,
    *,
    sandbox: Sandbox | None = None,
    progress: Progress = silent,
    budget_usd: float | None = None,
) -> ReviewVerdict:
    """`budget_usd` can only lower the policy's. Raises UsageError, of which PolicyError is one."""
    footing = find_footing(request)
    try:
        brief = prepare(footing)
    except MalformedError as error:
        return malformed(footing, str(error))
    except ChangeTooLargeError as error:
        return too_large(footing, str(error))
    return review_brief(brief, sandbox=sandbox, progress=progress, budget_usd=budget_usd)


def review_brief(
    brief: Brief,
    *,
    sandbox: Sandbox | None = None,
    progress: Progress = silent,
    budget_usd: float | None = None,
) -> ReviewVerdict:
    """For a caller that narrows the change or the criteria itself."""
    footing, request = brief.footing, brief.footing.request
    draft = Draft(footing, [brief.observations])
    if request.held:
        _held(draft, brief)
        return draft.conclude()

    allowed = footing.policy.budget_usd
    model = connect(request.scope, allowed if budget_usd is None else min(allowed, budget_usd))
    with _bench(brief, sandbox, progress) as bench:
        branch = _debugger_branch if brief.diagnosis else _standard_branch
        branch(draft, brief, bench, model, progress)
    if model:
        draft.usage = model.usage()
    return draft.conclude()


def verify_only(
    request: ReviewRequest, *, sandbox: Sandbox | None = None, progress: Progress = silent
) -> ReviewVerdict:
    """The project's commands and nothing else: for a merge queue's commit, whose parts have each been reviewed."""
    footing = find_footing(request)
    try:
        brief = prepare_commands_only(footing)
    except ChangeTooLargeError as error:
        return too_large(footing, str(error))
    draft = Draft(footing, [brief.observations], examined={})
    with _bench(brief, sandbox, progress) as bench:
        _verify(draft, brief, bench, bench.run)
    return draft.conclude()


def _standard_branch(draft: Draft, brief: Brief, bench: Workbench, model: Model | None, progress: Progress) -> None:
    _read(draft, brief)
    runs = _verify(draft, brief, bench, bench.run)
    _walk_criteria(draft, brief, runs, model, progress)
    draft.examined = {}


def _debugger_branch(draft: Draft, brief: Brief, bench: Workbench, model: Model | None, progress: Progress) -> None:
    assert brief.handover
    runs = _record(draft, [attempt(duty, bench.run) for duty in brief.duties], bench)
    observed, draft.fix = check_diagnosis(
        brief.change, brief.handover, draft.verification, brief.footing.policy.task_spec
    )
    draft.observed.append(observed)
    _walk_criteria(draft, brief, runs, model, progress)


def _held(draft: Draft, brief: Brief) -> None:
    """Only what needs neither a run nor a model."""
    held = brief.footing.request.held
    assert held
    _read(draft, brief)
    unrun = partial(not_run, why="the commit is held")
    draft.verification = [attempt(duty, unrun).run for duty in brief.duties if duty.verifies]
    draft.observed.append(Observations(undecided=(held,)))


def _bench(brief: Brief, sandbox: Sandbox | None, progress: Progress) -> Workbench:
    footing = brief.footing
    recipe = Recipe(
        lambda: sandbox or default_sandbox(), footing.policy.sandbox, brief.setup, footing.base.commit, progress
    )
    return Workbench(recipe, footing.head)


def _read(draft: Draft, brief: Brief) -> None:
    """What the diff shows by itself."""
    footing, change = brief.footing, brief.change
    if brief.handover:
        draft.observed.append(check_scope(change.files, brief.handover))
    draft.observed += [
        run_checklist(change, footing.policy, mentions=brief.authors_words, instructions=brief.instructions),
        find_tampering(
            change,
            footing.policy,
            trusted=footing.trusted,
            commands=[duty.entry for duty in brief.duties if isinstance(duty.entry, Command)],
            description=footing.request.description,
            earlier_criteria=footing.request.earlier_criteria,
            criteria=brief.criteria,
        ),
    ]


def _verify(draft: Draft, brief: Brief, bench: Workbench, run: Runner) -> list[CommandRun]:
    footing = brief.footing
    target = Snapshot(footing.request.repository, footing.request.base)
    attempts = assign_blame([attempt(duty, run) for duty in brief.duties], bench, footing.base, target)
    draft.observed.append(faults_in(attempts))
    return _record(draft, attempts, bench)


def _record(draft: Draft, attempts: Sequence[Attempt], bench: Workbench) -> list[CommandRun]:
    """Gives every run, also those that only decide a criterion."""
    was_used = any(each.duty.applies and isinstance(each.duty.entry, Command) for each in attempts)
    draft.observed.append(gaps_in(attempts, bench.obstacle if was_used else None))
    draft.setup = bench.setup_runs
    draft.verification = [each.run for each in attempts if each.duty.verifies]
    return [each.run for each in attempts]


def _walk_criteria(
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
