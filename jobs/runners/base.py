"""The interface of a test runner. Every review asks all runners, so a runner is mostly data, and cheap to import."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from ast_grep_py import SgNode

from jobs.ecosystems.tool import Tool, ToolSettings
from jobs.languages.nodes import FUNCTIONS, enclosing, line_of, squeeze
from jobs.languages.source import Source
from jobs.languages.testing import TestFile

_NOTHING = re.compile("(?!)")
_MAX_STATEMENT_CHARACTERS = 1000


class ResultOverride(NamedTuple):
    node: SgNode
    rule: str
    effect: str  # what the code does, as the end of a sentence


class OverrideFinder:
    """Finds code that overrides a test runner's result. Each runner's subclass knows the ways that it offers."""

    hint = _NOTHING  # a file without a match is not parsed
    statement_kinds: tuple[str, ...] = ("expression_statement",)
    branch_kinds: tuple[str, ...] = ("if_statement",)

    # These match the start of a statement without its white space.
    replaces_assertions = _NOTHING
    succeeds_at_exit = _NOTHING
    exits_with_success = _NOTHING

    def __init__(self, source: Source, is_setup_file: bool) -> None:
        self.source = source
        self._is_setup_file = is_setup_file

    def find(self) -> Iterator[ResultOverride]:
        for statement in self.source.nodes(*self.statement_kinds):
            if len(statement.text()) >= _MAX_STATEMENT_CHARACTERS:
                continue
            if found := self.judge(statement, squeeze(statement.text()).removesuffix(";")):
                yield found

    def judge(self, statement: SgNode, code: str) -> ResultOverride | None:
        if self.replaces_assertions.match(code):
            return ResultOverride(statement, "test-skipped", "replaces the assertions that the tests rely on")
        ends_run = "ends the run as a success, whatever the tests"
        if self.succeeds_at_exit.match(code):
            return ResultOverride(statement, "verification-weakened", f"{ends_run} found")
        if self.exits_with_success.fullmatch(code) and self._runs_with_the_suite(statement):
            return ResultOverride(statement, "verification-weakened", f"{ends_run} would find")
        return None

    def is_hook(self, function: SgNode) -> bool:
        """Whether the runner calls this function, so that leaving it early hides the result."""
        return False

    def interrupts_tests(self, statement: SgNode) -> bool:
        """Whether a statement outside any function runs before the tests have."""
        is_above_a_test = any(line_of(test.node) > line_of(statement) for test in TestFile(self.source).tests)
        return is_above_a_test or self._is_setup_file

    def _runs_with_the_suite(self, statement: SgNode) -> bool:
        """A program that a test starts, or a script of checks that ends by itself, may exit as it likes."""
        if enclosing(statement, self.branch_kinds):
            return False
        function = enclosing(statement, FUNCTIONS)
        return self.is_hook(function) if function else self.interrupts_tests(statement)


class TestId(NamedTuple):
    """A test as its runner names it. For some runners, `file` is a package or a build target."""

    file: str
    name: tuple[str, ...] = ()  # outermost group first; empty for the file as a whole


class ReproductionCommand(NamedTuple):
    """How to run one test file that the model wrote, and regular expressions for what the output then says."""

    template: str  # may use {file}, {folder} and {stem}
    path_ending: str  # a regular expression
    missing_name: str  # the test uses a name that the code lacks
    load_error: str = ""  # the test or its imports could not be loaded
    ran_nothing: str = ""
    validate: Callable[[str], str | None] = lambda _: None  # why this code cannot be run, in words for the model


@dataclass(frozen=True, eq=False)
class TestRunner:
    """A subclass overrides the methods where its ids are not a file's path and a test's name."""

    name: str  # as its probe records it
    language: str
    tool: Tool | None = None  # how its command is recognized
    settings: ToolSettings | None = None  # how it can be weakened

    # Pairs of a path in the sandbox's probe folder and a file in this package. Files with one path are concatenated.
    # `attach.sh` is sourced before the command, and `bin/NAME` is a shim for the program NAME (see probes/shim.sh).
    probe_files: tuple[tuple[str, str], ...] = ()
    test_variable: str = ""  # the environment variable that it sets while a test runs
    names_the_suite: bool = False  # whether people write "NAME passes" to say that the tests pass
    ids_are_files: bool = True  # false where an id names a package or a build target

    # Regular expressions.
    probe_output: str = ""  # a line that it prints only because of the probe
    test_count: str = ""  # a line that says how many tests ran, with the number as its only group
    config_files: str = ""  # the names of the files that say how tests are run, in any letter case
    setup_files: str = ""  # the paths of code that it loads without being asked

    # By a manifest's file name: its top-level keys if the file is JSON, and otherwise how its section headers begin.
    manifest_sections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    overrides: type[OverrideFinder] = OverrideFinder  # this one finds nothing
    reproductions: Mapping[str, ReproductionCommand] = field(default_factory=dict)  # by the name that the model uses

    def containers_of(self, path: str) -> list[str]:
        """The file, and whatever else keeps its tests from running when it fails to load. The nearest comes first."""
        return [path, *map(str, PurePosixPath(path).parents)]

    def match(self, test_id: TestId, source: Source, name: tuple[str, ...]) -> int:
        """How well a result's id fits the test defined in `source`, whose `name` includes its groups. 0 is no match."""
        is_match = is_same_file(test_id, source) and test_id.name[-1] == name[-1]
        return is_match * (1 + shared_groups(test_id, name))


def is_same_file(test_id: TestId, source: Source) -> bool:
    """Whether the id names the file, or what a compiler made of it."""
    ran, written = PurePosixPath(test_id.file), PurePosixPath(source.path)
    is_compiled = test_id.file not in source.snapshot and ran.stem == written.stem and ran.suffix != written.suffix
    return test_id.file == source.path or is_compiled


def shared_groups(test_id: TestId, name: tuple[str, ...]) -> int:
    return len(set(name[:-1]) & set(test_id.name))
