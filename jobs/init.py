"""Tries the discovered commands on the default branch, and works out a policy that passes there."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from config.policy import Policy
from config.text import plural, shorten
from jobs.context.inputs import Revisions, read_commands_only
from jobs.contracts.base import Progress
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun, LeftOut, ReviewVerdict
from jobs.discovery.accounting import unchecked_paths
from jobs.discovery.find import find_commands
from jobs.ecosystems.files import ProjectFiles
from jobs.engine import run_checks
from jobs.projects.tracer import CommandTracer
from jobs.workspace.snapshot import Snapshot

MAX_KNOWN_FAILURES = 30  # more than that is a suite that does not work here, not a few bad tests
_MAX_TRIALS = 5


@dataclass(frozen=True)
class SuggestedPolicy:
    commit: str
    verify: tuple[Command, ...]
    left_out: tuple[LeftOut, ...] = ()
    known_failures: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # source files that none of the commands covers
    trial: ReviewVerdict | None = None  # of this very policy; None where there was nothing to try

    @property
    def passes(self) -> bool:
        return self.trial is not None and self.trial.verdict == "approve"


class Tree(Protocol):
    def unchecked_by(self, commands: Sequence[Command]) -> Collection[str]:
        """The source files that these commands do not cover."""

    def steps_of(self, command: Command) -> Sequence[Command]:
        """The command's steps as commands of their own; the command itself if it has none."""


class _TrustedTree:
    def __init__(self, trusted: Snapshot) -> None:
        self._trusted = trusted
        self._tracer = CommandTracer(ProjectFiles(trusted, ()))

    def unchecked_by(self, commands: Sequence[Command]) -> tuple[str, ...]:
        return unchecked_paths([command.step for command in commands], self._trusted, self._trusted.entries)

    def steps_of(self, command: Command) -> Sequence[Command]:
        steps = self._tracer.steps_of(command.step.run) if command.step.cwd == "." else []
        source = f"a step of `{shorten(command.step.run, 40)}`"
        return (
            [Command(command.step.model_copy(update={"run": step}), source) for step in steps]
            if steps[1:]
            else [command]
        )


def suggest(revisions: Revisions, progress: Progress) -> SuggestedPolicy:
    """`revisions` has the default branch as its base and its head."""
    found = find_commands(Policy(), revisions.trusted, ())
    commands = tuple(entry for entry in found.verify if isinstance(entry, Command))
    first = SuggestedPolicy(revisions.trusted.commit, commands, found.left_out)
    if not commands or found.misses_tests:  # to list only linters would let every broken test through
        return first
    tree = _TrustedTree(revisions.trusted)
    settled = settle(first, lambda policy: _try(policy, revisions, progress), tree)
    return replace(settled, unchecked=tree.unchecked_by(settled.verify))


def settle(
    policy: SuggestedPolicy, try_policy: Callable[[SuggestedPolicy], ReviewVerdict], tree: Tree
) -> SuggestedPolicy:
    """Revises the policy until it passes. If none does, gives the first, which shows best what is wrong."""
    trials = []
    for _ in range(_MAX_TRIALS):
        verdict = try_policy(policy)
        trials.append(replace(policy, trial=verdict))
        if trials[-1].passes:
            return trials[-1]
        revised = _revise(policy, verdict, tree)
        if revised == policy or not revised.verify:
            break
        policy = revised
    return trials[0]


def _try(suggested: SuggestedPolicy, revisions: Revisions, progress: Progress) -> ReviewVerdict:
    steps = tuple(command.step.model_copy(update={"paths": ()}) for command in suggested.verify)  # all must run
    policy = Policy(verify=steps, known_failures=suggested.known_failures)
    trial = run_checks(read_commands_only(replace(revisions, policy=policy)), progress=progress)
    sources = {(command.step.run, command.step.cwd): command.source for command in suggested.verify}
    return trial.replace(
        verification=tuple(run.replace(source=sources[run.command, run.cwd]) for run in trial.verification)
    )


def _revise(policy: SuggestedPolicy, verdict: ReviewVerdict, tree: Tree) -> SuggestedPolicy:
    """A command that fails is left out only if the others cover all the code that it does.

    Otherwise its steps are tried one by one: in `lint && test`, a linter's failure says nothing of the tests.
    """
    by_command = {(run.command, run.cwd): run for run in verdict.verification}
    working, failing, known = [], {}, list(policy.known_failures)
    for command in policy.verify:
        run = by_command[command.step.run, command.step.cwd]
        new_failures = [test for test in run.failed_tests if test not in known]
        if run.result == "pass" or 0 < len(new_failures) <= MAX_KNOWN_FAILURES - len(known):
            working.append(command)
            known += new_failures
        else:
            failing[command] = run
    unchecked = len(tree.unchecked_by(working))
    left_out = {
        command: LeftOut(command=run.command, source=command.source, reason=_why_not(run, verdict.setup))
        for command, run in failing.items()
        if len(tree.unchecked_by([*working, command])) == unchecked
    }
    kept: dict[tuple[str, str], Command] = {}
    for command in policy.verify:
        for step in () if command in left_out else tree.steps_of(command) if command in failing else [command]:
            kept.setdefault((step.step.run, step.step.cwd), step)
    return replace(
        policy,
        verify=tuple(kept.values()),
        left_out=(*policy.left_out, *left_out.values()),
        known_failures=tuple(known),
    )


def _why_not(run: CommandRun, setup: Sequence[CommandRun]) -> str:
    if run.exit is None:
        failed = next((step for step in setup if step.result != "pass"), None)
        return f"its setup, `{shorten(failed.command, 80)}`, fails" if failed else run.note or "it did not run"
    if run.failed_tests:
        return f"it fails {plural(len(run.failed_tests), 'test')} on this commit"
    last_line = shorten(run.tail.rpartition("\n")[2].strip(), 100)
    return f"it exits {run.exit} on this commit" + (f": {last_line}" if last_line else "")
