"""What a team adds to the review of a change: a result for each task, and a limit on how often it is sent back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from config.text import plural, shorten
from jobs.context.inputs import ReviewInputs, Revisions, read_inputs
from jobs.context.request import ReviewOutcome
from jobs.contracts.findings import Undecided
from jobs.contracts.verdict import ReviewVerdict
from jobs.team.committed import CommittedTeam, find_state
from jobs.team.state_files import BrokenStateError, one_line
from jobs.team.task_results import failures_in, story_rows
from jobs.team.task_scope import COVERAGE_SOURCE, code_id


def read_with_team(revisions: Revisions) -> tuple[ReviewInputs, Callable[[ReviewVerdict], ReviewOutcome]]:
    """The inputs of the review, and what completes its verdict. Raises as `read_inputs` does."""
    request = revisions.request
    # These criteria are ours, and come and go with the commits: none of them was cut by the author.
    earlier = tuple(criterion for criterion in request.earlier_criteria if criterion.source != COVERAGE_SOURCE)
    revisions = replace(revisions, request=replace(request, earlier_criteria=earlier))
    try:
        team = CommittedTeam(revisions, path) if (path := find_state(revisions)) else None
        if team and not team.inputs.diagnosis:  # a diagnosis has no gate, and may change no file
            return team.inputs, team.conclude
    except BrokenStateError as error:
        broken = Undecided(code="broken-team-state", reason=f"{error} Fix it, or take it out of the change.")
        revisions = replace(revisions, request=replace(revisions.request, undecided=(*request.undecided, broken)))
    inputs = read_inputs(revisions)
    return inputs, partial(_without_team_state, inputs)


def _without_team_state(inputs: ReviewInputs, verdict: ReviewVerdict) -> ReviewOutcome:
    """A TaskSpec's `max_iterations` is the limit here. An iteration is one version of the code that was sent back."""
    request = inputs.revisions.request
    iterations = request.iterations
    outcome = ReviewOutcome(verdict, iterations, story_rows(inputs, verdict))
    if inputs.submission is None or verdict.verdict != "changes_requested" or request.awaiting_approval:
        return outcome
    spec, code = inputs.submission.spec, code_id(inputs.revisions.head)
    if iterations.before(code) < spec.max_iterations or iterations.allows(code):
        return replace(outcome, iterations=iterations.raised_to(iterations.before(code) + 1, code))
    question = (
        f"{spec.id} allows {plural(spec.max_iterations, 'iteration')}. It was sent back "
        f"{plural(iterations.count, 'time')}, and still fails:",
        *(f"- {shorten(failure.summary, 200)}" for failure in failures_in(verdict)[:10]),
        "Should the worker try again, or will you take over?",
    )
    return replace(outcome, guard="\n".join(map(one_line, question)))
