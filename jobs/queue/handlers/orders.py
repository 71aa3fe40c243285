"""Obeys the comments and buttons of people who may give orders. A new command is a form and a method here."""

from collections.abc import Callable
from datetime import UTC, datetime

import structlog

from jobs.contracts.findings import Decision
from jobs.github.api.models import Pull
from jobs.github.commands import FORMS, Command, Mistake, help_text, parse_command
from jobs.github.conversation import Answer
from jobs.github.gather import Target
from jobs.github.markers import finding_of
from jobs.queue.acts import RefusedError, acts_for, require_maintainer
from jobs.queue.following import saw_head
from jobs.queue.handlers.cases import Keeper
from jobs.queue.notes import Commented, Pressed
from jobs.queue.records import Case

log = structlog.get_logger()

Order = Commented | Pressed

_REMEMBERED = 200
_MOST_ACTS = 1000


def begin_review(keeper: Keeper, pull: Pull) -> None:
    is_released = keeper.case.released == pull.head_sha
    outsider = pull.is_fork and not is_released and not keeper.work.can_write(pull.author.login)
    keeper.begin_run(Target.of(pull), outsider=outsider)


class Orders:
    def __init__(self, keeper: Keeper, pull: Pull, before: Case) -> None:
        self._keeper = keeper
        self._work = keeper.work
        self._pull = pull
        self._before = before
        # Each gives the text of its reply, if it has one.
        self._verbs: dict[str, Callable[[Command, Order], str | None]] = {
            "review": self._review,
            "rerun": self._rerun,
            "cancel": self._cancel,
            "help": lambda *_: help_text(),
            "waive": self._decide,
            "confirm": self._decide,
            "override": self._decide,
        }

    def obey_all(self) -> None:
        for note in self._work.claim.notes:
            if isinstance(note, Commented) and self._is_first(f"comment/{note.id}"):
                self._obey_comment(note)
            elif isinstance(note, Pressed) and self._is_first(f"press/{note.delivery}"):
                self._obey_button(note)

    def _obey_comment(self, comment: Commented) -> None:
        if parse_command(comment.body) is None:
            return
        if not self._work.can_write(comment.by.login):
            log.info("command refused", by=comment.by.login, why="no write permission")
            if not comment.by.is_bot and self._is_first(f"refusal/{comment.by.login}"):
                self._answer(comment, "Commands need write permission on this repository.", obeyed=False)
            return
        command = parse_command(comment.body, self._finding_in(comment.thread))
        assert command
        try:
            if isinstance(command, Mistake):
                raise RefusedError(command.hint)
            self._answer(comment, self._obey(command, comment), obeyed=True)
        except RefusedError as refusal:
            log.info("command refused", by=comment.by.login, why=str(refusal))
            self._answer(comment, str(refusal), obeyed=False)

    def _obey_button(self, press: Pressed) -> None:
        if press.head == self._pull.head_sha and self._work.can_write(press.by.login):
            try:
                self._obey(Command(press.button), press)
            except RefusedError as refusal:
                log.info("button refused", by=press.by.login, why=str(refusal))

    def _obey(self, command: Command, order: Order) -> str | None:
        if command.verb != "help" and not self._pull.is_open:
            raise RefusedError("This pull request is closed.")
        if command.verb in FORMS and FORMS[command.verb].for_maintainers:
            require_maintainer(order.by, self._pull.author.login, self._work.policy.overrides)
            self._require_seen(order)
        reply = self._verbs[command.verb](command, order)
        facts = {"ids": command.ids, "reason": command.reason, "head": self._pull.head_sha}
        log.info("command obeyed", command=command.verb, by=order.by.login, **facts)
        return reply

    def _review(self, command: Command, order: Order) -> None:
        run = self._keeper.case.run
        if self._pull.is_fork and (run is None or run.outsider):
            self._require_seen(order)
            self._keeper.change(released=self._pull.head_sha, run=None)
        self._rerun(command, order)

    def _rerun(self, _command: Command, _order: Order) -> None:
        run = self._keeper.case.run
        if run is None or run.started_at or not self._keeper.is_pending:
            begin_review(self._keeper, self._pull)

    def _cancel(self, _command: Command, order: Order) -> None:
        if not self._keeper.is_pending:
            raise RefusedError("No review is running.")
        self._keeper.cancel_run(order.by.login)

    def _decide(self, command: Command, order: Order) -> None:
        keeper = self._keeper
        at = order.at if isinstance(order, Commented) else datetime.now(UTC)
        decision = Decision(by=order.by.login, reason=command.reason or "confirmed", at=at)
        acts = acts_for(command, decision, Target.of(self._pull), keeper.result)
        keeper.change(acts=(*keeper.case.acts, *acts)[-_MOST_ACTS:])
        if keeper.case.run is None:  # a draft
            begin_review(keeper, self._pull)

    def _require_seen(self, order: Order) -> None:
        if isinstance(order, Commented) and not saw_head(
            order, self._before, self._keeper.case, self._work.claim.notes
        ):
            head = self._pull.head_sha[:7]
            raise RefusedError(
                f"{head} may have been pushed or retargeted after that comment. Look at it, then comment again."
            )

    def _finding_in(self, thread: int | None) -> str | None:
        if thread is None:
            return None
        opening = (each for each in self._work.client.review_comments(self._pull.number) if each.id == thread)
        return next((finding_of(each.body) for each in opening if each.author.login == self._work.services.login), None)

    def _answer(self, comment: Commented, text: str | None, *, obeyed: bool) -> None:
        if self._work.policy.mode == "observe":
            return
        answer = Answer(to=comment.id, thread=comment.thread, reaction="+1" if obeyed else None, text=text or "")
        conversation = self._keeper.case.conversation
        self._keeper.change(conversation=conversation.model_copy(update={"answers": (*conversation.answers, answer)}))

    def _is_first(self, name: str) -> bool:
        obeyed = self._keeper.case.obeyed
        if name not in obeyed:
            self._keeper.change(obeyed=(*obeyed, name)[-_REMEMBERED:])
        return name not in obeyed
