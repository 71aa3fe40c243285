"""From a command as an instructions file writes it to one that runs as it stands in a fresh tree, if there is one."""

import re
from dataclasses import replace

from jobs.discovery.choice import Candidate, Choice
from jobs.discovery.written import Written
from jobs.ecosystems import node, python, tools
from jobs.ecosystems.files import ProjectFiles, is_within, join, table
from jobs.ecosystems.scripts import script_call
from jobs.formats.shell import Call, call_of
from jobs.projects.projects import MANIFESTS, find_projects, project_at, python_tests
from jobs.projects.tracer import MISSING, CommandTrace, ToolCall

_PLACEHOLDER = re.compile(r"[<>\[\]{}$…`]|(?<!/)\.\.\.|path/to|::|\b(?:your|my)[_-]|\b(?:TEST|FILE|NAME|K)\w*=\S+$")
_SUBCOMMANDS = ("test", "run", "discover", "check", "format", "lint", "ci", "clippy", "fmt", "vet", "build")
_NEED_TARGETS = ("mypy", "pylint", "black", "isort", "prettier", "stylelint")
_SWITCHES = re.compile(
    r"-[vqxs]+|-race|-cover|-short|--(?:verbose|quiet|run|coverage|check|strict|noEmit|lib|workspace|all[\w-]*|no-.*)"
)
_PROJECT_FILES = tuple(name for names in MANIFESTS.values() for name in names)


def offer_written(choice: Choice, files: ProjectFiles, written: Written, folder: str) -> None:
    """`folder` is the one that the instructions speak for. Some write their commands for the root all the same."""
    if written.stance != "offered" or _PLACEHOLDER.search(written.command):
        return
    for start in dict.fromkeys((files.nearest(folder, *_PROJECT_FILES) or folder, folder, ".")):
        cwd = _after_moves(files, start, written.moves)
        if cwd is None:
            continue
        purpose = choice.tracer.trace(written.command, cwd)
        if purpose.objection == MISSING or not _works_there(files, written.command, purpose, cwd):
            continue
        candidate = Candidate(written.command, cwd, written.source, subject=folder if cwd == "." else None)
        if tools.is_special_suite(re.sub(r"--ignore[= ]\S+", "", written.command)):
            if "test" in purpose.kinds:
                choice.pass_over(candidate, "such suites mostly need services; list it under `verify` to run it")
        else:
            choice.offer(replace(candidate, command=_for_a_fresh_tree(files, written.command, cwd)))
        return


def _after_moves(files: ProjectFiles, start: str, moves: tuple[str, ...]) -> str | None:
    """A list of commands often leaves out the `cd ..` between two of them."""
    folder: str | None = start
    for move in moves:
        folder = next(
            (each for each in (join(folder or start, move), join(start, move)) if each in files.folders), None
        )
    return folder


def _works_there(files: ProjectFiles, command: str, purpose: CommandTrace, folder: str) -> bool:
    call = call_of(command)
    if script := script_call(call):
        passed = Call(purpose.runs[0].tool if purpose.runs else "", script.arguments)
        is_program = any(run.call.program == script.name for run in purpose.runs) and script.may_be_program
        if not is_program or script.name in node.scripts_of(files, folder):
            return not tools.is_only_an_example(replace(passed, program="")) and not _loose_words(passed)
    elif call.program == "make" or not any(run.call == call for run in purpose.runs):
        return call.program == "make" or len(call.operands) <= (call.program in ("bash", "sh"))
    return all(_is_whole(files, run) and _has_its_project(files, run) for run in purpose.runs)


def _is_whole(files: ProjectFiles, run: ToolCall) -> bool:
    """Whether a tool that is called directly gets real paths, and for tests, no single file or name."""
    if not tools.facts_of(run.tool):
        return True
    paths = [join(run.folder, word.removesuffix("...")) for word in _loose_words(run.call) if "*" not in word]
    allowed = files.folders.__contains__ if run.kind == "test" else files.exists
    configured = table(files.data(run.folder, "pyproject.toml"), "tool", run.tool).keys() & {"files", "packages"}
    lacks_target = run.tool in _NEED_TARGETS and not run.call.operands and not configured
    return all(map(allowed, paths)) and not lacks_target and not tools.is_only_an_example(run.call)


def _loose_words(call: Call) -> list[str]:
    """The arguments that are neither a subcommand nor, as far as can be told, an option's value."""
    pairs = zip(("", *call.arguments), call.arguments, strict=False)
    free = (
        word
        for before, word in pairs
        if before == "--" or not before.startswith("-") or "=" in before or _SWITCHES.fullmatch(before)
    )
    return [word for word in free if not word.startswith("-") and word not in _SUBCOMMANDS]


def _has_its_project(files: ProjectFiles, run: ToolCall) -> bool:
    facts = tools.facts_of(run.tool)
    if not facts:
        return True
    if run.tool == "pre-commit":
        return ".pre-commit-config.yaml" in files
    if facts[0] == "python":
        return _has_python_to_check(files, run)
    if facts[0] == "node":
        return " " in run.tool or node.provides(files, run.folder, run.tool)
    return files.nearest(run.folder, *MANIFESTS[facts[0]]) is not None


def _has_python_to_check(files: ProjectFiles, run: ToolCall) -> bool:
    """Above several projects, a bare `uv run pytest` is meant for each of them, and fails where it stands."""
    folders = [each.folder for each in find_projects(files) if each.ecosystem == "python"]
    if folders and not any(is_within(path, folder) for path in run.targets or {run.folder} for folder in folders):
        return False
    if run.kind == "test":
        return bool(python_tests(files, run.folder))
    return any(path.endswith(".py") for path in files.with_added)


def _for_a_fresh_tree(files: ProjectFiles, command: str, folder: str) -> str:
    call = call_of(command)
    if call.program == "pre-commit":
        return command if call.has("--all-files", "-a") else f"{command} --all-files"  # nothing is staged there
    facts = tools.facts_of(tools.tool_of(call))
    if not facts or folder == "." or not command.startswith((call.program, "python")):
        return command
    # Only the root's environments are on the PATH.
    if facts[0] == "python":
        return python.launcher(files, project_at(files, folder, "python")) + command
    return f"npx {command}" if facts[0] == "node" and " " not in tools.tool_of(call) else command
