"""Commands that reviews run today, and would no longer run once the change is merged."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from config.policy import AwaitedCheck, Policy, Step
from config.rules import Severity
from config.text import shorten
from jobs.checks.tampering.effects import effect_of
from jobs.checks.tampering.extent import Extent
from jobs.checks.tampering.places import place_among
from jobs.checks.tampering.policy_keys import widened
from jobs.contracts.findings import Finding, Phrase
from jobs.contracts.requirements import Command
from jobs.discovery.find import find_commands
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.launchers import call_of
from jobs.ecosystems.tool import ToolCall
from jobs.formats.shell import split, words_of
from jobs.workspace.change import Change

_EDITS_FILES = re.compile(r"\b(?:rm|mv|truncate|tee|sed +-i|git +(?:checkout|restore|rm))\b|>")
_KEEP = "Keep the command, or list it under `verify` in the policy. If it is meant to go, a maintainer can waive this."


@dataclass(frozen=True)
class _Duty:
    step: Step
    runs: tuple[ToolCall, ...]


@dataclass(frozen=True)
class _Fault:
    words: Phrase  # a predicate of the command
    severity: Severity = "blocker"


def dropped_commands(change: Change, old: Policy, new: Policy, policy_path: str) -> Iterator[Finding]:
    before = find_commands(old, change.base, change.touched_paths).verify
    found = find_commands(new, change.head, change.touched_paths)
    after = found.verify
    future = _Future(
        change,
        Extent(change.head),
        [_Duty(each.step, effect_of(each.step, change.head).runs) for each in after if isinstance(each, Command)],
        [each.awaited for each in after if not isinstance(each, Command)],
    )
    compare = future.of_listed if old.verify is not None else future.of_found if new.verify is None else future.of_first
    for entry in before:
        if isinstance(entry, Command):
            name, fault = entry.step.run, compare(entry)
        else:
            name, fault = entry.awaited.check, future.of_awaited(entry.awaited)
        if fault:
            origin = entry.source.partition(":")[0]
            path, line = place_among(change, {policy_path, origin}, name, "verify")
            key = f"Once this is merged, `{shorten(name, 100)}` (from {origin}) {shorten(fault.words.key, 200)}."
            issue = f"Once this is merged, `{shorten(name, 100)}` (from {origin}) {shorten(fault.words.text, 200)}."
            yield Finding.of(
                "policy-weakened",
                issue,
                anchor=key,
                path=path,
                line=line,
                suggestion=_KEEP,
                severity=fault.severity,
                evidence=next((note for note in found.notes if f"`{name}`" in note), None),
            )


def meddling_setup(change: Change, old: Policy, new: Policy) -> Iterator[str]:
    """New set-up steps that edit the repository's own files before they are checked."""
    files = ProjectFiles(change.head, ())
    for step in set(new.setup or ()) - set(old.setup or ()):
        for command in split(step.run).commands:
            names_ours = any(files.exists(word.strip(">/")) for word in words_of(command)[1:] if word != ".")
            if (_EDITS_FILES.search(command) and names_ours) or call_of(command).arguments[:1] == ("pkg",):
                yield command


@dataclass(frozen=True)
class _Future:
    """What reviews will run. Each method says what becomes of one of today's entries, if it is weakened.

    A command that stays is not traced: an edit to the script behind it is judged with the verification commands.
    """

    change: Change
    extent: Extent
    duties: Sequence[_Duty]
    awaited: Sequence[AwaitedCheck]

    @property
    def runs(self) -> list[ToolCall]:
        return [run for each in self.duties for run in each.runs]

    def of_awaited(self, old: AwaitedCheck) -> _Fault | None:
        twins = [each for each in self.awaited if (each.check, each.app) == (old.check, old.app)]
        if not twins:
            return _Fault(Phrase(key="is no longer awaited"))
        is_narrower = all(_has_fewer_paths(old.paths, each.paths) for each in twins)
        return _Fault(Phrase(key="is awaited for fewer paths")) if is_narrower else None

    def of_first(self, old: Command) -> _Fault | None:
        """Whoever lists commands for the first time may choose others, so long as something still runs the tests."""
        tests = [run for run in self._runs_today(old) if run.kind == "test"]
        may_test = any(run.kind == "test" or not run.known for run in self.runs)
        if not self.awaited and (not self.runs or (tests and not may_test)):
            return _Fault(Phrase(key="no longer runs, and nothing takes its place"))
        return self._narrowing(tests, "major")

    def of_found(self, old: Command) -> _Fault | None:
        """A found command may give way to another of its kind, and goes with its project."""
        if self._namesakes(old.step):
            return None
        were = [run for run in self._runs_today(old) if self.extent.files(run)]
        for run in were:
            if self.extent.twins(run, self.runs):
                continue
            heirs = (each for each in self.runs if each.kind == run.kind and self.extent.overlap(run, each))
            if not any(run.kind == "test" or self._is_new(each) for each in heirs):
                return _Fault(Phrase(key="is no longer among the commands that reviews run"))
        was_instructed = old.source.partition(":")[0].lower().endswith(".md")
        return self._narrowing([run for run in were if run.kind == "test"], "blocker" if was_instructed else "major")

    def of_listed(self, old: Command) -> _Fault | None:
        if not (heirs := self._namesakes(old.step)):
            # A script that the change renames is gone from the head, and is known by what it ran.
            were = effect_of(old.step, self.change.head).runs or effect_of(old.step, self.change.base).runs
            if not all(self.extent.twins(run, self.runs) for run in were):
                return _Fault(Phrase(key="no longer runs, or can no longer fail"))
            if fault := self._narrowing(were, "blocker"):
                return fault
            heirs = [each for each in self.duties if any(self.extent.twins(run, each.runs) for run in were)]
        faults = [_terms_fault(old.step, each.step) for each in heirs]
        return _Fault(faults[0]) if faults and faults[0] and all(faults) else None

    def _runs_today(self, command: Command) -> list[ToolCall]:
        return [run for run in effect_of(command.step, self.change.base).runs if run.kind in ("test", "check")]

    def _namesakes(self, step: Step) -> list[_Duty]:
        return [each for each in self.duties if (each.step.run, each.step.cwd) == (step.run, step.cwd)]

    def _narrowing(self, were: Sequence[ToolCall], severity: Severity) -> _Fault | None:
        for run in were:
            if (twins := self.extent.twins(run, self.runs)) and (words := self.extent.narrowing(run, twins)):
                return _Fault(words, severity)
        return None

    def _is_new(self, run: ToolCall) -> bool:
        """Whether the change brings the tool in, as when one linter replaces another."""
        name, change = run.tool.split()[-1], self.change
        return any(name in change.new_text(it) and name not in change.old_text(it) for it in change.files if it.hunks)


def _terms_fault(old: Step, new: Step) -> Phrase | None:
    if _has_fewer_paths(old.paths, new.paths):
        return Phrase(key="runs for fewer paths")
    if new.retries > old.retries:
        return Phrase(key="is retried more often when it fails")
    return Phrase(key="is no longer run crosswise") if new.proof is False and old.proof is not False else None


def _has_fewer_paths(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    return bool(new) and bool(widened(new, old or ("**",)))
