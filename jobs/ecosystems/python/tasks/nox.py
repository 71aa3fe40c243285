"""The sessions that a call of nox runs, as far as the noxfile spells them out. It is parsed, never imported."""

import ast
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from jobs.ecosystems.files import ProjectFiles, join, parent
from jobs.ecosystems.python.requirements import python_nodes
from jobs.ecosystems.python.tasks.common import MAX_CHARACTERS, pip_install, read_or_explain, split_arguments
from jobs.ecosystems.task import RunnerTask, TaskCall, UnreadableTaskError
from jobs.formats.data import DataError, strings, table
from jobs.formats.shell import Call

_MAX_STATEMENTS = 2_000
_SESSION_OPTIONS = ("-s", "-e", "--session", "--sessions")


def read_tasks(files: ProjectFiles, called: TaskCall) -> list[RunnerTask]:
    call, posargs = split_arguments(called.call)
    if call.has("-l", "--list", "--list-sessions", "--version", "--install-only"):
        return []
    path = join(called.folder, call.value_of("-f", "--noxfile") or "noxfile.py")
    try:
        module = python_nodes(files.text(path))[0]
    except DataError:
        raise UnreadableTaskError(f"{path} could not be parsed") from None
    body = list(ast.iter_child_nodes(module))
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    top = _Interpreter(functions, {"session.posargs": list(posargs)}, parent(path))
    top.run([node for node in body if isinstance(node, ast.Assign | ast.AnnAssign)])
    sessions = {str(options["name"]): (function, options) for function, options in _sessions(top)}
    if not sessions:
        raise UnreadableTaskError(f"no sessions were found in {path}")
    tasks = []
    for name in _selected(call, called, {name: options for name, (_, options) in sessions.items()}, top):
        found = name if name in sessions else name.partition("(")[0].rpartition("-")[0] or name.partition("(")[0]
        if found in sessions:
            function = sessions[found][0]
            task = RunnerTask(f"nox -s {found}", f"{path}:{function.lineno}", found)
            tasks.append(read_or_explain(task, partial(_read_session, top, function)))
        else:
            tasks.append(RunnerTask(f"nox -s {name}", path, problem=f"{path} has no such session"))
    return list(dict.fromkeys(tasks))


def _sessions(top: "_Interpreter") -> Iterator[tuple[ast.FunctionDef, dict[str, object]]]:
    for function in top.functions.values():
        for decorator in function.decorator_list:
            if ast.unparse(getattr(decorator, "func", decorator)).rpartition(".")[2] == "session":
                options: dict[str, object] = {"name": function.name}
                for keyword in getattr(decorator, "keywords", ()):
                    with suppress(UnreadableTaskError):
                        options[keyword.arg] = top.value(keyword.value)
                yield function, options


def _selected(call: Call, called: TaskCall, sessions: dict[str, dict[str, object]], top: "_Interpreter") -> list[str]:
    if tags := set(_listed_after(call, "-t", "--tags")):
        return [name for name, options in sessions.items() if tags.intersection(strings(options.get("tags")))]
    named = _listed_after(call, *_SESSION_OPTIONS) or called.env.get("NOXSESSION", "").replace(",", " ").split()
    by_default = [name for name, options in sessions.items() if options.get("default", True)]
    return named or strings(top.names.get("nox.options.sessions")) or by_default


def _listed_after(call: Call, *options: str) -> list[str]:
    starts = (at + 1 for at, word in enumerate(call.arguments) if word in options)
    listed = [word for at in starts for word in takewhile(lambda word: word[:1] != "-", call.arguments[at:])]
    return listed or call.values_of(*options)


def _read_session(top: "_Interpreter", function: ast.FunctionDef, task: RunnerTask) -> RunnerTask:
    session = _Interpreter(top.functions, dict(top.names), top.folder)
    for decorator in function.decorator_list:
        match decorator:
            case ast.Call(ast.Attribute(attr="parametrize"), [ast.Constant(str(name)), values, *_]):
                with suppress(UnreadableTaskError):
                    session.names[name] = (session.items([ast.Starred(values)]) or [None])[-1]
    session.run(function.body)
    if not session.commands:
        raise UnreadableTaskError("it has no `session.run` of its own")
    commands, installs = tuple(session.commands), tuple(session.installs)
    return task._replace(folder=session.folder, commands=commands, env=tuple(session.env.items()), installs=installs)


def _computed(node: ast.AST) -> UnreadableTaskError:
    return UnreadableTaskError(f"line {getattr(node, 'lineno', 1)} of its noxfile is only known when it runs")


@dataclass
class _Interpreter:
    """Follows assignments of literals, conditions on them, and calls of the file's own functions."""

    functions: dict[str, ast.FunctionDef]
    names: dict[str, object]
    folder: str
    commands: list[str] = field(default_factory=list)
    installs: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    statements: int = 0

    def run(self, body: Sequence[ast.stmt]) -> bool:
        """False after a `return`."""
        return all(map(self._statement, body))

    def value(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name() | ast.Attribute() if ast.unparse(node) in self.names:
                return self.names[ast.unparse(node)]
            case ast.List(items) | ast.Tuple(items):
                return self.items(items)
            case ast.Dict(keys, values):
                return {str(self.value(key)): self.value(item) for key, item in zip(keys, values, strict=True) if key}
            case ast.JoinedStr(parts):
                return "".join(map(str, self.items(parts)))
        return self._result_of(node)

    def _result_of(self, node: ast.expr) -> object:
        match node:
            case ast.FormattedValue(inner):
                return self.value(inner)
            case ast.BinOp(left, ast.Add(), right):
                first, second = self.items([left, right])
                if isinstance(first, str):
                    return f"{first}{second}"
                return self.items([ast.Starred(left), ast.Starred(right)])
            case ast.BoolOp(ast.Or(), options):
                return next(filter(None, map(self.value, options)), [])
            case ast.UnaryOp(ast.Not(), operand):
                return not self.value(operand)
            case ast.IfExp(test, body, otherwise):
                return self.value(body if self.value(test) else otherwise)
            case ast.Call(ast.Attribute(attr="dependency_groups"), [_, *groups]):
                return [f"--group={group}" for group in self.items(groups)]
        raise _computed(node)

    def items(self, nodes: Sequence[ast.expr]) -> list[object]:
        found: list[object] = []
        for node in nodes:
            value = self.value(node.value) if isinstance(node, ast.Starred) else [self.value(node)]
            if not isinstance(value, list) or len(str(value)) > MAX_CHARACTERS:
                raise _computed(node)
            found += value
        return found

    def _statement(self, node: ast.stmt) -> bool:
        self.statements += 1
        if self.statements > _MAX_STATEMENTS:
            raise _computed(node)
        match node:
            case ast.Return():
                return False
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value) if not self._runs(node):
                self._assign(target, value)
            case ast.AugAssign(target, operator, value):
                self._assign(target, ast.BinOp(target, operator, value))
            case ast.Expr(ast.Call() as call):
                self._call(call)
            case ast.With(body=body) | ast.Try(body=body):
                return self.run(body)
            case ast.If(test, body, otherwise) if self._is_known(test):
                return self.run(body if self.value(test) else otherwise)
            case _ if self._runs(node):
                raise _computed(node)
        return True

    def _is_known(self, node: ast.expr) -> bool:
        with suppress(UnreadableTaskError):
            self.value(node)
            return True
        return False

    def _runs(self, node: ast.AST) -> bool:
        """Whether it may run a command, itself or through one of the file's functions."""
        helpers = [
            self.functions[part.id]
            for part in ast.walk(node)
            if isinstance(part, ast.Name) and part.id in self.functions
        ]
        return any("session.run(" in ast.unparse(code) for code in (node, *helpers))

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if not self._is_known(value):
            self.names.pop(ast.unparse(target), None)
        elif isinstance(target, ast.Subscript) and ast.unparse(target.value) == "session.env":
            self.env[str(self.value(target.slice))] = str(self.value(value))
        else:
            self.names[ast.unparse(target)] = self.value(value)

    def _call(self, call: ast.Call) -> None:
        match call.func:
            case ast.Attribute(ast.Name("session"), "install"):
                self.installs += pip_install(self._words(call))
            case ast.Attribute(ast.Name("session"), "run_install" | "run_always"):
                known = [argument for argument in call.args if self._is_known(ast.List([argument]))]
                self.installs.append(shlex.join(map(str, self.items(known))))
            case ast.Attribute(ast.Name("session"), "run"):
                self._run_command(call)
            case ast.Attribute(ast.Name("session"), "chdir" | "cd"):
                if self.commands:
                    raise _computed(call)
                self.folder = join(self.folder, "".join(self._words(call)))
            case ast.Attribute(ast.Name() as name, "append" | "extend" as method) if call.args:
                self._assign(
                    name, ast.BinOp(name, ast.Add(), ast.List(call.args) if method == "append" else call.args[0])
                )
            case ast.Name(name) if name in self.functions:
                function = self.functions[name]
                for parameter, argument in zip(function.args.args, call.args, strict=False):
                    self._assign(ast.Name(parameter.arg), argument)
                for keyword in call.keywords:
                    self._assign(ast.Name(keyword.arg or ""), keyword.value)
                self.run(function.body)

    def _run_command(self, call: ast.Call) -> None:
        for keyword in call.keywords:
            if keyword.arg == "success_codes":
                raise UnreadableTaskError("one of its commands is allowed to fail")
            if keyword.arg == "env" and self._is_known(keyword.value):
                self.env |= {name: str(value) for name, value in table(self.value(keyword.value)).items()}
        self.commands.append(shlex.join(self._words(call)))

    def _words(self, call: ast.Call) -> list[str]:
        return list(map(str, self.items(call.args)))
