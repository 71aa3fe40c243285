"""Maintainers' decisions: who may make them, and for how long they hold. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from config.policy import Overrides
from jobs.contracts.findings import Decision, Decisions
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.commands import Command
from jobs.github.gather import Target
from jobs.queue.notes import Person
from jobs.queue.records import Act, Result


class RefusedError(Exception):
    """A command that is not obeyed. The message is Markdown, for whoever gave it."""


def require_maintainer(person: Person, author: str, overrides: Overrides) -> None:
    """For someone who is known to have write permission."""
    login = person.login.lower()
    if person.is_bot:
        raise RefusedError("A bot cannot pass a pull request. Ask a maintainer.")
    if login == author.lower() and not overrides.by_author:
        raise RefusedError("The author cannot pass their own pull request. Ask another maintainer.")
    if overrides.by and login not in {each.lower().removeprefix("@") for each in overrides.by}:
        raise RefusedError("The policy's `overrides.by` does not name you as a maintainer.")


def acts_for(command: Command, decision: Decision, target: Target, result: Result | None) -> list[Act]:
    if command.verb == "override":
        return [Act(verb="override", about="", bound_to=_change(target), decision=decision)]
    if result is None or result.verdict is None:
        raise RefusedError("This commit has no verdict yet. Try again once it has.")
    if command.verb == "waive":
        (finding_id,) = command.ids
        if finding_id not in result.placing.code:
            raise RefusedError(f"The latest review has no finding `{finding_id}`.")
        return [Act(verb="waive", about=finding_id, bound_to=result.placing.code[finding_id], decision=decision)]
    criteria = {check.id: check for check in result.verdict.acceptance_check}
    for each in command.ids:
        if each not in criteria:
            raise RefusedError(f"The latest review has no criterion `{each}`. Nothing was confirmed.")
        if criteria[each].met is False:
            raise RefusedError(f"Criterion `{each}` was found not to be met. Only `/review override` passes that.")
    return [Act(verb="confirm", about=each, bound_to=target.head, decision=decision) for each in command.ids]


def in_force(acts: Sequence[Act], target: Target, result: Result | None) -> Decisions:
    code = result.placing.code if result else {}
    overrides = [act.decision for act in acts if act.verb == "override" and act.bound_to == _change(target)]
    return Decisions(
        waivers={
            act.about: act.decision for act in acts if act.verb == "waive" and act.bound_to == code.get(act.about)
        },
        confirmations={
            act.about: act.decision for act in acts if act.verb == "confirm" and act.bound_to == target.head
        },
        override=overrides[-1] if overrides else None,
    )


def carried(decisions: Decisions, alone: ReviewVerdict | None, combined: ReviewVerdict | None) -> Decisions:
    """Into the merge queue. An override does not cover a command that passed until the commits were combined."""
    passed_alone = _passed(alone)
    return (
        decisions if passed_alone.isdisjoint(_unpassed(combined, passed_alone)) else replace(decisions, override=None)
    )


def _passed(verdict: ReviewVerdict | None) -> set[tuple[str, str]]:
    return {(run.cwd, run.command) for run in verdict.verification if run.result == "pass"} if verdict else set()


def _unpassed(verdict: ReviewVerdict | None, expected: set[tuple[str, str]]) -> set[tuple[str, str]]:
    if verdict is None or not verdict.verification:
        return expected
    return {(run.cwd, run.command) for run in verdict.verification if run.result in ("fail", "undecided")}


def _change(target: Target) -> str:
    """The same commit is another change against another branch."""
    return f"{target.head}:{target.base_branch}"
