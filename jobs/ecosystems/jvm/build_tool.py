"""What Maven and Gradle have in common: a wrapper, and commands that are a list of goals among options."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.tool import Kind, SkipReason, Tool
from jobs.formats.shell import Call


@dataclass(frozen=True)
class BuildTool:
    program: str
    wrapper: str
    manifests: tuple[str, ...]
    valued_options: tuple[str, ...]  # the word after one is no goal
    folder_options: tuple[str, ...]  # these name the build to run
    partial_options: tuple[str, ...]  # with one of these, only some tests run
    # By what a command does: the goal that stands for all such commands, and a regular expression for the goals that
    # do it. The first that fits any goal of a command decides.
    goals: Mapping[Kind | SkipReason, tuple[str, str]]

    def is_root(self, files: ProjectFiles, folder: str) -> bool:
        """Whether the folder has a build that is no part of one further up."""
        return files.first(folder, *self.manifests) is not None

    def test_arguments(self, files: ProjectFiles, folder: str) -> tuple[str, ...]:
        return ("test",)

    def skips_tests(self, call: Call) -> bool:
        return False

    def fetch_arguments(self, call: Call) -> list[str]:
        """The call's arguments for setup, which must have the network and publish nothing."""
        return list(call.arguments)

    @property
    def tools(self) -> Iterator[Tool]:
        for kind, (goal, _) in self.goals.items():
            if not isinstance(kind, SkipReason):
                name, unrelated = f"{self.program} {goal}", ("-g", "-t", "-p")
                yield Tool(name, kind, unrelated_options=unrelated, takes_paths=False)

    def goals_of(self, call: Call) -> list[str]:
        pairs = zip(("", *call.arguments), call.arguments, strict=False)
        return [word for before, word in pairs if not word.startswith("-") and before not in self.valued_options]

    def usual_form(self, call: Call) -> Call:
        goals, skips_tests = self.goals_of(call), self.skips_tests(call)
        for kind, (usual, pattern) in self.goals.items():
            if not (kind == "test" and skips_tests) and any(re.fullmatch(pattern, goal) for goal in goals):
                return Call(self.program, (usual,))
        return Call(self.program)

    def runs_every_test(self, call: Call) -> bool:
        return not call.has(*self.partial_options)

    def folder_of(self, call: Call, cwd: str) -> str:
        path = join(cwd, call.value_of(*self.folder_options) or ".")
        return posixpath.dirname(path) or "." if path.endswith((".xml", *self.manifests)) else path

    def start(self, files: ProjectFiles, folder: str) -> str:
        """The wrapper if there is one, since it pins the version that the build was written for."""
        above = files.nearest(folder, self.wrapper)
        return f"{posixpath.relpath(above, folder)}/{self.wrapper}" if above else self.program
