"""Verification commands that the change leaves unable to fail, or running less than they did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from config.policy import Step
from config.text import shorten
from jobs.contracts.duties import Command
from jobs.contracts.findings import Finding
from jobs.documents.commands.purpose import Run
from jobs.documents.commands.tools import facts_of
from jobs.proof.tampering.effects import Effect, effect_of, narrowing, started_tools
from jobs.proof.tampering.places import place_among
from jobs.workspace.change import Change

_RESTORE = "Let the command run what it ran before and fail when that fails, and mend what it finds."


@dataclass(frozen=True)
class _Loss:
    rule: str
    tool: str
    words: str  # what the command does now, as a predicate


def weakened_commands(change: Change, commands: Sequence[Command]) -> Iterator[Finding]:
    steps = list(dict.fromkeys(command.step for command in commands))
    before = {step: effect_of(step, change.base) for step in steps}
    added = {path.rpartition("/")[2] for path in change.touched_paths if path not in change.base}
    may_be_replaced = bool(added & {"GNUmakefile", "makefile", "package.json"})
    edited = [step for step in steps if may_be_replaced or before[step].read.intersection(change.touched_paths)]
    after = {step: effect_of(step, change.head) for step in steps} if edited else {}
    remaining = [run for effect in after.values() for run in effect.runs]
    for step in edited:
        for loss in dict.fromkeys(_losses(change, step, before[step], after[step], remaining)):
            path, line = place_among(change, before[step].read | after[step].read, loss.tool, step.run.split()[-1])
            issue = f"`{shorten(step.run, 100)}` {loss.words}."
            yield Finding.of(loss.rule, issue, anchor=issue, path=path, line=line, suggestion=_RESTORE)


def _losses(change: Change, step: Step, old: Effect, new: Effect, remaining: Sequence[Run]) -> Iterator[_Loss]:
    """`remaining` holds the runs of every command, as a check may have moved from one script to another."""
    if new.is_missing:
        return
    for run in old.runs:
        if run.kind not in ("test", "check"):
            continue
        twins = [each for each in remaining if each.tool == run.tool]
        if not twins:
            yield from _lost(run, old, new, is_started=run.tool in started_tools(step, change.head))
        elif run.kind == "test" and (limit := narrowing(run, twins)) and _is_still_there(run, change):
            yield _Loss("test-skipped", run.tool, f"now limits `{run.tool}` with `{shorten(limit, 100)}`")


def _is_still_there(run: Run, change: Change) -> bool:
    """Tests that moved take the command's paths with them."""
    wanted = run.targets or {run.folder}
    return all(path == "." or any(f"{each}/".startswith(f"{path}/") for each in change.head.entries) for path in wanted)


def _lost(run: Run, old: Effect, new: Effect, *, is_started: bool) -> Iterator[_Loss]:
    tool = run.tool
    successors = [each for each in new.runs if each.tool not in {it.tool for it in old.runs}]
    # A script's name lends its kind to helpers such as `cp`, whose failure may well be ignored.
    is_essential = bool(facts_of(tool)) or not any(each.kind == run.kind for each in new.runs)
    if not is_essential or any(each.kind == run.kind and facts_of(each.tool) for each in successors):
        return
    if is_started:
        yield _Loss("verification-weakened", tool, f"no longer fails when `{tool}` finds a fault")
    elif new.is_harmless:
        yield _Loss("verification-weakened", tool, f"ran `{tool}`, and now runs nothing that can fail")
    elif run.kind == "test" and new.runs and all(facts_of(it.tool) and it.kind != "test" for it in new.runs):
        yield _Loss("verification-weakened", tool, f"ran the tests with `{tool}`, and now runs none")
    elif facts_of(tool):
        instead = f", but `{shorten(successors[0].tool, 60)}`" if successors else ""
        yield _Loss("checks-loosened", tool, f"no longer runs `{tool}`{instead}")
