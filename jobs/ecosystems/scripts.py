"""How npm, pnpm, yarn, bun and the monorepo runners are told to run a package script."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from jobs.ecosystems.files import ProjectFiles, join, table
from jobs.formats.shell import Call
from jobs.projects.projects import members_of

MANAGERS = ("npm", "pnpm", "yarn", "bun")
ORCHESTRATORS = ("turbo", "lerna", "nx")

_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_FILTER_OPTIONS = ("--filter", "-F", "--workspace", "--scope")
_EVERYWHERE_OPTIONS = ("-r", "--recursive", "--workspaces", "-ws", "--ws")
_VERBS = ("run", "run-script", "run-many", "workspaces", "foreach", "recursive")
_OWN_COMMANDS = ("install", "i", "ci", "add", "audit", "publish", "pack", "dlx", "link", "update", "version", "why")


@dataclass(frozen=True)
class ScriptCall:
    name: str
    arguments: tuple[str, ...]
    folder: str = "."
    filter: str | None = None  # a workspace's packages, by name or folder; `*` for all
    may_be_program: bool = False  # `yarn jest` runs the program where no script has that name

    def packages(self, files: ProjectFiles, folder: str) -> list[str]:
        """The folders in which the script would be looked for."""
        folder = join(folder, self.folder)
        if self.filter is None:
            return [files.nearest(folder, "package.json") or folder]
        pattern = self.filter.removeprefix("./").strip(".^{}")
        members = members_of(files, folder)
        if pattern.startswith("!"):
            return members
        names = {member: str(files.data(member, "package.json").get("name")) for member in members}
        spellings = {member: (member, name, name.rpartition("/")[2]) for member, name in names.items()}
        return [member for member in members if any(fnmatchcase(each, pattern) for each in spellings[member])]


def scripts_in(package: Mapping[str, object]) -> dict[str, str]:
    return {name: body for name, body in table(package, "scripts").items() if isinstance(body, str)}


def script_call(call: Call) -> ScriptCall | None:
    if call.program not in (*MANAGERS, *ORCHESTRATORS):
        return None
    filters = (*_FILTER_OPTIONS, "-w") if call.program == "npm" else _FILTER_OPTIONS
    folder, chosen = call.value_of(*_FOLDER_OPTIONS), call.value_of(*filters)
    words = _operands(call, (*_FOLDER_OPTIONS, *filters))
    if words[:1] == ["workspace"] and len(words) > 2:
        chosen, words = words[1], words[2:]
    verbs = [word for word in words if word in _VERBS]
    name = next((word for word in words if word not in _VERBS), None)
    if name is None or (not verbs and not _is_shorthand(call.program, name)):
        return None
    is_everywhere = call.has(*_EVERYWHERE_OPTIONS) or call.program in ORCHESTRATORS or "workspaces" in verbs
    rest = call.arguments[call.arguments.index(name) + 1 :]
    if "--" in rest:
        rest = rest[rest.index("--") + 1 :]
    elif call.program in ("npm", *ORCHESTRATORS) or chosen:
        rest = tuple(words[words.index(name) + 1 :]) if call.program == "npm" else ()
    may_be_program = call.program in MANAGERS[1:] and (name in ORCHESTRATORS or not (chosen or is_everywhere))
    name = "test" if name == "t" else name
    return ScriptCall(name, rest, folder or ".", chosen or ("*" if is_everywhere else None), may_be_program)


def _is_shorthand(program: str, name: str) -> bool:
    """Whether `program name` runs the script of that name. `bun test` is bun's own runner."""
    if program == "npm":
        return name in ("test", "t", "start")
    return name not in _OWN_COMMANDS and (program, name) not in (("bun", "test"), ("bun", "build"))


def _operands(call: Call, options_with_value: tuple[str, ...]) -> list[str]:
    before = ("", *call.arguments)
    pairs = zip(before, call.arguments, strict=False)
    return [word for previous, word in pairs if not word.startswith("-") and previous not in options_with_value]
