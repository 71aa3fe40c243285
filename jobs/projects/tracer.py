"""What a command would do, followed through package scripts, make targets and shell scripts."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jobs.ecosystems.base import MissingScriptError, ScriptBody
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.registry import call_of, ecosystems, script_call
from jobs.ecosystems.tool import Kind, SkipReason, ToolCall
from jobs.formats import makefile
from jobs.formats.shell import Call, split
from jobs.projects import tools
from jobs.workspace.snapshot import Snapshot

SHELLS = ("bash", "sh")

_MAX_DEPTH = 8
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|z)?sh\b")


class CommandTrace(NamedTuple):
    runs: tuple[ToolCall, ...] = ()
    skip_reason: SkipReason | None = None
    calls: tuple[tuple[str, Call], ...] = ()  # every call on the way to those runs, each after its folder

    @classmethod
    def join(cls, parts: Iterable["CommandTrace"]) -> "CommandTrace":
        parts = tuple(parts)
        return cls(
            tuple(dict.fromkeys(run for part in parts for run in part.runs)),
            next((part.skip_reason for part in parts if part.skip_reason), None),
            tuple(dict.fromkeys(call for part in parts for call in part.calls)),
        )

    @property
    def invoked(self) -> set[tuple[str, ...]]:
        """The `identity` of every call."""
        return {identity(call) for _, call in self.calls}

    @property
    def programs(self) -> set[tuple[str, str]]:
        """Every program and launcher, each after its folder."""
        return {(folder, name) for folder, call in self.calls for name in (*call.launchers, call.program)}

    @property
    def kinds(self) -> set[Kind]:
        return {run.kind for run in self.runs if run.kind}

    @property
    def is_verification(self) -> bool:
        """Whether it is known to verify, and to do nothing else."""
        return bool(self.runs) and not self.skip_reason and all(run.kind for run in self.runs)

    def named(self, name: str) -> "CommandTrace":
        """As the body of a script with this name, which says what the unknown programs in it are for."""
        kind = tools.kind_by_name(name)
        runs = tuple(
            run._replace(kind=kind) if kind and (not run.kind or kind == "build") else run for run in self.runs
        )
        only_checks = bool(self.runs) and all(run.kind == "check" for run in self.runs)
        skip_reason = None if only_checks else tools.skip_reason_by_name(name)
        return self._replace(runs=runs, skip_reason=self.skip_reason or skip_reason)


def identity(call: Call) -> tuple[str, ...]:
    """The same for each way to spell a package manager's command to run one script."""
    script = script_call(call)
    return (call.program, script.name, *script.arguments) if script else (call.program, *call.arguments)


def make_targets(files: ProjectFiles, folder: str) -> tuple[str | None, dict[str, makefile.Target]]:
    """The folder's Makefile, and its targets."""
    path = files.first(folder, *makefile.NAMES)
    return path, makefile.read_targets(files.text(path)) if path else {}


class CommandTracer:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._traced: dict[tuple[str, str], CommandTrace] = {}
        self._depth = 0

    def trace(self, script: str, folder: str) -> CommandTrace:
        if (script, folder) not in self._traced and self._depth < _MAX_DEPTH:
            self._traced[script, folder] = CommandTrace()  # what a script that calls itself finds
            self._depth += 1
            self._traced[script, folder] = CommandTrace.join(self._commands(script, folder))
            self._depth -= 1
        return self._traced.get((script, folder), CommandTrace(skip_reason=SkipReason.TOO_DEEP))

    def recipe(self, target: makefile.Target) -> list[str]:
        """The lines of a make target that are followed."""
        return target.recipe

    def _commands(self, script: str, folder: str) -> Iterator[CommandTrace]:
        for call in map(call_of, split(script).commands):
            if call.program == "cd" and call.operands and join(folder, call.operands[0]) in self._files.folders:
                folder = join(folder, call.operands[0])
            yield CommandTrace((), tools.skip_reason(call), ((folder, call),))
            if not tools.is_inert(call):
                yield self._call(call, folder)

    def _call(self, call: Call, folder: str) -> CommandTrace:
        try:
            bodies = self._scripts_run_by(call, folder)
        except MissingScriptError:
            return CommandTrace(skip_reason=SkipReason.MISSING)
        if bodies is not None:
            return CommandTrace.join(map(self._body, bodies))
        tool = tools.tool_of(call)
        if not tool and (own := self._own_script(call, folder)):
            return own
        paths = (join(folder, word.removesuffix("...")) for word in call.operands)
        targets = frozenset(filter(self._files.exists, paths))
        name, kind = (tool.name, tool.kind) if tool else (call.program, None)
        return CommandTrace((ToolCall(folder, name, kind, call, targets, tool),))

    def _body(self, body: ScriptBody) -> CommandTrace:
        return CommandTrace.join(self.trace(line, body.folder) for line in body.lines).named(body.name)

    def _scripts_run_by(self, call: Call, folder: str) -> list[ScriptBody] | None:
        if call.program == "make":
            return list(self._recipes(call, folder))
        found = (ecosystem.scripts_run_by(self._files, call, folder) for ecosystem in ecosystems())
        return next((bodies for bodies in found if bodies is not None), None)

    def _recipes(self, call: Call, folder: str) -> Iterator[ScriptBody]:
        directory = call.value_of("-C", "--directory")
        folder = join(folder, directory or ".")
        _, targets = make_targets(self._files, folder)
        names = [word for word in call.operands if word != directory and "=" not in word and not word.isdigit()]
        for name in names or list(targets)[:1]:
            if name not in targets:
                raise MissingScriptError
            first = (f"make {other}" for other in targets[name].prerequisites if other in targets)
            yield ScriptBody(name, folder, [*first, *self.recipe(targets[name])])

    def _own_script(self, call: Call, folder: str) -> CommandTrace | None:
        """A file of the repository: a shell script is read, and any other is known by its name alone."""
        interpreters = (*SHELLS, *(name for ecosystem in ecosystems() for name in ecosystem.interpreters))
        is_interpreted = call.program in interpreters and bool(call.operands)
        path = join(folder, call.operands[0] if is_interpreted else call.program)
        if path not in self._files or not (is_interpreted or "/" in call.program):
            return None
        text, (name, suffix) = self._files.text(path), posixpath.splitext(posixpath.basename(path))
        if suffix == ".sh" or _SHELL_SCRIPT.match(text):
            return self._body(ScriptBody(name, folder, [text]))
        test_scripts = [script.split() for ecosystem in ecosystems() for script in ecosystem.test_scripts]
        kind: Kind | None = "test" if list(map(posixpath.basename, call.operands)) in test_scripts else None
        is_single_test = re.match(r"test[_-]", name)
        return CommandTrace((ToolCall(folder, path, kind, call),)).named("" if is_single_test else name)


class CommandKinds:
    """What commands are for, as far as the trusted commit's scripts tell."""

    def __init__(self, trusted: Snapshot) -> None:
        self._tracer = CommandTracer(ProjectFiles(trusted, ()))

    def of(self, command: str, cwd: str = ".") -> frozenset[str]:
        """Any of `test`, `lint`, `types` and `build`."""
        type_checkers = {name for ecosystem in ecosystems() for name in ecosystem.type_checkers}
        runs = self._tracer.trace(command, cwd).runs
        kinds = {"types" if run.tool in type_checkers else "lint" if run.kind == "check" else run.kind for run in runs}
        return frozenset(kind for kind in kinds if kind)

    def only_verifies(self, command: str) -> bool:
        return self._tracer.trace(command, ".").is_verification
