"""Our comments on a pull request: one summary, one thread a finding, and answers to commands. None is posted twice."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from jobs.contracts.base import Value
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.api.errors import ForbiddenError, NotFoundError, UnprocessableError
from jobs.github.api.models import InlineComment, Pull, Reaction, ReviewComment
from jobs.github.markers import finding_of, marked, marker_of
from jobs.github.rounds import Rounds
from jobs.github.views import most_severe_first
from jobs.report.escape import code, prose
from jobs.report.markdown import finding_comment

if TYPE_CHECKING:  # the records here are read by the web process too, which must not load githubkit
    from jobs.github.api.repository import InstalledRepository

Standing = Literal["open", "fixed", "waived", "refused"]

MOST_OPEN_THREADS = 10

_END_OF_STANDING = "\n\n<!-- verdictbot:finding -->\n"


class Answer(Value):
    """To the comment `to`: a reaction, a reply, or both."""

    to: int
    thread: int | None = None
    reaction: Reaction | None = None
    text: str = ""


class Conversation(Value):
    summary_id: int | None = None
    summary_digest: str = ""
    threads: dict[str, Standing] = Field(default_factory=dict)
    rounds: Rounds = Rounds()
    answers: tuple[Answer, ...] = ()  # still to be given
    unsure: frozenset[str] = frozenset()  # markers of comments that were sent, and may or may not have arrived


class Correspondent:
    """`record` is given the state before and after each write."""

    def __init__(
        self,
        client: "InstalledRepository",
        pull: Pull,
        state: Conversation,
        record: Callable[[Conversation], None],
        app_id: int | None,
        login: Callable[[], str],
    ) -> None:
        self._client = client
        self._pull = pull
        self._state = state
        self._record = record
        self._app_id = app_id
        self._login = login

    def give_answers(self) -> None:
        for answer in self._state.answers:
            with suppress(NotFoundError, ForbiddenError, UnprocessableError):  # deleted, or the conversation is locked
                if answer.reaction:
                    self._client.react(answer.to, answer.reaction, in_review=answer.thread is not None)
                if answer.text:
                    self._reply(answer)
            self._note(answers=self._state.answers[1:], unsure=self._state.unsure - {f"reply/{answer.to}"})

    def summarise(self, text: str) -> None:
        body = marked("summary", text)
        digest = hashlib.sha256(body.encode(errors="replace")).hexdigest()
        state = self._state
        if digest == state.summary_digest:
            return
        # Where the pull request has comments, one may be ours from before our records began.
        may_exist = state.summary_id is None and ("summary" in state.unsure or self._pull.comments > 0)
        comment_id = self._own_comments.get("summary") if may_exist else state.summary_id
        if comment_id is None or not self._edit_summary(comment_id, body):
            self._note(summary_id=None, unsure=state.unsure | {"summary"})
            comment_id = self._client.create_comment(self._pull.number, body).id
        self._note(summary_id=comment_id, summary_digest=digest, unsure=state.unsure - {"summary"})

    def open_threads(self, verdict: ReviewVerdict, in_diff: Collection[str]) -> None:
        """For the most severe findings that lie in the diff. The summary has the rest."""
        wanted = [
            each
            for each in most_severe_first(verdict.findings)
            if each.id in in_diff and each.severity != "nit" and not each.waived
        ]
        if not self._without_thread(wanted):
            return
        if self._pull.review_comments > 0 or "threads" in self._state.unsure:
            self._adopt_threads()
        if findings := self._without_thread(wanted):
            self._post_review(verdict.head, findings)

    def update_threads(self, verdict: ReviewVerdict) -> None:
        """Mark what is fixed or waived, and unmark what has come back."""
        if "threads" in self._state.unsure:
            self._adopt_threads()
        found = {finding.id: finding for finding in verdict.findings}
        tracked = {each.id for each in self._state.rounds.findings}
        for finding_id, standing in self._state.threads.items():
            finding = found.get(finding_id)
            if standing == "refused" or (finding is None and finding_id in tracked):
                continue
            now: Standing = "fixed" if finding is None else "waived" if finding.waived else "open"
            if now != standing:
                if comment := self._own_threads.get(finding_id):
                    self._mark(comment, finding, verdict.head)
                self._note(threads={**self._state.threads, finding_id: now})

    def _reply(self, answer: Answer) -> None:
        marker = f"reply/{answer.to}"
        if marker in self._state.unsure:
            in_threads = (marker_of(each.body) for each in self._own_review_comments) if answer.thread else ()
            if marker in in_threads or (not answer.thread and marker in self._own_comments):
                return
        self._note(unsure=self._state.unsure | {marker})
        if answer.thread:
            self._client.reply(self._pull.number, answer.thread, marked(marker, answer.text))
        else:
            self._client.create_comment(self._pull.number, marked(marker, answer.text))

    def _edit_summary(self, comment_id: int, body: str) -> bool:
        self._note(summary_digest="")
        try:
            self._client.edit_comment(comment_id, body)
        except NotFoundError:
            return False
        return True

    def _without_thread(self, findings: list[Finding]) -> list[Finding]:
        room = MOST_OPEN_THREADS - sum(standing == "open" for standing in self._state.threads.values())
        return list({each.id: each for each in findings if each.id not in self._state.threads}.values())[: max(room, 0)]

    def _adopt_threads(self) -> None:
        threads = dict.fromkeys(self._own_threads, "open") | self._state.threads
        self._note(threads=threads, unsure=self._state.unsure - {"threads"})

    def _post_review(self, head: str, findings: list[Finding]) -> None:
        self._note(unsure=self._state.unsure | {"threads"})
        standing: Standing = "open"
        body = marked("review", f"Findings in {head[:7]}. The summary comment has the whole verdict.")
        try:
            self._client.create_review(self._pull.number, head, body, [_inline(each) for each in findings])
        except UnprocessableError:
            if len(findings) > 1:  # GitHub does not say which line it refused
                self._post_review(head, findings[: len(findings) // 2])
                self._post_review(head, findings[len(findings) // 2 :])
                return
            standing = "refused"
        threads = self._state.threads | {each.id: standing for each in findings}
        self._note(threads=threads, unsure=self._state.unsure - {"threads"})

    def _mark(self, comment: ReviewComment, finding: Finding | None, head: str) -> None:
        if finding is None:
            said = comment.body.partition("\n")[2].split(_END_OF_STANDING, 1)[-1]
            text = f"**Fixed** in {head[:7]}.{_END_OF_STANDING}{said}"
        elif waiver := finding.waived:
            text = (
                f"**Waived** by {code(waiver.by)}: {prose(waiver.reason)}{_END_OF_STANDING}{finding_comment(finding)}"
            )
        else:
            text = finding_comment(finding)
        with suppress(NotFoundError, ForbiddenError):
            self._client.edit_review_comment(comment.id, marked(f"finding/{finding_of(comment.body)}", text))
            if self._client.granted().get("contents") == "write" and (thread := self._thread_ids.get(comment.id)):
                self._client.resolve_thread(thread, resolved=finding is None or finding.waived is not None)

    def _note(self, **changes: object) -> None:
        self._state = self._state.model_copy(update=changes)
        self._record(self._state)

    @cached_property
    def _own_comments(self) -> dict[str | None, int]:
        comments = self._client.comments(self._pull.number)
        return {
            marker_of(each.body): each.id for each in comments if each.author.is_bot and each.app_id == self._app_id
        }

    @cached_property
    def _own_review_comments(self) -> list[ReviewComment]:
        comments = self._client.review_comments(self._pull.number)
        return [each for each in comments if marker_of(each.body) and each.author.login == self._login()]

    @cached_property
    def _own_threads(self) -> dict[str, ReviewComment]:
        return {finding_id: each for each in self._own_review_comments if (finding_id := finding_of(each.body))}

    @cached_property
    def _thread_ids(self) -> dict[int | None, str]:
        return {thread.first_comment_id: thread.id for thread in self._client.review_threads(self._pull.number)}


def _inline(finding: Finding) -> InlineComment:
    assert finding.path
    assert finding.line
    body = marked(f"finding/{finding.id}", finding_comment(finding))
    return InlineComment(path=finding.path, line=finding.line, body=body)
