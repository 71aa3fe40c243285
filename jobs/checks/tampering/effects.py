"""What a command really checks on one commit: the programs that it comes down to, less those that cannot fail it."""

import re
from dataclasses import dataclass

from config.policy import Step
from jobs.checks.tampering.exits import commands_that_count
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.tool import SkipReason, ToolCall
from jobs.formats import makefile
from jobs.formats.shell import Call
from jobs.projects.tracer import CommandTrace, CommandTracer
from jobs.workspace.snapshot import Snapshot

_JUDGES = ("test", "[", "[[", "false")
_IDLE_PROGRAMS = ("sleep", "ls", "cat", "pwd", "date", "touch", "/bin/true", "/usr/bin/true", "/bin/echo")
_IDLE_OPTIONS = (
    *("--help", "--version", "--collect-only", "--co", "--no-run", "--listTests", "--showConfig", "--setup-plan"),
    *("--setup-only", "--fixtures", "--exit-zero", "--noCheck", "--print-config", "--dry-run", "-list"),
)
_IDLE_CODE = re.compile(
    r"""(?:\s|;|\d|pass\b|true\b|import sys\b|["']use strict["']|(?:#|//)[^\n]*+"""
    r"""|(?:(?:process|sys)\.)?exit\(0?\)|(?:print|console\.log)\((?:"[^"\n]*"|'[^'\n]*')?\))*+"""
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
    runs: tuple[ToolCall, ...]  # those whose failure fails the command
    is_plain: bool  # whether it is certain that nothing but these runs can fail it
    is_missing: bool  # whether it names a script that is not there, and so fails by itself
    read: frozenset[str]  # the files that define it


def effect_of(step: Step, snapshot: Snapshot) -> Effect:
    files = _StrictFiles(snapshot)
    # The options under which the sandbox starts a command. They do not reach the scripts that it calls.
    options = "set -eo pipefail" if "\n" in step.run else "set -o pipefail"
    purpose = _StrictTracer(files).trace(f"{options}\n{step.run}", step.cwd)
    runs = tuple(run for run in purpose.runs if not _is_idle(run, files))
    judges = any(name in _JUDGES or (name == "exit" and rest != ["0"]) for name, *rest in purpose.invoked)
    is_missing = purpose.skip_reason == SkipReason.MISSING
    is_plain = not (judges or files.has_includes or purpose.skip_reason == SkipReason.TOO_DEEP)
    return Effect(runs, is_plain, is_missing, frozenset(files.read))


def started_runs(step: Step, snapshot: Snapshot) -> tuple[ToolCall, ...]:
    """Every program that the command names on its way, whether or not it counts."""
    return CommandTracer(ProjectFiles(snapshot, ())).trace(step.run, step.cwd).runs


def is_idle_call(call: Call) -> bool:
    return call.program in _IDLE_PROGRAMS or call.has(*_IDLE_OPTIONS)


def _is_idle(run: ToolCall, files: ProjectFiles) -> bool:
    if is_idle_call(run.call) or (run.tool == "vitest" and run.call.operands[:1] == ["list"]):
        return True
    if run.known or run.call.program not in ("node", "python"):
        return False
    code = files.text(run.tool) if run.tool in files else run.call.value_of("-e", "--eval", "-c")
    return code is not None and _IDLE_CODE.fullmatch(code) is not None


class _StrictTracer(CommandTracer):
    def trace(self, script: str, folder: str) -> CommandTrace:
        return super().trace("\n".join(commands_that_count(script)), folder)


class _StrictFiles(ProjectFiles):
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
