"""Runs a model's test in the sandbox. The model writes the file and names the runner; the command is ours."""

import posixpath
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from pydantic import Field

from config.policy import Step
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun
from jobs.ecosystems.files import ProjectFiles, parent, upwards
from jobs.ecosystems.registry import ecosystem_named
from jobs.model.question import ModelAnswer
from jobs.runners.registry import REPRODUCTIONS, any_of
from jobs.sandbox.base import SandboxError
from jobs.sandbox.checkout import SandboxCheckout, not_run
from jobs.workspace.change import Change

MAX_TEST_CHARACTERS = 4_000
MARKER = "REPRODUCED:"

_SECONDS = 120
_EXCHANGE_FILE = "reproduction"
_PLAIN_PATH = re.compile(r"\w[\w@.-]*(?:/[\w@][\w@.-]*)*", re.A)
# A traceback repeats the test's source, where the marker follows a quote.
_FAILURE_LINE = re.compile(rf"""^[^"'`\n]*{MARKER}.*""", re.M)
_COMMANDS = [command for _, command in REPRODUCTIONS.values()]

# `absent`: the test uses a name that the commit lacks. `broken`: it failed in another way, or did not end.
ReproductionOutcome = Literal["passes", "reproduces", "absent", "broken"]
BugStatus = Literal["regression", "broken-promise", "unproven", "older", "refuted"]


class Reproduction(ModelAnswer, title="Reproduction"):
    description = "One new test file that fails because of the bug."

    runner: Literal[*REPRODUCTIONS]  # type: ignore[valid-type]
    path: str = Field(description="From the repository's root. Placed and named so that the runner picks it up.")
    code: str

    def error_in(self, change: Change) -> str | None:
        """Why this cannot be run, in words for the model."""
        _, command = REPRODUCTIONS[self.runner]
        ending = command.path_ending
        if len(self.path) > 200 or not _PLAIN_PATH.fullmatch(self.path) or not re.search(f"{ending}$", self.path):
            return f"the test's `path` must be a plain relative path that ends in /{ending}/"
        if any(path in change.head or path in change.base for path in upwards(self.path)):
            return "the test's `path` must be that of a new file"
        if len(self.code) > MAX_TEST_CHARACTERS:
            return f"the test must be shorter than {MAX_TEST_CHARACTERS:,} characters"
        if error := command.validate(self.code):
            return error
        return None if MARKER in self.code else f"the test must fail with a message that starts with `{MARKER}`"


@dataclass(frozen=True)
class ReproductionResult:
    command: str
    head: ReproductionOutcome
    base: ReproductionOutcome | None  # run only if the head reproduces the bug
    failure: str | None


def outcome_of(run: CommandRun) -> ReproductionOutcome:
    if run.exit is None:
        return "broken"
    if run.exit == 0:
        ran_nothing = re.search(any_of(command.ran_nothing for command in _COMMANDS), run.tail, re.M)
        return "broken" if ran_nothing else "passes"
    if (line := _failure_line(run)) and not re.search(any_of(command.load_error for command in _COMMANDS), line):
        return "reproduces"
    return "absent" if re.search(any_of(command.missing_name for command in _COMMANDS), run.tail) else "broken"


def bug_status(head: ReproductionOutcome, base: ReproductionOutcome | None, *, has_promise: bool) -> BugStatus:
    """A pass on the base shows that the test expects the right thing. For new code, only the project's words can."""
    if head != "reproduces":
        return "refuted" if head == "passes" else "unproven"
    if base == "absent":
        return "broken-promise" if has_promise else "unproven"
    return "regression" if base == "passes" else "older" if base == "reproduces" else "unproven"


def _failure_line(run: CommandRun) -> str | None:
    return found[0].strip() if (found := _FAILURE_LINE.search(run.tail)) else None


class Reproducer:
    def __init__(self, checkout: SandboxCheckout, change: Change) -> None:
        self._head = checkout
        self._change = change

    def run(self, test: Reproduction) -> ReproductionResult:
        folder, command = self._command(test)
        first = _run(self._head, test, folder, command)
        head = outcome_of(first)
        # A test that fails by chance would also pass on the base by chance.
        if head == "reproduces" and outcome_of(_run(self._head, test, folder, command)) != "reproduces":
            head = "broken"
        base = outcome_of(_run(self._base, test, folder, command)) if head == "reproduces" else None
        shown = command if folder == "." else f"cd {folder} && {command}"
        return ReproductionResult(shown, head, base, _failure_line(first))

    @cached_property
    def _base(self) -> SandboxCheckout:
        return self._head.sibling(self._change.base)

    def _command(self, test: Reproduction) -> tuple[str, str]:
        ecosystem_name, reproduction = REPRODUCTIONS[test.runner]
        ecosystem = ecosystem_named(ecosystem_name)
        files = ProjectFiles(self._change.head, ())
        project = ecosystem.project_at(files, parent(test.path))
        file = posixpath.relpath(test.path, project.folder)
        command = reproduction.template.format(
            file=f"./{file}", folder=f"./{parent(file)}", stem=PurePosixPath(file).stem
        )
        launcher = ecosystem.launcher(files, project.folder, command.split()[0]) if project.root != "." else ""
        return project.folder, launcher + command


def _run(checkout: SandboxCheckout, test: Reproduction, folder: str, command: str) -> CommandRun:
    """The file is there for this run alone."""
    path = shlex.quote(test.path)
    write = f'mkdir -p {shlex.quote(parent(test.path))} && cp "$VERDICTBOT_EXCHANGE/{_EXCHANGE_FILE}" {path}'
    remove = Command(Step(run=f"rm -f {path}"), "reproduction")
    test_command = Command(Step(run=command, cwd=folder, timeout=_SECONDS), "reproduction")
    if checkout.error_for(test_command):
        return not_run(test_command, "it cannot start")
    try:
        checkout.session.put(_EXCHANGE_FILE, test.code.encode(errors="replace"))
    except (OSError, SandboxError):
        return not_run(test_command, "the test could not be written")
    if checkout.run(Command(Step(run=write), "reproduction")).result != "pass":
        return not_run(test_command, "the test could not be written")
    run = checkout.run(test_command, offline=True)  # a model wrote it
    checkout.run(remove)
    return run
