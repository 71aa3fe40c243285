"""Obeys the comments and buttons of people who may give orders. A new command is a form and a method here."""

from collections.abc import Callable
from datetime import UTC, datetime

import structlog

from jobs.contracts.findings import Decision
from jobs.github.api.models import Pull, Reaction
from jobs.github.commands import FORMS, Command, Mistake, help_text, parse_command
from jobs.github.conversation import Answer
from jobs.github.gather import Target
from jobs.github.markers import finding_of
from jobs.queue.acts import RefusedError, acts_for, require_maintainer
from jobs.queue.following import saw_head
from jobs.queue.handlers import applying, planning
from jobs.queue.handlers.cases import SLOTS, Keeper
from jobs.queue.notes import Commented, Pressed
from jobs.queue.records import Case

log = structlog.get_logger()

Order = Commented | Pressed

_MOST_ACTS = 1000


def begin_review(keeper: Keeper, pull: Pull) -> None:
    keeper.begin_run(Target.of(pull), outsider=keeper.is_outsider(pull))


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
            "override": self._override,
            "plan": lambda command, _: planning.ask(keeper, pull, command),
            "answer": lambda command, order: planning.reply(keeper, pull, "answer", command.text or "", order.by),
            "apply": self._apply,
            "continue": self._continue,
        }

    def obey_all(self) -> None:
        for note in self._work.claim.notes:
            if isinstance(note, Commented) and self._keeper.is_first(f"comment/{note.id}"):
                self._obey_comment(note)
            elif isinstance(note, Pressed) and self._keeper.is_first(f"press/{note.delivery}"):
                self._obey_button(note)

    def _obey_comment(self, comment: Commented) -> None:
        if parse_command(comment.body) is None:
            return
        if not self._work.can_write(comment.by.login):
            log.info("command refused", by=comment.by.login, why="no write permission")
            if not comment.by.is_bot and self._keeper.is_first(f"refusal/{comment.by.login}"):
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

    def _review(self, _command: Command, order: Order) -> None:
        """A release is for the commit, whichever check's button gave it."""
        if self._keeper.is_outsider(self._pull):
            self._require_seen(order)
            self._keeper.change(released=self._pull.head_sha, run=None)
        self._review_again()

    def _rerun(self, _command: Command, order: Order) -> None:
        if not (isinstance(order, Pressed) and order.on_plan):
            self._review_again()
        elif not self._keeper.is_running("plan_run"):
            planning.begin(self._keeper, self._pull, afresh=True)

    def _review_again(self) -> None:
        keeper, run = self._keeper, self._keeper.case.run
        if run is None or run.started_at or not keeper.is_running():
            begin_review(keeper, self._pull)
        if not keeper.is_running("plan_run") and planning.is_unfinished(keeper):
            planning.begin(keeper, self._pull)

    def _cancel(self, _command: Command, order: Order) -> None:
        """A button stops its own check's run, and a comment both."""
        meant = SLOTS if isinstance(order, Commented) else SLOTS[1:] if order.on_plan else SLOTS[:1]
        if not (running := [slot for slot in meant if self._keeper.is_running(slot)]):
            raise RefusedError("No review is running.")
        for slot in running:
            self._keeper.cancel_run(order.by.login, slot)

    def _override(self, command: Command, order: Order) -> str | None:
        """The scorecard asks for this command, and whoever follows it must not pass failing tests by the way."""
        if planning.asking(self._keeper) is None:
            self._decide(command, order)
            return None
        planning.reply(self._keeper, self._pull, "override", command.reason, order.by)
        return "That overrides the plan review's question, and nothing else. To pass the whole check, comment it again."

    def _apply(self, _command: Command, order: Order) -> None:
        assert isinstance(order, Commented)
        self._require_seen(order)
        applying.prepare(self._keeper, order)

    def _continue(self, _command: Command, _order: Order) -> None:
        keeper = self._keeper
        if keeper.result is None or keeper.result.team.guard is None:
            raise RefusedError("The iteration guard has not stopped this commit.")
        keeper.change(iterations=keeper.case.iterations.model_copy(update={"lifted": True}))
        begin_review(keeper, self._pull)

    def _decide(self, command: Command, order: Order) -> None:
        keeper = self._keeper
        at = order.at if isinstance(order, Commented) else datetime.now(UTC)
        decision = Decision(by=order.by.login, reason=command.reason or "confirmed", at=at)
        acts = acts_for(command, decision, Target.of(self._pull), keeper.outcome)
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
        reaction: Reaction | None = "+1" if obeyed else None
        self._keeper.answer(Answer(to=comment.id, thread=comment.thread, reaction=reaction, text=text or ""))
