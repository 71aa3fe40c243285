"""From a command as the instructions write it to one that runs as it stands in a fresh tree, if there is one."""

import re
from collections.abc import Sequence

from jobs.discovery.documented import DocumentedCommand
from jobs.discovery.selection import CommandSelection
from jobs.ecosystems import pre_commit
from jobs.ecosystems.base import Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.launchers import call_of
from jobs.ecosystems.registry import ecosystem_named, manifest_names, script_call
from jobs.ecosystems.tool import SkipReason, ToolCall
from jobs.formats.shell import Call
from jobs.projects.tools import is_only_an_example, is_special_suite, path_arguments, tool_of
from jobs.projects.tracer import SHELLS, CommandTrace

_PLACEHOLDER = re.compile(r"[<>\[\]{}$…`]|(?<!/)\.\.\.|path/to|::|\b(?:your|my)[_-]|\b(?:TEST|FILE|NAME|K)\w*=\S+$")


def add_documented(
    selection: CommandSelection,
    files: ProjectFiles,
    projects: Sequence[Project],
    documented: DocumentedCommand,
    folder: str,
) -> None:
    """`folder` is the one that the instructions are for. Some write their commands for the root all the same."""
    text = documented.command
    if documented.advice != "run" or _PLACEHOLDER.search(text):
        return
    for start in dict.fromkeys((files.nearest(folder, *manifest_names()) or folder, folder, ".")):
        cwd = _after_cd(files, start, documented.cd_targets)
        if cwd is None or not _works_in(
            files, projects, call_of(text), trace := selection.tracer.trace(text, cwd), cwd
        ):
            continue
        command = ProjectCommand(text, cwd, documented.source, subject=folder if cwd == "." else None)
        if not is_special_suite(re.sub(r"--ignore[= ]\S+", "", text)):
            selection.add(command._replace(command=_for_a_fresh_tree(files, text, cwd)))
        elif "test" in trace.kinds:
            selection.skip(command, "such suites mostly need services; list it under `verify` to run it")
        return


def _after_cd(files: ProjectFiles, start: str, targets: tuple[str, ...]) -> str | None:
    """A list of commands often leaves out the `cd ..` between two of them."""
    folder: str | None = start
    for target in targets:
        paths = (join(folder or start, target), join(start, target))
        folder = next((path for path in paths if path in files.folders), None)
    return folder


def _works_in(files: ProjectFiles, projects: Sequence[Project], call: Call, trace: CommandTrace, folder: str) -> bool:
    if trace.skip_reason == SkipReason.MISSING:
        return False
    if script := script_call(call):
        is_program = script.may_be_program and any(run.call.program == script.name for run in trace.runs)
        if not is_program or script.name in script.ecosystem.scripts(files, folder):
            passed_on = Call("", script.arguments)
            return not is_only_an_example(passed_on) and not path_arguments(passed_on)
    elif call.program == "make" or not any(run.call == call for run in trace.runs):
        return call.program == "make" or len(call.operands) <= (call.program in SHELLS)
    return all(_can_run_directly(files, projects, run) for run in trace.runs)


def _can_run_directly(files: ProjectFiles, projects: Sequence[Project], run: ToolCall) -> bool:
    """Whether a known tool has its project and gets real paths, and for tests, no single file or name."""
    if not run.known:
        return True
    paths = [join(run.folder, word.removesuffix("...")) for word in path_arguments(run.call) if "*" not in word]
    is_allowed = files.folders.__contains__ if run.kind == "test" else files.exists
    if not all(map(is_allowed, paths)) or is_only_an_example(run.call):
        return False
    if run.tool == "pre-commit":
        return pre_commit.CONFIG in files
    return ecosystem_named(run.known.ecosystem).can_run(files, run, projects)


def _for_a_fresh_tree(files: ProjectFiles, command: str, folder: str) -> str:
    call = call_of(command)
    if call.program == "pre-commit":
        return command if call.has("--all-files", "-a") else f"{command} --all-files"  # nothing is staged there
    if folder == "." or not (tool := tool_of(call)):
        return command
    ecosystem = ecosystem_named(tool.ecosystem)
    is_direct = command.startswith((call.program, *ecosystem.interpreters))
    return ecosystem.launcher(files, folder, tool.name) + command if is_direct else command
