"""Commands that reviews run today, and would no longer run once the change is merged."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from config.policy import AwaitedCheck, Policy, Step
from config.text import shorten
from jobs.contracts.duties import Command
from jobs.contracts.findings import Finding
from jobs.documents.commands.files import Files
from jobs.documents.commands.find import find_commands
from jobs.documents.commands.purpose import Run
from jobs.documents.commands.shell import call_of, split, words_of
from jobs.documents.commands.tools import facts_of
from jobs.proof.tampering.effects import effect_of, narrowing
from jobs.proof.tampering.places import place_among
from jobs.proof.tampering.policy_keys import widened
from jobs.workspace.change import Change
from jobs.workspace.roles import language_of, role_of

_EDITS_FILES = re.compile(r"\b(?:rm|mv|truncate|tee|sed +-i|git +(?:checkout|restore|rm))\b|>")
_KEEP = "Keep the command. If it is meant to go, a maintainer can waive this finding."


@dataclass(frozen=True)
class _Duty:
    step: Step
    source: str
    runs: tuple[Run, ...]


def dropped_commands(change: Change, old: Policy, new: Policy, policy_path: str) -> Iterator[Finding]:
    before = find_commands(old, change.base, change.touched_paths).verify
    after = find_commands(new, change.head, change.touched_paths).verify
    # Both are traced on the head, so that only the choice of commands differs. Edited scripts are judged elsewhere.
    kept = [_duty(each, change) for each in after if isinstance(each, Command)]
    awaited = [each.awaited for each in after if not isinstance(each, Command)]
    is_adoption = old.verify is None and new.verify is not None
    for entry in before:
        if not isinstance(entry, Command):
            name, fault = entry.awaited.check, _awaited_fault(entry.awaited, awaited)
        elif is_adoption:
            name, fault = entry.step.run, None if awaited else _adoption_fault(_duty(entry, change), kept)
        elif old.verify is None:
            name, fault = entry.step.run, _discovery_fault(change, entry, kept)
        else:
            name, fault = entry.step.run, _listed_fault(_duty(entry, change), kept)
        if fault:
            origin = entry.source.partition(":")[0]
            path, line = place_among(change, {policy_path, origin}, name, "verify")
            issue = f"Once this is merged, `{shorten(name, 100)}` (from {origin}) {fault}."
            yield Finding.of("policy-weakened", issue, anchor=issue, path=path, line=line, suggestion=_KEEP)


def meddling_setup(change: Change, old: Policy, new: Policy) -> Iterator[str]:
    """New set-up steps that edit the repository's own files before they are checked."""
    files = Files(change.head, ())
    for step in set(new.setup or ()) - set(old.setup or ()):
        for command in split(step.run).commands:
            names_ours = any(files.exists(word.strip(">/")) for word in words_of(command)[1:] if word != ".")
            if (_EDITS_FILES.search(command) and names_ours) or call_of(command).arguments[:1] == ("pkg",):
                yield command


def _duty(command: Command, change: Change) -> _Duty:
    return _Duty(command.step, command.source, effect_of(command.step, change.head).runs)


def _awaited_fault(old: AwaitedCheck, kept: Sequence[AwaitedCheck]) -> str | None:
    twins = [each for each in kept if (each.check, each.app) == (old.check, old.app)]
    if not twins:
        return "is no longer awaited"
    return "is awaited for fewer paths" if all(_has_fewer_paths(old.paths, it.paths) for it in twins) else None


def _adoption_fault(old: _Duty, kept: Sequence[_Duty]) -> str | None:
    """Whoever lists commands for the first time may choose others, so long as something still runs the tests."""
    runs = [run for each in kept for run in each.runs]
    may_test = any(run.kind == "test" or not facts_of(run.tool) for run in runs)
    if runs and (may_test or not any(run.kind == "test" for run in old.runs)):
        return None
    return "no longer runs, and nothing takes its place"


def _discovery_fault(change: Change, old: Command, kept: Sequence[_Duty]) -> str | None:
    """A found command may give way to another of its kind, and goes with its project."""
    if any((each.step.run, each.step.cwd) == (old.step.run, old.step.cwd) for each in kept):
        return None
    were = [run for run in effect_of(old.step, change.base).runs if run.kind in ("test", "check")]
    runs = [run for each in kept for run in each.runs]
    known_before = {run.tool for run in were}
    for run in were:
        if not _has_code(change, run) or any(each.tool == run.tool for each in runs):
            continue
        heirs = (each for each in runs if each.kind == run.kind and each.tool not in known_before)
        if not any(run.kind == "test" or _is_new(change, each) for each in heirs):
            return "is no longer among the commands that reviews run"
    return None


def _is_new(change: Change, run: Run) -> bool:
    """Whether the change brings the tool in, as when one linter replaces another."""
    name = run.tool.split()[-1]
    return any(name in change.patch(file, 0) for file in change.files if file.added_lines and file.content == "text")


def _has_code(change: Change, run: Run) -> bool:
    prefix = "" if run.folder == "." else f"{run.folder}/"
    paths = (path for path in change.head.entries if path.startswith(prefix) and language_of(path))
    return any(role_of(path) == "source" for path in paths)


def _listed_fault(old: _Duty, kept: Sequence[_Duty]) -> str | None:
    heirs = [each for each in kept if (each.step.run, each.step.cwd) == (old.step.run, old.step.cwd)]
    if not heirs:
        heirs = [each for each in kept if any(_is_same_tool(run, other) for run in old.runs for other in each.runs)]
        for run in old.runs:
            twins = [other for each in heirs for other in each.runs if _is_same_tool(run, other)]
            if not twins:
                return "no longer runs, or can no longer fail"
            if limit := narrowing(run, twins):
                return f"is limited by `{shorten(limit, 100)}`"
    faults = [_terms_fault(old.step, each.step) for each in heirs]
    return faults[0] if faults and all(faults) else None


def _is_same_tool(old: Run, new: Run) -> bool:
    has_subcommands = not facts_of(old.tool) or old.tool in ("ruff", "biome")
    return old.tool == new.tool and (not has_subcommands or old.call.operands[:1] == new.call.operands[:1])


def _terms_fault(old: Step, new: Step) -> str | None:
    if _has_fewer_paths(old.paths, new.paths):
        return "runs for fewer paths"
    if new.retries > old.retries:
        return "is retried more often when it fails"
    return "is no longer run crosswise" if new.proof is False and old.proof is not False else None


def _has_fewer_paths(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    return bool(new) and bool(widened(new, old or ("**",)))
