"""What a command is for and whether a review may run it, followed through package scripts, make and shell scripts."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.registry import call_of, ecosystems, script_call, usual_form
from jobs.ecosystems.tool import Kind, MissingScriptError, ScriptBody, SkipReason, Tool, ToolCall
from jobs.formats import justfile, makefile
from jobs.formats.shell import Call, split
from jobs.runners.registry import RUNNERS
from jobs.workspace.snapshot import Snapshot

# What belongs to no ecosystem, or is a custom of many tools.
_SKIPPED_COMMANDS = {
    SkipReason.REWRITES: ("git commit", "sed -i"),
    SkipReason.PUBLISHES: (
        *("git push", "gh", "vercel", "netlify", "wrangler deploy", "firebase deploy"),
        *("kubectl", "terraform", "aws", "gcloud", "ssh", "scp"),
    ),
    SkipReason.DOWNLOADS: ("curl", "wget", "apt-get", "brew", "sudo"),
    SkipReason.NEEDS_SERVICES: ("docker", "docker-compose", "podman"),
    SkipReason.NOT_INSTALLED: ("shellcheck", "actionlint", "hadolint", "task", "mise"),
}
_INERT_PROGRAMS = (
    *("", "echo", "printf", "exit", "true", "false", ":", "set", "cd", "export", "source", "."),
    *("fi", "done", "}", "[", "[[", "test", "mkdir", "chmod", "rm", "rimraf"),
)
_CHECK_ONLY_OPTIONS = ("--check", "--check-only", "--diff", "-c")
_REWRITE_OPTIONS = ("--fix", "--write", "--in-place", "--update", "--update-snapshots", "--bless", "--accept")
_WAIT_OPTIONS = ("--watch", "--open")
_SELECT_OPTIONS = ("-k", "-t", "-g", "--grep")
_IDLE_OPTIONS = ("--help", "-h", "--version", "--list", "--init")
_NOT_TARGET_OPTIONS = ("--ignore", "--exclude", "--deselect", "--cov", "--cov-config", "--config", "--ignore-path")
_SWITCH = re.compile(r"-[vqxs]+|--(?:verbose|quiet|run|coverage|check|strict|all[\w-]*|no-.*)")
_SUBCOMMANDS = ("test", "run", "discover", "check", "format", "lint", "ci", "build")

_KINDS_BY_NAME: dict[Kind, str] = {
    "test": r"(?:run ?|unit ?)?(?:tests?{})\b|(?:unit|spec)$",
    "check": r"(?:lint|check|type ?check|types|verify|validate|ci{})\b|(?:format|fmt) check$",
    "build": r"(?:build|compile{})$",
}
_SKIPPED_NAMES = {
    SkipReason.REWRITES: re.compile(r"(?<!no )\bfix\b|^(?:format|fmt)$"),
    SkipReason.NEVER_ENDS: re.compile(r"(?<!no )\bwatch\b|^(?:dev|start|serve)\b"),
    SkipReason.PUBLISHES: re.compile(r"^(?:deploy|publish|release)\b"),
}
_SPECIAL_SUITE = re.compile(r"(?<!not )(?<!no )\b(?:e2e|integration|browser|live|smoke|docker|bench\w*|perf|manual)\b")

SHELLS = ("bash", "sh")

_MAX_DEPTH = 8
_SHELL_SUITE = re.compile(r"(?:^|/)(?:(?:t|tests?|specs?)/(?:run|all|main)|(?:run[_-]?)?tests?(?![a-z]))[^/]*$")
_ASSERTS = re.compile(r"^[^#\n]*?(?:(?<!\S)(?:\[\[?|test|diff|cmp|grep) |\bassert|\bexit [1-9$])", re.M)
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|z)?sh\b")


@cache
def known_tools() -> dict[str, Tool]:
    runners = (runner.tool for runner in RUNNERS.values() if runner.tool)
    others = (tool._replace(ecosystem=ecosystem.name) for ecosystem in ecosystems() for tool in ecosystem.tools)
    return {tool.name: tool for tool in (*runners, *others)}


@lru_cache(maxsize=1024)
def tool_of(call: Call) -> Tool | None:
    call = usual_form(call)
    return next((tool for tool in known_tools().values() if _is_any(call, (tool.name, *tool.aliases))), None)


def is_inert(call: Call) -> bool:
    """Whether it neither checks nor harms anything."""
    return call.program in _INERT_PROGRAMS


def skip_reason(call: Call) -> SkipReason | None:
    """Why no review may run this, wherever it stands."""
    if is_inert(call):
        return None
    usual = usual_form(call)
    for listed in (*(ecosystem.skipped_commands for ecosystem in ecosystems()), _SKIPPED_COMMANDS):
        if reason := next((reason for reason, commands in listed.items() if _is_any(usual, commands)), None):
            return reason
    if _rewrites(call):
        return SkipReason.REWRITES
    waiting = _options(call, _WAIT_OPTIONS, lambda tool: tool.wait_options)
    if call.has(*waiting) and call.value_of(*waiting) != "false":
        return SkipReason.NEVER_ENDS
    return SkipReason.DOWNLOADS if _downloads(call) else None


def is_only_an_example(call: Call) -> bool:
    """Whether its options pick out single tests, or make it check nothing."""
    tool = tool_of(call)
    if call.has(*_options(call, _IDLE_OPTIONS, lambda tool: tool.idle_options)):
        return True
    if tool and tool.subcommands:
        # What follows `run` is the name of a single hook.
        subcommand, *rest = call.operands or [""]
        return subcommand not in tool.subcommands or (subcommand == "run" and bool(rest))
    if tool and tool.kind != "test":
        return False
    selects = call.has(*_options(call, _SELECT_OPTIONS, lambda tool: tool.select_options))
    keyword, marker = call.value_of("-k") or "", call.value_of("-m")
    return (selects and not keyword.startswith("not ")) or bool(marker and not marker.startswith("not "))


def path_arguments(call: Call) -> list[str]:
    """The arguments that are neither a subcommand nor, as far as can be told, an option's value."""
    if (own := tool_of(call)) and not own.takes_paths:
        return []
    switches = _options(call, (), lambda tool: tool.switches)
    names = (name for name, tool in known_tools().items() if tool.takes_paths)
    subcommands = {*_SUBCOMMANDS, *(word for name in names for word in name.split()[1:])}
    paths = []
    for before, word in pairwise(("", *call.arguments)):
        takes_no_value = before in ("--", *switches) or "=" in before or _SWITCH.fullmatch(before)
        is_value = before.startswith("-") and not takes_no_value
        if not (is_value or word.startswith("-") or word in subcommands):
            paths.append(word)
    return paths


def kind_by_name(name: str) -> Kind | None:
    """What a script or a make target of this name is for."""
    for kind, pattern in _KINDS_BY_NAME.items():
        own = "".join(f"|{word}" for ecosystem in ecosystems() for word in ecosystem.script_names.get(kind, ()))
        if re.match(pattern.format(own), _spaced(name)):
            return kind
    return None


def is_special_suite(text: str) -> bool:
    return bool(_SPECIAL_SUITE.search(_spaced(text)))


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower()).strip()


def _is_any(call: Call, commands: Iterable[str]) -> bool:
    return any(_is_command(call, *command.split()) for command in commands if command.startswith(call.program))


def _is_command(call: Call, program: str, *words: str) -> bool:
    """The words are either the call's first operands, or an option."""
    is_option = bool(words) and words[0].startswith("-")
    return call.program == program and (call.has(*words) if is_option else tuple(call.operands[: len(words)]) == words)


def _options(call: Call, general: Iterable[str], options_of: Callable[[Tool], Iterable[str]]) -> set[str]:
    """The general options, those of the call's own tool, and every tool's long ones, which a wrapper may pass on."""
    own = tool_of(call)
    tools = known_tools().values()
    options = {option for tool in tools for option in options_of(tool) if tool is own or len(option) > 2}
    return options.union(general).difference(own.unrelated_options if own else ())


def _without_settings(call: Call) -> Call:
    """Without the paths that it is told to leave out, to measure or to read its settings from."""
    pairs = pairwise(("", *call.arguments))
    return Call(call.program, tuple(word for before, word in pairs if before not in _NOT_TARGET_OPTIONS))


def _rewrites(call: Call) -> bool:
    if (own := tool_of(call)) and own.dry_run_options:
        return not call.has(*own.dry_run_options)
    if any(_is_any(call, ecosystem.formatters) for ecosystem in ecosystems()):
        return not call.has(*_CHECK_ONLY_OPTIONS)
    return call.has(*rewrite_options(call))


def rewrite_options(call: Call) -> set[str]:
    return _options(call, _REWRITE_OPTIONS, lambda tool: tool.rewrite_options)


def _downloads(call: Call) -> bool:
    """As it does with `tool@version`, `run tool@version` or `+toolchain`."""
    arguments = " ".join(call.arguments)
    names_version = re.match(r"[\w.-]+@", call.program) or re.match(r"run \S+@|\+(?:nightly|beta|stable|\d)", arguments)
    fetching = tuple(option for ecosystem in ecosystems() for option in ecosystem.download_options)
    return bool(names_version) or any(option.startswith(fetching) for option in call.launcher_options)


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
        kind = kind_by_name(name)
        runs = tuple(
            run._replace(kind=kind) if kind and (not run.kind or kind == "build") else run for run in self.runs
        )
        only_checks = bool(self.runs) and all(run.kind == "check" for run in self.runs)
        by_name = next((reason for reason, pattern in _SKIPPED_NAMES.items() if pattern.search(_spaced(name))), None)
        return self._replace(runs=runs, skip_reason=self.skip_reason or (None if only_checks else by_name))


def identity(call: Call) -> tuple[str, ...]:
    """The same for each way to spell a package manager's command to run one script."""
    script = script_call(call)
    return (call.program, script.name, *script.arguments) if script else (call.program, *call.arguments)


def make_targets(files: ProjectFiles, folder: str) -> tuple[str | None, dict[str, makefile.Target]]:
    """The folder's Makefile, and its targets."""
    path = files.first(folder, *makefile.NAMES)
    return path, makefile.read_targets(files.text(path)) if path else {}


def generated_targets(call: Call, folder: str) -> tuple[ToolCall, ...]:
    """What a call of make does with a Makefile that an earlier command writes, as its targets' names tell."""
    names = call.operands or ["build"]
    kinds: list[Kind] = ["test" if name == "check" else kind_by_name(name) or "build" for name in names]
    return tuple(ToolCall(folder, "make", kind, call) for kind in dict.fromkeys(kinds))


def is_shell_script(files: ProjectFiles, path: str) -> bool:
    return path in files and (path.endswith(".sh") or _SHELL_SCRIPT.match(files.text(path)) is not None)


def just_recipes(files: ProjectFiles, folder: str) -> tuple[str | None, dict[str, justfile.Recipe]]:
    path = files.first(folder, *justfile.NAMES)
    return path, justfile.read_recipes(files.text(path)) if path else {}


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
        here = folder  # differs in a folder that a command has made, such as `build`
        for call in map(call_of, split(script).commands):
            if call.program == "cd" and call.operands and re.fullmatch(r"[\w.@ -][\w./@ -]*", call.operands[0]):
                here = join(here, call.operands[0])
                folder = here if here in self._files.folders else folder
            elif call.program == "cd":
                here = folder
            yield CommandTrace((), skip_reason(call), ((folder, call),))
            if call.program == "make" and here != folder:
                yield CommandTrace(generated_targets(call, folder))
            elif not is_inert(call):
                yield self._call(call, folder)

    def _call(self, call: Call, folder: str) -> CommandTrace:
        try:
            bodies = self._scripts_run_by(call, folder)
        except MissingScriptError:
            return CommandTrace(skip_reason=SkipReason.MISSING)
        if bodies is not None:
            return CommandTrace.join(map(self._body, bodies))
        tool = tool_of(call)
        if not tool and (own := self._own_script(call, folder)):
            return own
        operands = _without_settings(call).operands if not tool or tool.takes_paths else []
        paths = (join(folder, word.removesuffix("...")) for word in operands)
        targets = frozenset(filter(self._files.exists, paths))
        name, kind = (tool.name, tool.kind) if tool else (call.program, None)
        if tool and kind == "test" and call.has(*tool.check_options):
            kind = "check"
        return CommandTrace((ToolCall(folder, name, kind, call, targets, tool),))

    def _body(self, body: ScriptBody) -> CommandTrace:
        return CommandTrace.join(self.trace(line, body.folder) for line in body.lines).named(body.name)

    def steps_of(self, command: str) -> list[str]:
        """The parts of a command at the root, or of the package script that it runs, if only `&&` joins them."""
        lines = [command]
        if len(split(command).commands) == 1 and script_call(call := call_of(command)):
            with suppress(MissingScriptError):
                bodies = self._scripts_run_by(call, ".") or ()
                lines = (
                    [line for body in bodies for line in body.lines]
                    if {body.folder for body in bodies} == {"."}
                    else []
                )
        scripts = list(map(split, lines))
        steps = [step for script in scripts for step in script.commands]
        are_independent = all(self.trace(step, ".").runs for step in steps)  # unlike `cd` or `export`
        return steps if are_independent and all(script.operators <= {"&&"} for script in scripts) else []

    def _scripts_run_by(self, call: Call, folder: str) -> list[ScriptBody] | None:
        if call.program == "make":
            return list(self.make_bodies(call, folder))
        if call.program == "just":
            return list(self.just_bodies(call, folder))
        found = (ecosystem.scripts_run_by(self._files, call, folder) for ecosystem in ecosystems())
        return next((bodies for bodies in found if bodies is not None), None)

    def make_bodies(self, call: Call, folder: str) -> Iterator[ScriptBody]:
        """The targets that a call of make names. Raises MissingScriptError."""
        directory = call.value_of("-C", "--directory")
        folder = join(folder, directory or ".")
        _, targets = make_targets(self._files, folder)
        names = [word for word in call.operands if word != directory and "=" not in word and not word.isdigit()]
        for name in names or list(targets)[:1]:
            if name not in targets:
                raise MissingScriptError
            first = (f"make {other}" for other in targets[name].prerequisites if other in targets)
            yield ScriptBody(name, folder, [*first, *self.recipe(targets[name])])

    def just_bodies(self, call: Call, folder: str) -> Iterator[ScriptBody]:
        """The recipes that a call of just names. Raises MissingScriptError."""
        folder = self._files.nearest(folder, *justfile.NAMES) or folder
        _, recipes = just_recipes(self._files, folder)
        if call.has("--list", "-l", "--summary", "--fmt", "--version", "--dry-run", "-n"):
            return
        words = list(dropwhile(lambda word: word.startswith("-") or "=" in word, call.arguments))
        words = words or list(recipes)[:1] or [""]
        while words:
            name, *words = words
            if name not in recipes:
                raise MissingScriptError
            arguments = recipes[name].takes(words)
            words = words[len(arguments) :]
            yield ScriptBody(name, folder, recipes[name].commands(arguments))

    def _own_script(self, call: Call, folder: str) -> CommandTrace | None:
        """A file of the repository: a shell script is read, and any other is known by its name alone."""
        interpreters = (*SHELLS, *(name for ecosystem in ecosystems() for name in ecosystem.interpreters))
        is_interpreted = call.program in interpreters and bool(call.operands)
        path = join(folder, call.operands[0] if is_interpreted else call.program)
        if path not in self._files or not (is_interpreted or "/" in call.program):
            return None
        name = posixpath.splitext(posixpath.basename(path))[0]
        if is_shell_script(self._files, path):
            return self._shell_script(ToolCall(folder, path, None, call), name)
        test_scripts = [script.split() for ecosystem in ecosystems() for script in ecosystem.test_scripts]
        kind: Kind | None = "test" if list(map(posixpath.basename, call.operands)) in test_scripts else None
        is_single_test = re.match(r"test[_-]", name)
        return CommandTrace((ToolCall(folder, path, kind, call),)).named("" if is_single_test else name)

    def _shell_script(self, script: ToolCall, name: str) -> CommandTrace:
        """One that asserts in the shell itself, and hands over to no known tool, is a program in its own right."""
        body = self.trace(self._files.text(script.tool), script.folder)
        is_suite = _SHELL_SUITE.search(script.tool) is not None
        asserts = _ASSERTS.search(self._files.text(script.tool))
        if asserts and not body.kinds and (is_suite or not body.runs):
            body = body._replace(runs=(*body.runs, script._replace(kind="test" if is_suite else None)))
        return body.named(name)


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
