"""The commands of a review: the policy's, else what the instructions say, else the project's conventions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from config.policy import AwaitedCheck, Policy, Step
from config.policy_file import POLICY_PATHS
from jobs.contracts.requirements import Command, ExternalCheck
from jobs.discovery.choice import Candidate, Choice, Chosen
from jobs.discovery.conventions import offer_conventions
from jobs.discovery.instructed import offer_written
from jobs.discovery.instructions import instructions_by_folder
from jobs.discovery.setup import find_setup
from jobs.discovery.written import Written, written_commands
from jobs.ecosystems.files import ProjectFiles, is_within
from jobs.projects.affected import Reach
from jobs.projects.projects import Project, find_projects
from jobs.projects.tracer import CommandTracer
from jobs.workspace.snapshot import Snapshot

_INSTALLS = re.compile(r"\b(?:install|sync)\b")


@dataclass(frozen=True)
class Commands:
    setup: tuple[Command, ...]
    verify: tuple[Command | ExternalCheck, ...]
    notes: tuple[str, ...] = ()
    misses_tests: bool = False  # the project has tests, and no command here runs any


def find_commands(
    policy: Policy, trusted: Snapshot, changed_paths: Sequence[str], *, also: Sequence[str] = ()
) -> Commands:
    """`also` holds commands from elsewhere, such as a TaskSpec's, that the set-up must provide for."""
    finder = _Finder(ProjectFiles(trusted, changed_paths), reads_instructions=policy.verify is None)
    verify: Sequence[Command | ExternalCheck]
    if policy.verify is None:
        verify = finder.discover()
    else:
        verify = [finder.from_policy(entry, "verify") for entry in policy.verify]
    if policy.setup is None:
        others = (*also, *(metric.command for metric in policy.metrics))
        steps = [each.step for each in verify if isinstance(each, Command)] + [Step(run=each) for each in others]
        setup = finder.setup_for(steps)
    else:
        setup = [Command(step, finder.policy_place(step.run, "setup")) for step in policy.setup]
    return Commands(tuple(setup), tuple(verify), finder.notes, finder.misses_tests)


class _Finder:
    def __init__(self, files: ProjectFiles, *, reads_instructions: bool) -> None:
        self._files = files
        self._projects = find_projects(files)
        self._written = _read_written(files, self._projects) if reads_instructions else []
        self._choice = Choice(CommandTracer(files), (written for _, written in self._written))

    @property
    def notes(self) -> tuple[str, ...]:
        broken = (f"{path} could not be parsed, so no commands were taken from it." for path in self._files.unreadable)
        return tuple(dict.fromkeys((*broken, *self._choice.notes)))

    @property
    def misses_tests(self) -> bool:
        return self._choice.passed_over_tests and not any(run.kind == "test" for run in self._choice.runs)

    def discover(self) -> list[Command]:
        for folder, written in self._written:
            offer_written(self._choice, self._files, written, folder)
        offer_conventions(self._choice, self._files, self._projects)
        reach = Reach(self._files, self._projects)
        builds_first = sorted(self._choice.chosen, key=lambda each: each.purpose.kinds != {"build"})
        return [_command(each.candidate, _paths(reach, each)) for each in builds_first]

    def setup_for(self, steps: Sequence[Step]) -> list[Command]:
        """A set-up step applies whenever a command that needs it does."""
        trace = self._choice.tracer.trace
        paths: dict[Chosen, set[tuple[str, ...]]] = {}
        for step in steps:
            paths.setdefault(Chosen(Candidate(step.run, step.cwd, ""), trace(step.run, step.cwd)), set()).add(
                step.paths
            )
        offered = (each.command for _, each in self._written if each.stance == "offered")
        found = find_setup(self._files, self._projects, list(paths), " ".join(filter(_INSTALLS.search, offered)))
        return [
            _command(step, _either({each for user in users for each in paths[user]})) for step, users in found.items()
        ]

    def from_policy(self, entry: Step | AwaitedCheck, key: str) -> Command | ExternalCheck:
        if isinstance(entry, AwaitedCheck):
            return ExternalCheck(entry, self.policy_place(entry.check, key))
        return Command(entry, self.policy_place(entry.run, key))

    def policy_place(self, words: str, key: str) -> str:
        return self._files.place(self._files.first(".", *POLICY_PATHS) or POLICY_PATHS[0], words, after=f"{key}:")


def _read_written(files: ProjectFiles, projects: Sequence[Project]) -> list[tuple[str, Written]]:
    """Untouched projects have a say too: the change may be to something that they use."""
    by_folder = instructions_by_folder(files.trusted, [*sorted(files.changed), *(each.folder for each in projects)])
    return [
        (folder, written)
        for folder, documents in by_folder.items()
        for document in documents
        for written in written_commands(document)
    ]


def _paths(reach: Reach, chosen: Chosen) -> tuple[str, ...]:
    """Where a command really works counts, not where it starts. Others may need a build, so it always runs."""
    subject = chosen.candidate.subject or chosen.candidate.folder
    folders = {run.folder for run in chosen.purpose.runs}
    targets = {target for run in chosen.purpose.runs for target in run.targets or {run.folder}}
    if "build" in chosen.purpose.kinds:
        return ()
    if all(is_within(target, subject) for target in targets) and subject != ".":
        return reach.paths_for(subject)
    return _either({reach.paths_for(folder) for folder in folders})


def _either(patterns: set[tuple[str, ...]]) -> tuple[str, ...]:
    """Patterns that match whatever any of the lists does. No patterns match everything."""
    if len(patterns) == 1 or not all(patterns):
        return min(patterns)
    if all(each[0] == "**" and all(rest.startswith("!") for rest in each[1:]) for each in patterns):
        shared = [pattern for pattern in min(patterns) if all(pattern in each for each in patterns)]
        return tuple(shared) if len(shared) > 1 else ()
    return tuple(sorted({pattern for each in patterns for pattern in each if not pattern.startswith("!")}))


def _command(candidate: Candidate, paths: tuple[str, ...]) -> Command:
    return Command(Step(run=candidate.command, cwd=candidate.folder, paths=paths), candidate.source)
