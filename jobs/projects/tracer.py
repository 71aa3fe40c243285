"""What a command would do, followed through package scripts, make targets and shell scripts."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from jobs.ecosystems import tools
from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.ecosystems.scripts import ScriptCall, script_call, scripts_in
from jobs.ecosystems.tools import Kind
from jobs.formats import makefile
from jobs.formats.shell import Call, call_of, split

_MAX_DEPTH = 8
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|z)?sh\b")
_INTERPRETERS = ("bash", "sh", "python", "node")
_SCRIPT_RUNNERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")

MISSING = "it names a script or target that is not there"


@dataclass(frozen=True)
class ToolCall:
    """A program that a command comes down to."""

    folder: str
    tool: str
    kind: Kind | None
    call: Call
    targets: frozenset[str] = frozenset()  # the repository's paths among its arguments

    def covers(self, other: "ToolCall") -> bool:
        """Whether, with this one run, the other would show nothing new."""
        if (self.folder, self.tool) != (other.folder, other.tool):
            return False
        if not tools.facts_of(self.tool) or self.tool in ("ruff", "biome", "tsc"):
            return self.call.operands == other.call.operands
        mine, theirs = self.targets or {self.folder}, other.targets or {other.folder}
        is_wider = all(any(is_within(path, folder) for folder in mine) for path in theirs)
        return is_wider and self._breadth() >= other._breadth()

    def _breadth(self) -> int:
        narrowed = self.call.has("--lib", "--doc", "--bins", "-p", "--package", "--project") and self.tool != "pytest"
        return self.call.has("--workspace", "--all") - narrowed


@dataclass(frozen=True)
class CommandTrace:
    runs: tuple[ToolCall, ...] = ()
    objection: str | None = None
    invoked: frozenset[tuple[str, ...]] = frozenset()  # every call on the way, in the spelling of `identity`
    launchers: frozenset[tuple[str, str]] = frozenset()  # (folder, program) of npm, uv and their like

    @classmethod
    def join(cls, parts: Iterable["CommandTrace"]) -> "CommandTrace":
        parts = tuple(parts)
        return cls(
            tuple(dict.fromkeys(run for part in parts for run in part.runs)),
            next((part.objection for part in parts if part.objection), None),
            frozenset(each for part in parts for each in part.invoked),
            frozenset(each for part in parts for each in part.launchers),
        )

    @property
    def kinds(self) -> set[Kind]:
        return {run.kind for run in self.runs if run.kind}

    @property
    def is_verification(self) -> bool:
        """Whether it is known to verify, and to do nothing else."""
        return bool(self.runs) and not self.objection and all(run.kind for run in self.runs)

    def named(self, name: str) -> "CommandTrace":
        """A script's name speaks for the programs in it that are not known."""
        kind = tools.kind_by_name(name)
        runs = tuple(
            replace(run, kind=kind) if kind and (not run.kind or kind == "build") else run for run in self.runs
        )
        only_checks = bool(self.runs) and all(run.kind == "check" for run in self.runs)
        objection = None if only_checks else tools.objection_by_name(name)
        return replace(self, runs=runs, objection=self.objection or objection)


def identity(call: Call) -> tuple[str, ...]:
    """The same for `npm test` and `npm run test`."""
    script = script_call(call)
    return (call.program, script.name, *script.arguments) if script else (call.program, *call.arguments)


class CommandTracer:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._traced: dict[tuple[str, str], CommandTrace] = {}
        self._depth = 0

    def trace(self, script: str, folder: str) -> CommandTrace:
        if (script, folder) not in self._traced and self._depth < _MAX_DEPTH:
            self._traced[script, folder] = CommandTrace()  # what a script that calls itself finds
            self._depth += 1
            self._traced[script, folder] = CommandTrace.join(self._each_command(script, folder))
            self._depth -= 1
        return self._traced.get((script, folder), CommandTrace(objection="its scripts nest too deep to follow"))

    def _each_command(self, script: str, folder: str) -> Iterator[CommandTrace]:
        for command in split(script).commands:
            call = call_of(command)
            if call.program == "cd" and call.operands and join(folder, call.operands[0]) in self._files.folders:
                folder = join(folder, call.operands[0])
            launchers = frozenset((folder, name) for name in (*call.launchers, call.program))
            yield CommandTrace((), tools.objection_to(call), frozenset({identity(call)}), launchers)
            if not tools.is_inert(call):
                yield self._call(call, folder)

    def _call(self, call: Call, folder: str) -> CommandTrace:
        if script := script_call(call):
            return self._package_script(script, call, folder)
        if call.program in _SCRIPT_RUNNERS:
            return self._several_scripts(call, folder)
        if call.program == "make":
            return self._make(call, folder)
        tool = tools.tool_of(call)
        facts = tools.facts_of(tool)
        if not facts and (own := self._own_script(call, folder)):
            return own
        paths = (join(folder, word.removesuffix("...")) for word in call.operands)
        run = ToolCall(folder, tool, facts[1] if facts else None, call, frozenset(filter(self._files.exists, paths)))
        return CommandTrace((run,))

    def _package_script(self, script: ScriptCall, call: Call, folder: str) -> CommandTrace:
        if script.folder != "." and join(folder, script.folder) not in self._files.folders:
            return CommandTrace(objection=MISSING)
        packages = [each for each in script.packages(self._files, folder) if script.name in self._scripts(each)]
        if not packages and script.may_be_program:
            return self.trace(" ".join((script.name, *script.arguments)), folder)
        parts = [self._script(script.name, package, script.arguments) for package in packages]
        return CommandTrace.join(parts) if parts or call.has("--if-present") else CommandTrace(objection=MISSING)

    def _script(self, name: str, package: str, arguments: Iterable[str] = ()) -> CommandTrace:
        scripts = self._scripts(package)
        bodies = (scripts.get(f"pre{name}", ""), " ".join((scripts[name], *arguments)), scripts.get(f"post{name}", ""))
        return CommandTrace.join(self.trace(body, package) for body in bodies).named(name)

    def _several_scripts(self, call: Call, folder: str) -> CommandTrace:
        parts = []
        for word in call.operands:
            pattern = re.sub(r"^(?:npm|pnpm|yarn|bun):", "", word)
            names = [name for name in self._scripts(folder) if fnmatchcase(name, pattern)]
            parts += [self.trace(f"npm run {name}", folder) for name in names]
            parts += [self.trace(word, folder)] if not names and " " in word else []
        return CommandTrace.join(parts)

    def _scripts(self, package: str) -> dict[str, str]:
        return scripts_in(self._files.data(package, "package.json"))

    def _make(self, call: Call, folder: str) -> CommandTrace:
        moved = call.value_of("-C", "--directory")
        folder = join(folder, moved or ".")
        path = self._files.first(folder, *makefile.NAMES)
        targets = makefile.read_targets(self._files.text(path)) if path else {}
        names = [word for word in call.operands if word != moved and "=" not in word and not word.isdigit()]
        parts = []
        for name in names or list(targets)[:1]:
            if name not in targets:
                return CommandTrace(objection=MISSING)
            lines = [
                *(f"make {each}" for each in targets[name].prerequisites if each in targets),
                *targets[name].recipe,
            ]
            parts.append(CommandTrace.join(self.trace(line, folder) for line in lines).named(name))
        return CommandTrace.join(parts)

    def _own_script(self, call: Call, folder: str) -> CommandTrace | None:
        """A file of the repository: a shell script is read, and any other is known by its name alone."""
        is_interpreted = call.program in _INTERPRETERS and bool(call.operands)
        path = join(folder, call.operands[0] if is_interpreted else call.program)
        if path not in self._files or not (is_interpreted or "/" in call.program):
            return None
        text, (name, suffix) = self._files.text(path), posixpath.splitext(posixpath.basename(path))
        if suffix == ".sh" or _SHELL_SCRIPT.match(text):
            return self.trace(text, folder).named(name)
        is_django = name == "manage" and call.operands[1:] == ["test"]
        is_one_test = bool(re.match(r"test[_-]", name))
        kind: Kind | None = "test" if is_django else None
        return CommandTrace((ToolCall(folder, path, kind, call),)).named("" if is_one_test else name)
