"""Our comments on a pull request: one summary, one thread a finding, and answers to commands. None is posted twice."""

import hashlib
from collections.abc import Callable, Collection, Mapping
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
REFUSALS = (NotFoundError, ForbiddenError, UnprocessableError)  # the comment is gone, or the conversation locked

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
    """`record` is given the state before and after each write. Each `topic` has a summary and threads of its own."""

    def __init__(
        self,
        client: "InstalledRepository",
        pull: Pull,
        state: Conversation,
        record: Callable[[Conversation], None],
        app_id: int | None,
        login: Callable[[], str],
        topic: str = "",
    ) -> None:
        self._client = client
        self._pull = pull
        self._state = state
        self._record = record
        self._app_id = app_id
        self._login = login
        self._topic = topic

    def give_answers(self) -> None:
        for answer in self._state.answers:
            with suppress(*REFUSALS):
                if answer.reaction:
                    self._client.react(answer.to, answer.reaction, in_review=answer.thread is not None)
            with suppress(*REFUSALS):
                if answer.text:
                    self._reply(answer)
            self._note(answers=self._state.answers[1:], unsure=self._state.unsure - {f"reply/{answer.to}"})

    def summarise(self, text: str) -> None:
        body = marked(f"{self._topic}summary", text)
        digest = hashlib.sha256(body.encode(errors="replace")).hexdigest()
        state = self._state
        if digest == state.summary_digest:
            return
        # Where the pull request has comments, one may be ours from before our records began.
        may_exist = state.summary_id is None and ("summary" in state.unsure or self._pull.comments > 0)
        comment_id = self._own_comments.get(f"{self._topic}summary") if may_exist else state.summary_id
        if comment_id is None or not self._edit_summary(comment_id, body):
            self._note(summary_id=None, unsure=state.unsure | {"summary"})
            comment_id = self._client.create_comment(self._pull.number, body).id
        self._note(summary_id=comment_id, summary_digest=digest, unsure=state.unsure - {"summary"})

    def open_threads(self, verdict: ReviewVerdict, in_diff: Collection[str]) -> None:
        """For the most severe findings that lie in the diff. The summary has the rest."""
        wanted = {
            each.id: _inline(each)
            for each in most_severe_first(verdict.findings)
            if each.id in in_diff and each.severity != "nit" and not each.waived
        }
        self.post_threads(verdict.head, wanted)

    def post_threads(self, head: str, wanted: Mapping[str, InlineComment]) -> None:
        """`wanted` goes by finding, in order of importance."""
        if not self._without_thread(wanted):
            return
        if self._pull.review_comments > 0 or "threads" in self._state.unsure:
            self._adopt_threads()
        if findings := self._without_thread(wanted):
            self._post_review(head, findings)

    def mark_threads(self, standing: Collection[str], head: str) -> None:
        """For findings that cannot be waived: all but these are fixed."""
        if "threads" in self._state.unsure:
            self._adopt_threads()
        for finding_id, before in self._state.threads.items():
            now: Standing = "open" if finding_id in standing else "fixed"
            if before not in ("refused", now):
                self._mark(finding_id, now, f"**Fixed** in {head[:7]}." if now == "fixed" else "")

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
                self._mark(
                    finding_id, now, _remark(finding, verdict.head), finding_comment(finding) if finding else None
                )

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

    def _without_thread(self, wanted: Mapping[str, InlineComment]) -> list[tuple[str, InlineComment]]:
        room = MOST_OPEN_THREADS - sum(standing == "open" for standing in self._state.threads.values())
        return [(name, each) for name, each in wanted.items() if name not in self._state.threads][: max(room, 0)]

    def _adopt_threads(self) -> None:
        threads = dict.fromkeys(self._own_threads, "open") | self._state.threads
        self._note(threads=threads, unsure=self._state.unsure - {"threads"})

    def _post_review(self, head: str, findings: list[tuple[str, InlineComment]]) -> None:
        self._note(unsure=self._state.unsure | {"threads"})
        standing: Standing = "open"
        whole = "The scorecard has the whole review." if self._topic else "The summary comment has the whole verdict."
        body = marked("review", f"Findings in {head[:7]}. {whole}")
        comments = [each.model_copy(update={"body": self._opening(name, each.body)}) for name, each in findings]
        try:
            self._client.create_review(self._pull.number, head, body, comments)
        except UnprocessableError:
            if len(findings) > 1:  # GitHub does not say which line it refused
                self._post_review(head, findings[: len(findings) // 2])
                self._post_review(head, findings[len(findings) // 2 :])
                return
            standing = "refused"
        threads = self._state.threads | {name: standing for name, _ in findings}
        self._note(threads=threads, unsure=self._state.unsure - {"threads"})

    def _mark(self, finding_id: str, now: Standing, remark: str, said: str | None = None) -> None:
        """Put `remark` above the thread's first comment, whose text stays unless `said` is given."""
        if comment := self._own_threads.get(finding_id):
            said = said or comment.body.partition("\n")[2].split(_END_OF_STANDING, 1)[-1]
            text = f"{remark}{_END_OF_STANDING}{said}" if remark else said
            with suppress(NotFoundError, ForbiddenError):
                self._client.edit_review_comment(comment.id, self._opening(finding_id, text))
                if self._client.granted().get("contents") == "write" and (thread := self._thread_ids.get(comment.id)):
                    self._client.resolve_thread(thread, resolved=now != "open")
        self._note(threads={**self._state.threads, finding_id: now})

    def _opening(self, finding_id: str, text: str) -> str:
        return marked(f"{self._topic}finding/{finding_id}", text)

    def _note(self, **changes: object) -> None:
        self._state = self._state.model_copy(update=changes)
        self._record(self._state)

    @cached_property
    def _own_comments(self) -> dict[str, int]:
        """GitHub need not say which App wrote a comment, and an App's login changes with its name: either will do."""
        return {
            marker: each.id
            for each in self._client.comments(self._pull.number)
            if (marker := marker_of(each.body)) and each.author.is_bot
            if each.app_id == self._app_id or each.author.login == self._login()
        }

    @cached_property
    def _own_review_comments(self) -> list[ReviewComment]:
        comments = self._client.review_comments(self._pull.number)
        return [each for each in comments if marker_of(each.body) and each.author.login == self._login()]

    @cached_property
    def _own_threads(self) -> dict[str, ReviewComment]:
        return {name: each for each in self._own_review_comments if (name := finding_of(each.body, self._topic))}

    @cached_property
    def _thread_ids(self) -> dict[int | None, str]:
        return {thread.first_comment_id: thread.id for thread in self._client.review_threads(self._pull.number)}


def _inline(finding: Finding) -> InlineComment:
    assert finding.path
    assert finding.line
    return InlineComment(path=finding.path, line=finding.line, body=finding_comment(finding))


def _remark(finding: Finding | None, head: str) -> str:
    if finding is None:
        return f"**Fixed** in {head[:7]}."
    return f"**Waived** by {code(finding.waived.by)}: {prose(finding.waived.reason)}" if finding.waived else ""
