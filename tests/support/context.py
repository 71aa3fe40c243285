"""A `ReviewContext` for testing one check alone."""

from config.policy import Policy
from jobs.context.context import ReviewContext
from jobs.context.inputs import ReviewInputs, Revisions
from jobs.context.request import ReviewRequest
from jobs.context.submission import AgentSubmission
from jobs.contracts.base import silent
from jobs.contracts.check_result import CheckResult
from jobs.contracts.task import TaskSpec, WorkerReport
from jobs.model.connect import connect
from jobs.sandbox.base import SandboxError
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig

SPEC = TaskSpec(
    id="T-1",
    title="Greeting",
    intent="Greet users by name",
    allowed_paths=["app.py"],
    acceptance_criteria=["It greets"],
    verification_commands=["pytest"],
    blast_radius="small",
    assignee="worker",
    max_iterations=2,
)


def review_context(change, policy=None, *, title="", description="", checkout=None, **inputs):
    """It has a model if the test uses `fake_model`. Without a `checkout`, nothing can run. `inputs` are fields."""
    policy, base, head = policy or Policy(), change.base, change.head
    request = ReviewRequest(
        head.repository, "repo", base.commit, head.commit, base.commit, title=title, description=description
    )
    revisions = Revisions(request, policy, base, base, head)
    checkout = checkout or SandboxCheckout(SandboxConfig(_no_sandbox, policy.sandbox, (), base.commit), head)
    return ReviewContext(
        ReviewInputs(revisions, change, (), (), CheckResult(), **inputs), checkout, connect("repo", 2), silent
    )


def submission(diagnosis=None):
    """`SPEC`, with a worker's report or, given a diagnosis, a debugger's."""
    report = WorkerReport(
        status="diagnostic_ready" if diagnosis else "ready_for_review",
        files_changed=[],
        diff_stats={"added": 0, "removed": 0},
        verification=[],
        diagnosis=diagnosis,
    )
    return AgentSubmission(SPEC, report, "task", frozenset())


def _no_sandbox():
    raise SandboxError("This test has none.")
