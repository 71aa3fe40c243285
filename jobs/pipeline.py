"""One review, from top to bottom. The only place that joins the reviewer, the proof and the gate."""

from collections.abc import Callable, Sequence
from functools import partial

from config.policy import GateCheckId
from jobs.checklist.run import run_checklist
from jobs.contracts.duties import Command
from jobs.contracts.findings import Observations
from jobs.contracts.progress import Progress, silent
from jobs.contracts.verdict import CommandRun, Examined, ReviewVerdict
from jobs.gate.adrs.check import check_adrs
from jobs.gate.docs.check import check_docs
from jobs.gate.metrics.check import check_metrics
from jobs.model.connect import Model, connect
from jobs.proof.claims import read_claims
from jobs.proof.crosswise import Prover
from jobs.proof.echoes import without_echoes
from jobs.proof.tampering.find import find_tampering
from jobs.review.brief import Brief, find_footing, prepare, prepare_commands_only
from jobs.review.commands import plain_command
from jobs.review.diagnosis import check_diagnosis
from jobs.review.draft import Draft, malformed, too_large
from jobs.review.request import ReviewRequest
from jobs.review.scope import check_scope
from jobs.review.steps import record, verify, walk_criteria
from jobs.review.table import left_to_the_parts, level_of
from jobs.review.validation import MalformedError
from jobs.review.verification import attempt
from jobs.sandbox.base import Sandbox
from jobs.sandbox.choose import default_sandbox
from jobs.sandbox.workbench import Recipe, Workbench, not_run
from jobs.workspace.change import ChangeTooLargeError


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
    draft = Draft(footing, [brief.observations], examined=left_to_the_parts())
    with _bench(brief, sandbox, progress) as bench:
        verify(draft, brief, bench, bench.run)
    return draft.conclude()


def _standard_branch(draft: Draft, brief: Brief, bench: Workbench, model: Model | None, progress: Progress) -> None:
    request, policy = brief.footing.request, brief.footing.policy
    _read(draft, brief)
    prover = Prover(brief.change, policy, bench, claims=read_claims(request.title, request.description, brief.commits))
    runs = verify(draft, brief, bench, prover.run)
    # The model is asked what matters most first, in case its budget runs out.
    walk_criteria(draft, brief, runs, model, progress)
    draft.examined = _gate(brief, bench, runs, model, progress)
    if model:
        from jobs.proof.bugs.hunt import hunt_bugs  # a review with no model need not load it

        bugs = hunt_bugs(model, brief.change, policy, instructions=brief.instructions, bench=bench, progress=progress)
        draft.observed.append(bugs)
    proved = prover.prove()
    draft.proof = proved.proof
    draft.observed += [proved.observations, without_echoes(_tampering(brief), proved.observations, brief.change.head)]


def _gate(
    brief: Brief, bench: Workbench, runs: Sequence[CommandRun], model: Model | None, progress: Progress
) -> dict[GateCheckId, Examined]:
    """Checks 1, 2 and 5. The table takes the other two from the runs and the criteria."""
    change, policy = brief.change, brief.footing.policy

    def metrics() -> Examined:
        measured = [(each, bench.run(plain_command(each.command, each.name))) for each in policy.metrics]
        return check_metrics(change, policy, stated=brief.metrics, measured=measured, runs=runs, model=model)

    checks: dict[GateCheckId, Callable[[], Examined]] = {
        "docs-alignment": lambda: check_docs(change, policy, criteria=brief.criteria, model=model),
        "adr-sync": lambda: check_adrs(change, policy, instructions=brief.instructions, model=model),
        "success-metrics": metrics,
    }
    if model:
        progress("Checking docs, decision records and metrics")
    return {name: check() for name, check in checks.items() if level_of(name, policy) != "off"}


def _debugger_branch(draft: Draft, brief: Brief, bench: Workbench, model: Model | None, progress: Progress) -> None:
    assert brief.handover
    runs = record(draft, [attempt(duty, bench.run) for duty in brief.duties], bench)
    observed, draft.fix = check_diagnosis(
        brief.change, brief.handover, draft.verification, brief.footing.policy.task_spec
    )
    draft.observed.append(observed)
    walk_criteria(draft, brief, runs, model, progress)


def _held(draft: Draft, brief: Brief) -> None:
    """Only what needs neither a run nor a model."""
    held = brief.footing.request.held
    assert held
    _read(draft, brief)
    unrun = partial(not_run, why="the commit is held")
    draft.verification = [attempt(duty, unrun).run for duty in brief.duties if duty.verifies]
    draft.observed += [_tampering(brief), Observations(undecided=(held,))]


def _bench(brief: Brief, sandbox: Sandbox | None, progress: Progress) -> Workbench:
    footing = brief.footing
    recipe = Recipe(
        lambda: sandbox or default_sandbox(),
        footing.policy.sandbox,
        brief.setup,
        footing.base.commit,
        progress,
        checkout=footing.policy.checkout,
        origin=footing.request.origin,
        trusted=footing.trusted,
        scope=footing.request.scope,
    )
    return Workbench(recipe, footing.head)


def _read(draft: Draft, brief: Brief) -> None:
    """What the diff shows by itself."""
    change, policy = brief.change, brief.footing.policy
    if brief.handover:
        draft.observed.append(check_scope(change.files, brief.handover))
    draft.observed.append(run_checklist(change, policy, mentions=brief.authors_words, instructions=brief.instructions))


def _tampering(brief: Brief) -> Observations:
    footing = brief.footing
    return find_tampering(
        brief.change,
        footing.policy,
        trusted=footing.trusted,
        commands=[duty.entry for duty in brief.duties if isinstance(duty.entry, Command)],
        description=footing.request.description,
        earlier_criteria=footing.request.earlier_criteria,
        criteria=brief.criteria,
    )
