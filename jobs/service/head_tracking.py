"""Which commit is a pull request's head, since when, and whether its runs still apply. Pure."""

import re
from collections.abc import Sequence

from jobs.github.api.models import Pull
from jobs.github.fetch import ReviewTarget
from jobs.service.messages import CommentCreated, Message, Refresh
from jobs.service.records import PullRequestState, RunRecord

_TICKED_BOX = re.compile(r"\[[xX]\]")


def follow_head(state: PullRequestState, pull: Pull, messages: Sequence[Message]) -> PullRequestState:
    """The state with the current head, and without any run that reviewed something else."""
    current = pull.head_sha, pull.base_ref
    seen = [
        (_head_and_base(message), message.at) for message in messages if isinstance(message, Refresh) and message.at
    ]
    seen += [(_head_and_base(state), state.since)] if state.since else []
    # A commit that was replaced and pushed back is the head only since its return.
    others = [at for change, at in seen if change != current]
    times = [at for change, at in seen if change == current and all(at >= other for other in others)]
    return state.updated(
        head=pull.head_sha,
        base_branch=pull.base_ref,
        since=min([*times, pull.updated_at]),
        run=_if_current(state.run, pull),
        plan_run=_if_current(state.plan_run, pull),
    )


def is_stale(pull: Pull, messages: Sequence[Message]) -> bool:
    """Whether the API's response is older than a delivery. Nothing would report that push or edit a second time."""
    return any(isinstance(message, Refresh) and message.at and message.at > pull.updated_at for message in messages)


def was_written_for_head(
    comment: CommentCreated, before: PullRequestState, state: PullRequestState, messages: Sequence[Message]
) -> bool:
    """Whether the last push or retarget came before the comment. A comment does not name its commit."""
    assert state.since
    if state.since != comment.at:
        return state.since < comment.at
    # GitHub's clock counts whole seconds. Within one, the order of arrival decides.
    earlier = messages[: messages.index(comment)]
    known = [_head_and_base(message) for message in earlier if isinstance(message, Refresh) and message.at]
    known += [_head_and_base(before)] if before.since else []
    return not known or _head_and_base(state) in known


def _if_current(run: RunRecord | None, pull: Pull) -> RunRecord | None:
    return run if run and pull.is_open and _review_key(run.target) == _review_key(ReviewTarget.of(pull)) else None


def _head_and_base(source: PullRequestState | Refresh) -> tuple[str | None, str | None]:
    return source.head, source.base_branch


def _review_key(target: ReviewTarget) -> tuple[str, str, list[str]]:
    """What a review depends on. Ticked boxes, line endings, the title and the target branch's tip do not count."""
    lines = [line.rstrip() for line in _TICKED_BOX.sub("[ ]", target.description).strip().splitlines()]
    return target.head, target.base_branch, lines
