"""One review, from top to bottom. The only place that joins the reviewer, the proof and the gate."""

from collections.abc import Callable, Sequence
from functools import partial

from config.policy import GateCheckId
from jobs.checks.adrs.check import check_adrs
from jobs.checks.commands.check import record, verify, walk_criteria
from jobs.checks.commands.verification import attempt
from jobs.checks.diagnosis import check_diagnosis
from jobs.checks.docs.check import check_docs
from jobs.checks.lint.check import run_checklist
from jobs.checks.metrics.check import check_metrics
from jobs.checks.scope import check_scope
from jobs.checks.tampering.check import find_tampering
from jobs.checks.tests.check import Prover
from jobs.checks.tests.claims import read_claims
from jobs.checks.tests.echoes import without_echoes
from jobs.context.commands import plain_command
from jobs.context.inputs import ReviewInputs, prepare_commands_only, read_inputs, resolve_revisions
from jobs.context.request import ReviewRequest
from jobs.context.validation import MalformedError
from jobs.contracts.findings import CheckResult
from jobs.contracts.progress import Progress, silent
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun, Examined, ReviewVerdict
from jobs.model.connect import Model, connect
from jobs.sandbox.base import Sandbox
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig, not_run
from jobs.sandbox.choose import default_sandbox
from jobs.verdict.assemble import Draft, malformed, too_large
from jobs.verdict.gate import left_to_the_parts, level_of
from jobs.workspace.change import ChangeTooLargeError


def review(
    request: ReviewRequest,
    *,
    sandbox: Sandbox | None = None,
    progress: Progress = silent,
    budget_usd: float | None = None,
) -> ReviewVerdict:
    """`budget_usd` can only lower the policy's. Raises UsageError, of which PolicyError is one."""
    revisions = resolve_revisions(request)
    try:
        inputs = read_inputs(revisions)
    except MalformedError as error:
        return malformed(revisions, error)
    except ChangeTooLargeError as error:
        return too_large(revisions, str(error))
    return review_brief(inputs, sandbox=sandbox, progress=progress, budget_usd=budget_usd)


def review_brief(
    inputs: ReviewInputs,
    *,
    sandbox: Sandbox | None = None,
    progress: Progress = silent,
    budget_usd: float | None = None,
) -> ReviewVerdict:
    """For a caller that narrows the change or the criteria itself."""
    revisions, request = inputs.revisions, inputs.revisions.request
    draft = Draft(revisions, [inputs.observations])
    if request.held:
        _held(draft, inputs)
        return draft.conclude()

    allowed = revisions.policy.budget_usd
    model = connect(request.scope, allowed if budget_usd is None else min(allowed, budget_usd))
    with _bench(inputs, sandbox, progress) as checkout:
        branch = _debugger_branch if inputs.diagnosis else _standard_branch
        branch(draft, inputs, checkout, model, progress)
    if model:
        draft.usage = model.usage()
    return draft.conclude()


def verify_only(
    request: ReviewRequest, *, sandbox: Sandbox | None = None, progress: Progress = silent
) -> ReviewVerdict:
    """The project's commands and nothing else: for a merge queue's commit, whose parts have each been reviewed."""
    revisions = resolve_revisions(request)
    try:
        inputs = prepare_commands_only(revisions)
    except ChangeTooLargeError as error:
        return too_large(revisions, str(error))
    draft = Draft(revisions, [inputs.observations], examined=left_to_the_parts())
    with _bench(inputs, sandbox, progress) as checkout:
        verify(draft, inputs, checkout, checkout.run)
    return draft.conclude()


def _standard_branch(
    draft: Draft, inputs: ReviewInputs, checkout: SandboxCheckout, model: Model | None, progress: Progress
) -> None:
    request, policy = inputs.revisions.request, inputs.revisions.policy
    _read(draft, inputs)
    prover = Prover(
        inputs.change, policy, checkout, claims=read_claims(request.title, request.description, inputs.commits)
    )
    runs = verify(draft, inputs, checkout, prover.run)
    # The model is asked what matters most first, in case its budget runs out.
    walk_criteria(draft, inputs, runs, model, progress)
    draft.examined = _gate(inputs, checkout, runs, model, progress)
    if model:
        from jobs.checks.bugs.check import hunt_bugs  # a review with no model need not load it

        bugs = hunt_bugs(
            model, inputs.change, policy, instructions=inputs.instructions, checkout=checkout, progress=progress
        )
        draft.observed.append(bugs)
    proved = prover.prove()
    draft.proof = proved.proof
    draft.observed += [proved.observations, without_echoes(_tampering(inputs), proved.observations, inputs.change.head)]


def _gate(
    inputs: ReviewInputs, checkout: SandboxCheckout, runs: Sequence[CommandRun], model: Model | None, progress: Progress
) -> dict[GateCheckId, Examined]:
    """Checks 1, 2 and 5. The table takes the other two from the runs and the criteria."""
    change, policy = inputs.change, inputs.revisions.policy

    def metrics() -> Examined:
        measured = [(each, checkout.run(plain_command(each.command, each.name))) for each in policy.metrics]
        return check_metrics(change, policy, stated=inputs.metrics, measured=measured, runs=runs, model=model)

    checks: dict[GateCheckId, Callable[[], Examined]] = {
        "docs-alignment": lambda: check_docs(change, policy, criteria=inputs.criteria, model=model),
        "adr-sync": lambda: check_adrs(change, policy, instructions=inputs.instructions, model=model),
        "success-metrics": metrics,
    }
    if model:
        progress("Checking docs, decision records and metrics")
    return {name: check() for name, check in checks.items() if level_of(name, policy) != "off"}


def _debugger_branch(
    draft: Draft, inputs: ReviewInputs, checkout: SandboxCheckout, model: Model | None, progress: Progress
) -> None:
    assert inputs.submission
    runs = record(draft, [attempt(planned, checkout.run) for planned in inputs.commands], checkout)
    observed, draft.fix = check_diagnosis(
        inputs.change, inputs.submission, draft.verification, inputs.revisions.policy.task_spec
    )
    draft.observed.append(observed)
    walk_criteria(draft, inputs, runs, model, progress)


def _held(draft: Draft, inputs: ReviewInputs) -> None:
    """Only what needs neither a run nor a model."""
    held = inputs.revisions.request.held
    assert held
    _read(draft, inputs)
    unrun = partial(not_run, why="the commit is held")
    draft.verification = [attempt(planned, unrun).run for planned in inputs.commands if planned.verifies]
    draft.observed += [_tampering(inputs), CheckResult(undecided=(held,))]


def _bench(inputs: ReviewInputs, sandbox: Sandbox | None, progress: Progress) -> SandboxCheckout:
    revisions = inputs.revisions
    recipe = SandboxConfig(
        lambda: sandbox or default_sandbox(),
        revisions.policy.sandbox,
        inputs.setup,
        revisions.base.commit,
        progress,
        checkout=revisions.policy.checkout,
        origin=revisions.request.origin,
        trusted=revisions.trusted,
        scope=revisions.request.scope,
    )
    return SandboxCheckout(recipe, revisions.head)


def _read(draft: Draft, inputs: ReviewInputs) -> None:
    """What the diff shows by itself."""
    change, policy = inputs.change, inputs.revisions.policy
    if inputs.submission:
        draft.observed.append(check_scope(change.files, inputs.submission))
    draft.observed.append(
        run_checklist(change, policy, mentions=inputs.authors_words, instructions=inputs.instructions)
    )


def _tampering(inputs: ReviewInputs) -> CheckResult:
    revisions = inputs.revisions
    return find_tampering(
        inputs.change,
        revisions.policy,
        trusted=revisions.trusted,
        commands=[planned.entry for planned in inputs.commands if isinstance(planned.entry, Command)],
        description=revisions.request.description,
        earlier_criteria=revisions.request.earlier_criteria,
        criteria=inputs.criteria,
    )
