"""Maintainers' decisions: who may make them, and for how long they apply. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from config.policy import Overrides
from jobs.contracts.findings import Decision, Decisions
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.comment_commands import CommandRefusedError, CommentCommand
from jobs.github.fetch import ReviewTarget
from jobs.service.messages import Actor
from jobs.service.records import MaintainerDecision, RunResult


def require_maintainer(actor: Actor, author: str, overrides: Overrides) -> None:
    """The caller has already checked that the actor has write permission."""
    login = actor.login.lower()
    if actor.is_bot:
        raise CommandRefusedError("A bot cannot pass a pull request. Ask a maintainer.")
    if login == author.lower() and not overrides.by_author:
        raise CommandRefusedError("The author cannot pass their own pull request. Ask another maintainer.")
    if overrides.by and login not in {name.lower().removeprefix("@") for name in overrides.by}:
        raise CommandRefusedError("The policy's `overrides.by` does not name you as a maintainer.")


def decisions_from(
    command: CommentCommand, decision: Decision, target: ReviewTarget, result: RunResult | None
) -> list[MaintainerDecision]:
    if command.verb == "override":
        return [MaintainerDecision(verb="override", about="", bound_to=_head_and_base(target), decision=decision)]
    if result is None or result.verdict is None:
        raise CommandRefusedError("This commit has no verdict yet. Try again once it has.")
    if command.verb == "waive":
        (finding_id,) = command.ids
        if (digest := result.locations.code_digests.get(finding_id)) is None:
            raise CommandRefusedError(f"The latest review has no finding `{finding_id}`.")
        return [MaintainerDecision(verb="waive", about=finding_id, bound_to=digest, decision=decision)]
    criteria = {check.id: check for check in result.verdict.acceptance_check}
    for name in command.ids:
        if name not in criteria:
            raise CommandRefusedError(f"The latest review has no criterion `{name}`. Nothing was confirmed.")
        if criteria[name].met is False:
            raise CommandRefusedError(f"Criterion `{name}` is not met. Only `/review override` can pass that.")
    return [
        MaintainerDecision(verb="confirm", about=name, bound_to=target.head, decision=decision) for name in command.ids
    ]


def active_decisions(stored: Sequence[MaintainerDecision], target: ReviewTarget, result: RunResult | None) -> Decisions:
    digests = result.locations.code_digests if result else {}
    waivers, confirmations, override = {}, {}, None
    for made in stored:
        if made.verb == "waive" and made.bound_to == digests.get(made.about):
            waivers[made.about] = made.decision
        elif made.verb == "confirm" and made.bound_to == target.head:
            confirmations[made.about] = made.decision
        elif made.verb == "override" and made.bound_to == _head_and_base(target):
            override = made.decision
    return Decisions(waivers=waivers, confirmations=confirmations, override=override)


def carry_into_group(decisions: Decisions, alone: ReviewVerdict | None, combined: ReviewVerdict | None) -> Decisions:
    """In the merge queue, an override does not cover a command that passed until the commits were combined."""
    passed_alone = _commands_with(alone, "pass")
    has_run = combined is not None and bool(combined.verification)
    not_passed = _commands_with(combined, "fail", "undecided") if has_run else passed_alone
    return decisions if passed_alone.isdisjoint(not_passed) else replace(decisions, override=None)


def _commands_with(verdict: ReviewVerdict | None, *results: str) -> set[tuple[str, str]]:
    return {(run.cwd, run.command) for run in verdict.verification if run.result in results} if verdict else set()


def _head_and_base(target: ReviewTarget) -> str:
    """The same commit is a different change against a different branch."""
    return f"{target.head}:{target.base_branch}"
