"""What `hatch run`, `hatch test` and `hatch fmt` run."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, islice

from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.python.tasks.common import MAX_TASKS, pip_install, split_arguments, substitute
from jobs.ecosystems.task import RunnerTask, TaskCall, UnreadableTaskError
from jobs.formats.data import Data, strings, table
from jobs.formats.shell import Call

_TEST, _LINT = "hatch-test", "hatch-static-analysis"
_BUILT_IN: Mapping[str, Data] = {
    _TEST: {
        "dependencies": ["coverage", "pytest", "pytest-mock", "pytest-rerunfailures", "pytest-xdist"],
        "scripts": {"run": "pytest {args}"},
    },
    _LINT: {
        "dependencies": ["ruff"],
        "scripts": {"lint-check": "ruff check {args:.}", "format-check": "ruff format --check {args:.}"},
    },
}
_TEST_SWITCHES = re.compile(r"-[acpr]+|--(?:all|cover|cover-quiet|parallel|randomize)")
_TEST_OPTIONS = ("-py", "--python", "-i", "--include", "-x", "--exclude", "--retries", "--retry-delay")


def read_tasks(files: ProjectFiles, called: TaskCall) -> list[RunnerTask]:
    call = called.call
    root = files.nearest(called.folder, "hatch.toml", "pyproject.toml") or called.folder
    own, project = table(files.data(root, "hatch.toml"), "envs"), files.data(root, "pyproject.toml")
    envs = {**table(project, "tool", "hatch", "envs"), **own}
    subcommand, *words = list(dropwhile(lambda word: word not in ("run", "test", "fmt"), call.arguments)) or [""]
    before = Call("", call.arguments[: len(call.arguments) - len(words)])
    if before.value_of("-e", "--env") == subcommand and "run" in words:  # an environment that is called `test`
        subcommand, words = "run", words[words.index("run") + 1 :]
    name = before.value_of("-e", "--env") or called.env.get("HATCH_ENV", "default")
    if "env" in before.operands:
        own_call, passed = split_arguments(call)
        name, words = own_call.value_of("-e", "--env") or name, list(passed)
    if subcommand == "test":
        name = _TEST
        env = _env(envs, name)
        arguments = list(_test_arguments(words)) or strings(env.get("default-args", ["tests"]))
        lines = [shlex.join(("run", *strings(env.get("extra-args")), *arguments))]
    elif subcommand == "fmt":
        name = _LINT
        lines = list(_lint_scripts(files, root, _env(envs, name), words))
    elif words := list(dropwhile(lambda word: word.startswith(("+", "-")), words)):
        prefix, _, script = words[0].rpartition(":")
        name = prefix or name
        lines = [shlex.join((script, *words[1:]))]
    else:
        return []
    env = _env(envs, name)
    expanded = (command for line in lines for command in _expand(line, table(env, "scripts"), called.env))
    variables = {key: _fill(str(value), "", called.env) for key, value in table(env, "env-vars").items()}
    listed = strings(env.get("dependencies")) + strings(env.get("extra-dependencies"))
    task = RunnerTask(
        shlex.join(("hatch", *call.arguments)),
        files.place(join(root, "hatch.toml" if own else "pyproject.toml"), f"envs.{name}"),
        subcommand if subcommand == "test" else lines[0].split()[0],
        root,
        tuple(islice(expanded, MAX_TASKS)),
        tuple(variables.items()),
        pip_install(listed, strings(env.get("features")), strings(env.get("dependency-groups"))),
    )
    return [task]


def _env(envs: Data, name: str) -> Data:
    """With what it inherits. `test.py3.12` is a cell of the matrix of `test`."""
    name = name if name in envs else name.partition(".")[0]
    if name not in (*envs, *_BUILT_IN, "default"):
        raise UnreadableTaskError(f"hatch has no environment `{name}`")
    own = table(envs, name)
    template = name if own.get("detached") or name in _BUILT_IN else str(own.get("template", "default"))
    inherited = _BUILT_IN.get(name, {}) if template == name else _env(envs, template)
    return {**inherited, **own, "scripts": {**table(inherited, "scripts"), **table(own, "scripts")}}


def _test_arguments(words: Sequence[str]) -> Iterator[str]:
    for before, word in zip(("", *words), words, strict=False):
        is_hatchs = _TEST_SWITCHES.fullmatch(word) or word.partition("=")[0] in _TEST_OPTIONS
        if not is_hatchs and before not in _TEST_OPTIONS and word != "--":
            yield word


def _lint_scripts(files: ProjectFiles, root: str, env: Data, words: Sequence[str]) -> Iterator[str]:
    """Where the project sets no line length, hatch's is longer than ruff's."""
    settings = "".join(files.text(join(root, name)) for name in ("pyproject.toml", "ruff.toml", ".ruff.toml"))
    is_set = "config-path" in env or "line-length" in settings or env["scripts"] != _BUILT_IN[_LINT]["scripts"]
    for script, unless in (("lint-check", {"-f", "--formatter"}), ("format-check", {"-l", "--linter"})):
        if unless.isdisjoint(words):
            yield script if is_set else f"{script} --line-length 120 ."


def _expand(line: str, scripts: Data, variables: Mapping[str, str], inside: tuple[str, ...] = ()) -> Iterator[str]:
    """A line that starts with the name of a script stands for that script. One with a leading `-` cannot fail."""
    name, _, arguments = line.partition(" ")
    if name not in scripts or name in inside:
        yield line
        return
    for inner in strings(scripts[name]) or [str(scripts[name])]:
        filled = (
            _fill(inner, arguments, variables) if "{args" in inner else f"{_fill(inner, '', variables)} {arguments}"
        )
        if not inner.startswith("- "):
            yield from _expand(filled.strip(), scripts, variables, (*inside, name))


def _fill(text: str, arguments: str, variables: Mapping[str, str]) -> str:
    def value_of(field: str) -> str | None:
        kind, _, rest = field.partition(":")
        if kind in ("env", "matrix"):
            name, _, default = rest.partition(":")
            return variables.get(name, default)
        return {"args": arguments or rest, "root": ".", "/": "/", ";": ":", "verbosity": ""}.get(kind)

    return substitute(text, value_of)
