"""Package scripts, and how npm, pnpm, yarn, bun and the monorepo runners are told to run them."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from jobs.ecosystems.base import Ecosystem, MissingScriptError, ScriptBody, ScriptCall
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.node.package import MANAGERS, scripts_of
from jobs.formats.shell import Call

ORCHESTRATORS = ("turbo", "lerna", "nx")
PARALLEL_RUNNERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")

_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_FILTER_OPTIONS = ("--filter", "-F", "--workspace", "--scope")
_EVERYWHERE_OPTIONS = ("-r", "--recursive", "--workspaces", "-ws", "--ws")
_VERBS = ("run", "run-script", "run-many", "workspaces", "foreach", "recursive")
_OWN_COMMANDS = ("install", "i", "ci", "add", "audit", "publish", "pack", "dlx", "link", "update", "version", "why")


def parse_script_call(node: Ecosystem, call: Call) -> ScriptCall | None:
    if call.program not in (*MANAGERS, *ORCHESTRATORS):
        return None
    filters = (*_FILTER_OPTIONS, "-w") if call.program == "npm" else _FILTER_OPTIONS
    folder, selected = call.value_of(*_FOLDER_OPTIONS), call.value_of(*filters)
    words = _operands(call, (*_FOLDER_OPTIONS, *filters))
    if words[:1] == ["workspace"] and len(words) > 2:
        selected, words = words[1], words[2:]
    verbs = [word for word in words if word in _VERBS]
    name = next((word for word in words if word not in _VERBS), None)
    if name is None or (not verbs and not _is_shorthand(call.program, name)):
        return None
    is_everywhere = call.has(*_EVERYWHERE_OPTIONS) or call.program in ORCHESTRATORS or "workspaces" in verbs
    rest = call.arguments[call.arguments.index(name) + 1 :]
    if "--" in rest:
        rest = rest[rest.index("--") + 1 :]
    elif call.program in ("npm", *ORCHESTRATORS) or selected:
        rest = tuple(words[words.index(name) + 1 :]) if call.program == "npm" else ()
    may_be_program = call.program in MANAGERS[1:] and (name in ORCHESTRATORS or not (selected or is_everywhere))
    name = "test" if name == "t" else name
    return ScriptCall(node, name, rest, folder or ".", selected or ("*" if is_everywhere else None), may_be_program)


def package_scripts(files: ProjectFiles, script: ScriptCall, call: Call, folder: str) -> list[ScriptBody]:
    """The script in each package that has it, between its `pre` and `post` scripts."""
    if script.folder != "." and join(folder, script.folder) not in files.folders:
        raise MissingScriptError
    name, found = script.name, []
    for package in script.packages(files, folder):
        if name in (scripts := scripts_of(files, package)):
            body = " ".join((scripts[name], *script.arguments))
            found.append(
                ScriptBody(name, package, (scripts.get(f"pre{name}", ""), body, scripts.get(f"post{name}", "")))
            )
    if not found and script.may_be_program:
        return [ScriptBody("", folder, [" ".join((name, *script.arguments))])]
    if not found and not call.has("--if-present"):
        raise MissingScriptError
    return found


def parallel_commands(files: ProjectFiles, call: Call, folder: str) -> Iterator[str]:
    """Each operand of one of the `PARALLEL_RUNNERS` is a pattern for scripts, or else a whole command."""
    for word in call.operands:
        pattern = re.sub(r"^(?:npm|pnpm|yarn|bun):", "", word)
        commands = [f"npm run {name}" for name in scripts_of(files, folder) if fnmatchcase(name, pattern)]
        yield from commands or ([word] if " " in word else [])


def _is_shorthand(program: str, name: str) -> bool:
    """Whether `program name` runs the script of that name. `bun test` is bun's own runner."""
    if program == "npm":
        return name in ("test", "t", "start")
    return name not in _OWN_COMMANDS and (program, name) not in (("bun", "test"), ("bun", "build"))


def _operands(call: Call, options_with_value: tuple[str, ...]) -> list[str]:
    pairs = zip(("", *call.arguments), call.arguments, strict=False)
    return [word for previous, word in pairs if not word.startswith("-") and previous not in options_with_value]
