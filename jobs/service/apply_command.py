"""`/review apply`: commit a plan's revision and a team's update on top of the reviewed head, or offer the patch."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence

import structlog

from jobs.github.api.errors import GitHubError, RateLimitedError, UnavailableError
from jobs.github.api.models import Pull
from jobs.github.check_views import MAX_BYTES
from jobs.github.comment_commands import CommandRefusedError
from jobs.github.comments import CommandReply
from jobs.report.escape import code, fence, prose
from jobs.service.context import MAX_FAILURES, TaskContext
from jobs.service.messages import CommentCreated
from jobs.service.plans.requests import ReviewedPlan
from jobs.service.reconciler import PullRequestReconciler
from jobs.service.records import PendingApply, ProposedChange, RunResult

log = structlog.get_logger()


def prepare_apply(reconciler: PullRequestReconciler, plans: Sequence[ReviewedPlan], comment: CommentCreated) -> None:
    """Only records what to commit. It is committed once that is saved, so that a kill neither loses nor repeats it."""
    if reconciler.state.pending_apply:
        raise CommandRefusedError("An earlier `/review apply` is under way.")
    changes: list[ProposedChange] = []
    for change in _proposed_changes(plans, reconciler.result):
        if not any(change.files.keys() & earlier.files.keys() for earlier in changes):
            changes.append(change)
    if not changes:
        raise CommandRefusedError("This commit has nothing to apply: no finished plan revision or team state update.")
    by, head = comment.by.login, reconciler.state.head
    pending = PendingApply(comment=comment.id, thread=comment.thread, by=by, head=head, changes=tuple(changes))
    reconciler.update(pending_apply=pending)


def finish_apply(reconciler: PullRequestReconciler, pull: Pull) -> None:
    if (pending := reconciler.state.pending_apply) is None:
        return
    problem = _why_not_allowed(reconciler.context, pull, pending) or _commit(reconciler.context, pull, pending)
    log.info("apply ended", head=pending.head, obstacle=problem)
    paths = ", ".join(map(code, list(pending.files)[:50]))
    text = _patch_reply(problem, pending) if problem else f"Committed on top of {pending.head[:7]}: {paths}."
    reconciler.queue_reply(CommandReply(to=pending.comment, thread=pending.thread, text=text))
    reconciler.save(pending_apply=None)


def _proposed_changes(plans: Sequence[ReviewedPlan], result: RunResult | None) -> Iterator[ProposedChange]:
    """Of two revisions of one file, that of the review which failed comes first."""
    for plan in sorted(plans, key=lambda plan: plan.result != "fail"):
        if plan.review and plan.review.patch and not plan.review.question:
            yield ProposedChange(title="Revise the plan", files=plan.revised, patch=plan.review.patch)
    if result and result.team.update:
        files = {path: b64encode(text.encode()).decode() for path, text in result.team.update.items()}
        yield ProposedChange(title="Record the team's review", files=files, patch=result.team.patch)


def _why_not_allowed(context: TaskContext, pull: Pull, pending: PendingApply) -> str | None:
    if not pending.files:
        return "the plan is not a file in the repository."
    if pull.is_fork:
        return "the branch is in a fork, and verdictbot never writes to one."
    if pull.head_ref == pull.default_branch:
        return "the branch is the default branch, and verdictbot never writes to that."
    if not pull.is_open:
        return "this pull request is closed."
    if not context.client.can_push():
        return "the App was not given `contents: write`."
    return None


def _commit(context: TaskContext, pull: Pull, pending: PendingApply) -> str | None:
    """Returns why it failed, if it did. GitHub commits only if the branch is still at the reviewed head."""
    files = pending.files
    if pull.head_sha != pending.head:  # perhaps by our own commit, whose response was lost
        is_done = all(context.client.file(path, pull.head_sha) == b64decode(data) for path, data in files.items())
        return None if is_done else f"the branch has moved on from {pending.head[:7]}."
    title = "; ".join(dict.fromkeys(change.title for change in pending.changes if change.files))
    try:
        context.client.commit(pull.head_ref, pending.head, files, title, f"Asked for by {pending.by}.")
    except RateLimitedError:
        raise
    except GitHubError as error:
        if isinstance(error, UnavailableError) and context.lease.failures < MAX_FAILURES:
            raise
        return prose(str(error)[:500])
    return None


def _patch_reply(problem: str, pending: PendingApply) -> str:
    patch = fence("".join(change.patch for change in pending.changes).removesuffix("\n"), "diff")
    if len(patch.encode()) > MAX_BYTES:
        patch = "It is too long for a comment. In a clone, `verdictbot plan --write` or `verdictbot team` writes it."
    return f"Nothing was committed: {problem}\n\nThe patch for {pending.head[:7]}, for `git apply`:\n\n{patch}"
