"""Runs a model's test in the sandbox. The model writes the file and names the runner; the command is ours."""

import ast
import posixpath
import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from config.policy import Step
from jobs.checks.bugs.answers import Reproduction, Runner
from jobs.checks.bugs.trial import MARK, Showing, failure_line, showing_of
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun
from jobs.ecosystems.files import ProjectFiles, parent, upwards
from jobs.ecosystems.python import launcher
from jobs.ecosystems.tools import Ecosystem
from jobs.projects.projects import project_at
from jobs.sandbox.base import SandboxError
from jobs.sandbox.checkout import SandboxCheckout, not_run
from jobs.workspace.change import Change

MAX_TEST_CHARACTERS = 4_000

_SECONDS = 120
_EXCHANGED = "reproduction"
_PLAIN_PATH = re.compile(r"\w[\w@.-]*(?:/[\w@][\w@.-]*)*", re.A)
_RUNNERS: dict[Runner, tuple[Ecosystem, str, str]] = {
    "pytest": ("python", r"\.py", "python -m pytest -q --tb=short -o addopts= -p no:cacheprovider {file}"),
    "python": ("python", r"\.py", "env PYTHONPATH=.:src python {file}"),
    "vitest": ("node", r"\.[cm]?[jt]sx?", "npx --no-install vitest run --coverage.enabled=false {file}"),
    "jest": ("node", r"\.[cm]?[jt]sx?", "npx --no-install jest --coverage=false --runTestsByPath {file}"),
    "node": ("node", r"\.[cm]?[jt]s", "node --test-reporter=spec {file}"),
    "go": ("go", r"_test\.go", "go test -count=1 -run TestReproduction {package}"),
    "cargo": ("cargo", r"(?:^|/)tests/[\w-]+\.rs", "cargo test --test {stem}"),
}


@dataclass(frozen=True)
class Trial:
    command: str
    head: Showing
    base: Showing | None  # asked only once the head shows the bug
    failure: str | None


def reproduction_fault(test: Reproduction, change: Change) -> str | None:
    """Why this cannot be run, in words for the model."""
    ending = _RUNNERS[test.runner][1]
    if len(test.path) > 200 or not _PLAIN_PATH.fullmatch(test.path) or not re.search(f"{ending}$", test.path):
        return f"the test's `path` must be a plain relative path that ends in /{ending}/"
    if any(each in change.head or each in change.base for each in upwards(test.path)):
        return "the test's `path` must be that of a new file"
    if len(test.code) > MAX_TEST_CHARACTERS:
        return f"the test must be shorter than {MAX_TEST_CHARACTERS:,} characters"
    if test.runner == "python" and _only_defines(test.code):
        return "the `python` runner calls no function by itself, so this test would pass unrun"
    return None if MARK in test.code else f"the test must fail with a message that starts with `{MARK}`"


def _only_defines(script: str) -> bool:
    definitions = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign
    try:
        statements = ast.parse(script).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False  # its run will show that it is broken
    return all(isinstance(each, definitions) or _is_docstring(each) for each in statements)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


class Reproducer:
    def __init__(self, checkout: SandboxCheckout, change: Change) -> None:
        self._head = checkout
        self._change = change

    def try_out(self, test: Reproduction) -> Trial:
        folder, command = self._command(test)
        first = _run(self._head, test, folder, command)
        head = showing_of(first)
        # A test that fails by chance would also pass on the base by chance.
        if head == "shows" and showing_of(_run(self._head, test, folder, command)) != "shows":
            head = "broken"
        base = showing_of(_run(self._base, test, folder, command)) if head == "shows" else None
        return Trial(command if folder == "." else f"cd {folder} && {command}", head, base, failure_line(first))

    @cached_property
    def _base(self) -> SandboxCheckout:
        return self._head.sibling(self._change.base)

    def _command(self, test: Reproduction) -> tuple[str, str]:
        ecosystem, _, template = _RUNNERS[test.runner]
        files = ProjectFiles(self._change.head, ())
        project = project_at(files, parent(test.path), ecosystem)
        file = posixpath.relpath(test.path, project.folder)
        stem = posixpath.basename(file).removesuffix(".rs")
        command = template.format(file=f"./{file}", package=f"./{parent(file)}", stem=stem)
        # Only the root's environments are on the PATH.
        is_nested = ecosystem == "python" and project.home != "."
        return project.folder, (launcher(files, project) if is_nested else "") + command


def _run(checkout: SandboxCheckout, test: Reproduction, folder: str, command: str) -> CommandRun:
    """The file is there for this run alone."""
    path = shlex.quote(test.path)
    lay_out = f'mkdir -p {shlex.quote(parent(test.path))} && cp "$VERDICTBOT_EXCHANGE/{_EXCHANGED}" {path}'
    tidy = Command(Step(run=f"rm -f {path}"), "reproduction")
    trial = Command(Step(run=command, cwd=folder, timeout=_SECONDS), "reproduction")
    if checkout.obstacle:
        return not_run(trial, "it cannot start")
    try:
        checkout.session.put(_EXCHANGED, test.code.encode(errors="replace"))
    except (OSError, SandboxError):
        return not_run(trial, "the test could not be written")
    if checkout.run(Command(Step(run=lay_out), "reproduction")).result != "pass":
        return not_run(trial, "the test could not be written")
    run = checkout.run(trial)
    checkout.run(tidy)
    return run
