"""Verification commands that the change leaves unable to fail, or running less than they did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from config.policy import Step
from config.text import shorten
from jobs.checks.tampering.effects import Effect, effect_of, started_runs
from jobs.checks.tampering.extent import Extent, is_same_tool
from jobs.checks.tampering.places import place_among
from jobs.contracts.findings import Finding, Phrase
from jobs.contracts.requirements import Command
from jobs.ecosystems.tool import ToolCall
from jobs.workspace.change import Change

_RESTORE = "Let the command run what it ran before and fail when that fails, and mend what it finds."


@dataclass(frozen=True)
class _Loss:
    rule: str
    tool: str
    words: Phrase  # what the command does now, as a predicate


def weakened_commands(change: Change, commands: Sequence[Command]) -> Iterator[Finding]:
    steps = list(dict.fromkeys(command.step for command in commands))
    before = {step: effect_of(step, change.base) for step in steps}
    added = {path.rpartition("/")[2] for path in change.touched_paths if path not in change.base}
    may_be_replaced = bool(added & {"GNUmakefile", "makefile", "package.json"})
    edited = [step for step in steps if may_be_replaced or before[step].read.intersection(change.touched_paths)]
    after = {step: effect_of(step, change.head) for step in steps} if edited else {}
    judge = _Judge(change, Extent(change.head), [run for effect in after.values() for run in effect.runs])
    for step in edited:
        for loss in dict.fromkeys(judge.losses(step, before[step], after[step])):
            path, line = place_among(change, before[step].read | after[step].read, loss.tool, step.run.split()[-1])
            key = f"`{shorten(step.run, 100)}` {shorten(loss.words.key, 300)}."
            issue = f"`{shorten(step.run, 100)}` {shorten(loss.words.text, 300)}."
            yield Finding.of(loss.rule, issue, anchor=key, path=path, line=line, suggestion=_RESTORE)


@dataclass(frozen=True)
class _Judge:
    change: Change
    extent: Extent
    remaining: Sequence[ToolCall]  # of every command, as a check may have moved from one script to another

    def losses(self, step: Step, old: Effect, new: Effect) -> Iterator[_Loss]:
        for run in old.runs if not new.is_missing else ():
            twins = self.extent.twins(run, self.remaining)
            if not twins and _is_essential(run, new) and (loss := self._lost(step, run, old, new)):
                yield loss
            elif twins and run.kind == "test" and (fault := self.extent.narrowing(run, twins)):
                key, wording = f"runs `{run.tool}`, which {fault.key}", f"runs `{run.tool}`, which {fault.text}"
                yield _Loss("test-skipped", run.tool, Phrase(key=key, wording=wording))

    def _lost(self, step: Step, run: ToolCall, old: Effect, new: Effect) -> _Loss | None:
        tool = run.tool
        heirs = [it for it in new.runs if not any(is_same_tool(each, it) for each in old.runs)]
        if any(each.kind == run.kind and each.known for each in heirs):
            return None
        if self.extent.twins(run, started_runs(step, self.change.head)):
            return _Loss("verification-weakened", tool, Phrase(key=f"no longer fails when `{tool}` finds a fault"))
        if new.is_plain and not new.runs:
            return _Loss("verification-weakened", tool, Phrase(key=f"ran `{tool}`, and now runs nothing that can fail"))
        if new.is_plain and run.kind == "test" and not self._may_still_test(run):
            return _Loss(
                "verification-weakened", tool, Phrase(key=f"ran tests with `{tool}`, and nothing runs them now")
            )
        instead = f", but `{heirs[0].tool}`" if heirs else ""
        return _Loss("checks-loosened", tool, Phrase(key=f"no longer runs `{tool}`{instead}")) if run.known else None

    def _may_still_test(self, old: ToolCall) -> bool:
        known = [run for run in self.remaining if run.known]
        runs_them = any(run.kind == "test" and self.extent.overlap(old, run) for run in known)
        return runs_them or len(known) < len(self.remaining) or not self.extent.files(old)


def _is_essential(run: ToolCall, new: Effect) -> bool:
    """A script's name lends its kind to helpers such as `cp`, whose failure may well be ignored."""
    is_helper = not run.known and any(each.kind == run.kind for each in new.runs)
    return run.kind in ("test", "check") and not is_helper
