"""The way into the engine, for the command line and the service alike."""

from typing import TYPE_CHECKING

from config.errors import UsageError
from jobs.context.inputs import Revisions, read_commands_only, resolve_revisions
from jobs.context.request import ReviewRequest
from jobs.context.validation import MalformedError
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.progress import Progress, silent
from jobs.contracts.verdict import ReviewVerdict
from jobs.engine import run_checks
from jobs.sandbox.base import Sandbox
from jobs.team.outcome import ReviewOutcome
from jobs.team.pull_request import read_with_team
from jobs.verdict.assemble import assemble, reject_malformed
from jobs.workspace.change import ChangeTooLargeError

if TYPE_CHECKING:
    from jobs.context.explanation import Explanation


def review(
    request: ReviewRequest,
    *,
    sandbox: Sandbox | None = None,
    progress: Progress = silent,
    budget_usd: float | None = None,
) -> ReviewOutcome:
    """`budget_usd` can only lower the policy's. Raises UsageError, of which PolicyError is one."""
    revisions = resolve_revisions(request)
    try:
        if request.is_merge_group:
            return ReviewOutcome(run_checks(read_commands_only(revisions), sandbox=sandbox, progress=progress))
        inputs, conclude = read_with_team(revisions)
    except (MalformedError, ChangeTooLargeError) as error:
        return ReviewOutcome(_not_reviewed(revisions, error), request.iterations)
    return conclude(run_checks(inputs, sandbox=sandbox, progress=progress, budget_usd=budget_usd))


def explain(request: ReviewRequest) -> "Explanation":
    """What `review` would run and check. Runs nothing."""
    from jobs.context.explanation import describe

    try:
        inputs, _ = read_with_team(resolve_revisions(request))
    except (MalformedError, ChangeTooLargeError) as error:
        raise UsageError(str(error)) from None
    return describe(inputs)


def _not_reviewed(revisions: Revisions, error: MalformedError | ChangeTooLargeError) -> ReviewVerdict:
    blank, decisions = revisions.blank_verdict(), revisions.request.decisions
    if isinstance(error, MalformedError):
        return reject_malformed(blank, str(error), error.key, decisions)
    undecided = Undecided(code="change-too-large", reason=f"Nothing was checked. {error} Split it.")
    return assemble(blank, [CheckResult(undecided=(undecided,))], revisions.policy, decisions, has_gate=False)
