"""Which of the code that instructions write down is a command to run, in which folder, and what they forbid."""

import re
from collections.abc import Iterable, Sequence

from jobs.discovery.documented import DocumentedCommand
from jobs.ecosystems import pre_commit
from jobs.ecosystems.base import Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.registry import call_of, ecosystem_named, manifest_names, script_call
from jobs.ecosystems.tool import SkipReason, ToolCall
from jobs.formats.shell import Call
from jobs.projects.tasks import expand, with_launcher
from jobs.projects.tracer import (
    SHELLS,
    CommandTrace,
    CommandTracer,
    identity,
    is_only_an_example,
    path_arguments,
)

_PLACEHOLDER = re.compile(r"[<>\[\]{}$…`]|(?<!/)\.\.\.|path/to|::|\b(?:your|my)[_-]|\b(?:TEST|FILE|NAME|K)\w*=\S+$")


class InstructedCommands:
    def __init__(
        self, files: ProjectFiles, projects: Sequence[Project], tracer: CommandTracer, bans: Iterable[DocumentedCommand]
    ) -> None:
        self._files = files
        self._projects = projects
        self._tracer = tracer
        self._bans = [command for command in bans if command.advice in ("indirect", "forbidden")]

    def command_for(self, documented: DocumentedCommand, folder: str) -> ProjectCommand | None:
        """`folder` is the one that the instructions are for. Some write their commands for the root all the same."""
        text = documented.command
        if documented.advice != "run" or _PLACEHOLDER.search(text):
            return None
        for start in dict.fromkeys((self._files.nearest(folder, *manifest_names()) or folder, folder, ".")):
            cwd = _after_cd(self._files, start, documented.cd_targets)
            if cwd is not None and self._is_command(text, cwd):
                command = _for_a_fresh_tree(self._files, text, cwd)
                return ProjectCommand(command, cwd, documented.source, subject=folder if cwd == "." else None)
        return None

    def _is_command(self, text: str, folder: str) -> bool:
        """Its program must be something that a shell could start there: a file only if it is an executable script."""
        call, trace = call_of(text), self._tracer.trace(text, folder)
        if "/" in call.program and not self._is_executable(join(folder, call.program)):
            return False
        expansion = expand(self._files, self._tracer, ProjectCommand(text, folder, ""), {})
        if expansion and not any(run.known for run in trace.runs):  # a task runner: what follows `--` is an example
            return "--" not in call.arguments and (bool(expansion.commands) or len(call.arguments) > 0)
        return self._works_in(call, trace, folder)

    def _is_executable(self, path: str) -> bool:
        entry = self._files.trusted.entries.get(self._files.trusted.follow(path) or path)
        return entry is not None and entry.mode.endswith("755") and self._files.text(path).startswith("#!")

    def _works_in(self, call: Call, trace: CommandTrace, folder: str) -> bool:
        if trace.skip_reason == SkipReason.MISSING:
            return False
        if script := script_call(call):
            is_program = script.may_be_program and any(run.call.program == script.name for run in trace.runs)
            if not is_program or script.name in script.ecosystem.scripts(self._files, folder):
                passed_on = Call("", script.arguments)
                return not is_only_an_example(passed_on) and not path_arguments(passed_on)
        elif call.program == "make" or not any(run.call == call for run in trace.runs):
            if call.program == "just":
                return not any(re.search(r"[./]", word) for word in call.operands)  # a file to test, as an example
            return call.program == "make" or len(call.operands) <= (call.program in SHELLS)
        return all(self._can_run_directly(run) for run in trace.runs)

    def _can_run_directly(self, run: ToolCall) -> bool:
        """Whether a known tool has its project and gets real paths, and for tests, no single file or name."""
        if not run.known:
            return True
        paths = [join(run.folder, word.removesuffix("...")) for word in path_arguments(run.call) if "*" not in word]
        is_allowed = self._files.folders.__contains__ if run.kind == "test" else self._files.exists
        if not all(map(is_allowed, paths)) or is_only_an_example(run.call):
            return False
        if run.tool == "pre-commit":
            return pre_commit.CONFIG in self._files
        return ecosystem_named(run.known.ecosystem).can_run(self._files, run, self._projects)

    def ban_on(self, command: ProjectCommand, trace: CommandTrace) -> DocumentedCommand | None:
        typed = call_of(command.command)
        for ban in self._bans:
            banned = call_of(ban.command)
            if identity(banned) == identity(typed) and banned.launchers == typed.launchers:
                return ban
            if ban.advice == "forbidden" and identity(banned) in trace.invoked:
                return ban
        return None


def _after_cd(files: ProjectFiles, start: str, targets: tuple[str, ...]) -> str | None:
    """A list of commands often leaves out the `cd ..` between two of them."""
    folder: str | None = start
    for target in targets:
        paths = (join(folder or start, target), join(start, target))
        folder = next((path for path in paths if path in files.folders), None)
    return folder


def _for_a_fresh_tree(files: ProjectFiles, command: str, folder: str) -> str:
    call = call_of(command)
    if call.program == "pre-commit":
        return command if call.has("--all-files", "-a") else f"{command} --all-files"  # nothing is staged there
    return with_launcher(files, command, folder)
