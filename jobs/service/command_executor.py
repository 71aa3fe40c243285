"""Executes `/review` comments and check buttons. A new command needs its syntax and a method here."""

from collections.abc import Callable
from datetime import UTC, datetime

import structlog

from jobs.contracts.findings import Decision
from jobs.github.api.models import Pull, Reaction
from jobs.github.comment_commands import (
    COMMANDS,
    CommandRefusedError,
    CommentCommand,
    InvalidCommand,
    help_text,
    parse_command,
)
from jobs.github.comments import CommandReply, finding_id_of
from jobs.github.fetch import ReviewTarget
from jobs.service.apply_command import prepare_apply
from jobs.service.decisions import decisions_from, require_maintainer
from jobs.service.head_tracking import was_written_for_head
from jobs.service.messages import ButtonPressed, CommentCreated
from jobs.service.plans.scheduling import PlanScheduler
from jobs.service.reconciler import RUN_FIELDS, PullRequestReconciler
from jobs.service.records import PullRequestState

log = structlog.get_logger()

Trigger = CommentCreated | ButtonPressed

_MAX_DECISIONS = 1000


class CommandExecutor:
    def __init__(self, reconciler: PullRequestReconciler, pull: Pull, previous_state: PullRequestState) -> None:
        self._reconciler = reconciler
        self._context = reconciler.context
        self._plans = PlanScheduler(reconciler, pull)
        self._pull = pull
        self._previous_state = previous_state
        # Each returns the text of its reply, if it has one.
        self._verbs: dict[str, Callable[[CommentCommand, Trigger], str | None]] = {
            "review": self._review,
            "rerun": self._rerun,
            "cancel": self._cancel,
            "help": lambda *_: help_text(),
            "waive": self._record_decision,
            "confirm": self._record_decision,
            "override": self._override,
            "plan": lambda command, _: self._plans.request(command.path, command.text),
            "answer": lambda command, trigger: self._plans.reply("answer", command.text or "", trigger.by),
            "apply": self._apply,
            "continue": self._continue,
        }

    def execute_all(self) -> None:
        for message in self._context.messages:
            if isinstance(message, CommentCreated) and self._reconciler.handle_once(f"comment/{message.id}"):
                self._execute_comment(message)
            elif isinstance(message, ButtonPressed) and self._reconciler.handle_once(f"press/{message.delivery}"):
                self._execute_button(message)

    def _execute_comment(self, comment: CommentCreated) -> None:
        if parse_command(comment.body) is None:
            return
        if not self._context.can_write(comment.by.login):
            log.info("command refused", by=comment.by.login, why="no write permission")
            if not comment.by.is_bot and self._reconciler.handle_once(f"refusal/{comment.by.login}"):
                self._reply(comment, "Commands need write permission on this repository.")
            return
        command = parse_command(comment.body, self._finding_in(comment.thread))
        assert command
        try:
            if isinstance(command, InvalidCommand):
                raise CommandRefusedError(command.hint)
            self._reply(comment, self._execute(command, comment), "+1")
        except CommandRefusedError as refusal:
            log.info("command refused", by=comment.by.login, why=str(refusal))
            self._reply(comment, str(refusal))

    def _execute_button(self, press: ButtonPressed) -> None:
        if press.head == self._pull.head_sha and self._context.can_write(press.by.login):
            try:
                self._execute(CommentCommand(press.button), press)
            except CommandRefusedError as refusal:
                log.info("button refused", by=press.by.login, why=str(refusal))

    def _execute(self, command: CommentCommand, trigger: Trigger) -> str | None:
        if command.verb != "help" and not self._pull.is_open:
            raise CommandRefusedError("This pull request is closed.")
        if command.verb in COMMANDS and COMMANDS[command.verb].for_maintainers:
            require_maintainer(trigger.by, self._pull.author.login, self._context.policy.overrides)
            self._require_current_head(trigger)
        reply = self._verbs[command.verb](command, trigger)
        details = {"ids": command.ids, "reason": command.reason, "head": self._pull.head_sha}
        log.info("command obeyed", command=command.verb, by=trigger.by.login, **details)
        return reply

    def _review(self, _command: CommentCommand, trigger: Trigger) -> None:
        """A fork's approval is for the commit, whichever check's button gave it."""
        if self._reconciler.is_unapproved_fork(self._pull):
            self._require_current_head(trigger)
            self._reconciler.update(approved_fork_head=self._pull.head_sha, run=None)
        self._review_again()

    def _rerun(self, _command: CommentCommand, trigger: Trigger) -> None:
        if not (isinstance(trigger, ButtonPressed) and trigger.on_plan):
            self._review_again()
        elif not self._reconciler.is_running("plan_run"):
            self._plans.start(fresh=True)

    def _review_again(self) -> None:
        reconciler, run = self._reconciler, self._reconciler.state.run
        if run is None or run.started_at or not reconciler.is_running():
            reconciler.start_review(self._pull)
        if not reconciler.is_running("plan_run") and self._plans.is_worth_retrying:
            self._plans.start()

    def _cancel(self, _command: CommentCommand, trigger: Trigger) -> None:
        """A button stops its own check's run, and a comment stops both."""
        running = [field for field in RUN_FIELDS if self._reconciler.is_running(field)]
        if isinstance(trigger, ButtonPressed):
            running = [field for field in running if (field == "plan_run") == trigger.on_plan]
        if not running:
            raise CommandRefusedError("No review is running.")
        for field in running:
            self._reconciler.cancel_run(trigger.by.login, field)

    def _override(self, command: CommentCommand, trigger: Trigger) -> str | None:
        """A plan review's question suggests this command, and following that must not also pass failing tests."""
        if self._plans.awaiting_answer is None:
            self._record_decision(command, trigger)
            return None
        self._plans.reply("override", command.reason, trigger.by)
        return "That overrides the plan review's question, and nothing else. To pass the whole check, comment it again."

    def _apply(self, _command: CommentCommand, trigger: Trigger) -> None:
        assert isinstance(trigger, CommentCreated)
        self._require_current_head(trigger)
        prepare_apply(self._reconciler, self._plans.reviewed, trigger)

    def _continue(self, _command: CommentCommand, _trigger: Trigger) -> None:
        reconciler = self._reconciler
        if reconciler.result is None or reconciler.result.team.guard is None:
            raise CommandRefusedError("The iteration guard has not stopped this commit.")
        reconciler.update(iterations=reconciler.state.iterations.updated(lifted=True))
        reconciler.start_review(self._pull)

    def _record_decision(self, command: CommentCommand, trigger: Trigger) -> None:
        reconciler = self._reconciler
        at = trigger.at if isinstance(trigger, CommentCreated) else datetime.now(UTC)
        decision = Decision(by=trigger.by.login, reason=command.reason or "confirmed", at=at)
        added = decisions_from(command, decision, ReviewTarget.of(self._pull), reconciler.combined_result)
        reconciler.update(decisions=(*reconciler.state.decisions, *added)[-_MAX_DECISIONS:])
        if reconciler.state.run is None:  # a draft
            reconciler.start_review(self._pull)

    def _require_current_head(self, trigger: Trigger) -> None:
        """A button names its commit, which was checked before."""
        if isinstance(trigger, ButtonPressed):
            return
        if not was_written_for_head(trigger, self._previous_state, self._reconciler.state, self._context.messages):
            problem = f"{self._pull.head_sha[:7]} may have been pushed or retargeted after that comment."
            raise CommandRefusedError(f"{problem} Look at it, then comment again.")

    def _finding_in(self, thread: int | None) -> str | None:
        if thread is None:
            return None
        comments = self._context.client.review_comments(self._pull.number)
        first = next((comment for comment in comments if comment.id == thread), None)
        return finding_id_of(first.body) if first and first.author.login == self._context.github.login else None

    def _reply(self, comment: CommentCreated, text: str | None, reaction: Reaction | None = None) -> None:
        reply = CommandReply(to=comment.id, thread=comment.thread, reaction=reaction, text=text or "")
        self._reconciler.queue_reply(reply)
