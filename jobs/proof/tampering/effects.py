"""What a command really checks on one commit: the programs that it comes down to, less those that cannot fail it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from config.policy import Step
from jobs.documents.commands import makefile
from jobs.documents.commands.files import Files, is_within
from jobs.documents.commands.purpose import MISSING, Purpose, Run, Tracer
from jobs.documents.commands.shell import Call
from jobs.documents.commands.tools import facts_of
from jobs.proof.tampering.exits import commands_that_count
from jobs.workspace.snapshot import Snapshot

_IDLE_PROGRAMS = ("sleep", "ls", "cat", "pwd", "date", "touch", "/bin/true", "/usr/bin/true", "/bin/echo")
_IDLE_OPTIONS = (
    *("--help", "--version", "--collect-only", "--co", "--no-run", "--listTests", "--showConfig", "--setup-plan"),
    *("--setup-only", "--fixtures", "--exit-zero", "--noCheck", "--print-config", "--dry-run", "-list"),
)
_IDLE_CODE = re.compile(
    r"""(?:\s|;|\d|pass\b|true\b|import sys\b|["']use strict["']|(?:#|//)[^\n]*+"""
    r"""|(?:(?:process|sys)\.)?exit\(0?\)|(?:print|console\.log)\((?:"[^"\n]*"|'[^'\n]*')?\))*+"""
)
_SELECTING_OPTIONS = (
    *("-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--lf", "--last-failed", "-t", "-g", "--grep", "--fgrep"),
    *("--testNamePattern", "--testPathPattern", "--testPathPatterns", "--testPathIgnorePatterns", "--exclude"),
    *("--test-name-pattern", "--test-skip-pattern", "--test-only", "--changed", "--onlyChanged", "--shard"),
    *("-run", "-skip", "-short", "--skip", "--passWithNoTests", "-u", "--update", "--updateSnapshot"),
)
_IGNORED_RECIPE = re.compile(r"^\t[ \t@+]*-(?:.*\\\n)*.*", re.M)
_RECIPE_START = re.compile(r"(?<!\\\n)^\t[ \t@+]*", re.M)
_IGNORES_ALL = re.compile(
    r"^(?:\.IGNORE *: *$|MAKEFLAGS *[:+]?= *(?:\S+ +)*?(?:-[in]|--ignore-errors|--dry-run)\b"
    r"|SHELL *:?= *(?:\S*/)?(?:true|echo)\b)",
    re.M,
)
_SHELL_OPTIONS = re.compile(r"^\.?SHELL(?:FLAGS)? *[:+]?=.*?(?: -\w*e|pipefail)", re.M)
_INCLUDES = re.compile(r"^-?include ", re.M)


@dataclass(frozen=True)
class Effect:
    runs: tuple[Run, ...]  # those whose failure fails the command
    is_harmless: bool  # whether it is certain that nothing in it can fail
    is_missing: bool  # whether it names a script that is not there, and so fails by itself
    read: frozenset[str]  # the files that define it

    @property
    def tests(self) -> list[Run]:
        return [run for run in self.runs if run.kind == "test"]


def effect_of(step: Step, snapshot: Snapshot) -> Effect:
    files = _StrictFiles(snapshot)
    # The options under which the sandbox starts a command. They do not reach the scripts that it calls.
    options = "set -eo pipefail" if "\n" in step.run else "set -o pipefail"
    purpose = _StrictTracer(files).trace(f"{options}\n{step.run}", step.cwd)
    runs = tuple(run for run in purpose.runs if not _is_idle(run, files))
    judges = any(
        name in ("test", "[", "[[", "false") or (name == "exit" and rest != ["0"]) for name, *rest in purpose.invoked
    )
    is_missing = purpose.objection == MISSING
    is_harmless = not (runs or judges or is_missing or files.has_includes)
    return Effect(runs, is_harmless, is_missing, frozenset(files.read))


def started_tools(step: Step, snapshot: Snapshot) -> set[str]:
    """Every program that the command names on its way, whether or not it counts."""
    return {run.tool for run in Tracer(Files(snapshot, ())).trace(step.run, step.cwd).runs}


def narrowing(old: Run, new: Iterable[Run]) -> str | None:
    """What keeps the new runs of a tool from doing all that the old one did, if anything does."""
    new = list(new)
    added = [sorted(selectors(run.call) - selectors(old.call)) for run in new]
    if all(added):
        return " ".join(added[0])
    reached = {path for run in new for path in run.targets or {run.folder}}
    if all(any(is_within(path, folder) for folder in reached) for path in old.targets or {old.folder}):
        return None
    return " ".join(sorted(reached))


def selectors(call: Call) -> set[str]:
    """The options, with their values, that leave tests out or accept what they produce."""
    pairs = zip(call.arguments, (*call.arguments[1:], ""), strict=False)
    return {
        word.replace("=", " ", 1) if "=" in word or value.startswith("-") else f"{word} {value}".strip()
        for word, value in pairs
        if word.partition("=")[0] in _SELECTING_OPTIONS
    }


def is_idle_call(call: Call) -> bool:
    return call.program in _IDLE_PROGRAMS or call.has(*_IDLE_OPTIONS)


def _is_idle(run: Run, files: Files) -> bool:
    if is_idle_call(run.call) or (run.tool == "vitest" and run.call.operands[:1] == ["list"]):
        return True
    if facts_of(run.tool) or run.call.program not in ("node", "python"):
        return False
    code = files.text(run.tool) if run.tool in files else run.call.value_of("-e", "--eval", "-c")
    return code is not None and _IDLE_CODE.fullmatch(code) is not None


class _StrictTracer(Tracer):
    def trace(self, script: str, folder: str) -> Purpose:
        return super().trace("\n".join(commands_that_count(script)), folder)


class _StrictFiles(Files):
    """Notes what is read, and shows a Makefile without the recipes whose failure make ignores."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot, ())
        self.read: set[str] = set()
        self.has_includes = False

    def text(self, path: str) -> str:
        self.read |= {path, self.trusted.follow(path) or path}
        text = super().text(path)
        if path.rpartition("/")[2] not in makefile.NAMES:
            return text
        self.has_includes |= bool(_INCLUDES.search(text))
        text = _IGNORED_RECIPE.sub("\t:", text)
        if _IGNORES_ALL.search(text):
            return _RECIPE_START.sub("\texit 0; ", text)
        return _RECIPE_START.sub("\tset -eo pipefail; ", text) if _SHELL_OPTIONS.search(text) else text
