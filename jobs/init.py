"""Tries the discovered commands on the default branch, and works out a policy that passes there."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from config.policy import Policy
from config.text import plural, shorten
from jobs.context.inputs import Revisions, read_commands_only
from jobs.contracts.base import Progress
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun, LeftOut, ReviewVerdict
from jobs.discovery.accounting import unchecked_paths
from jobs.discovery.find import find_commands
from jobs.engine import run_checks

MAX_KNOWN_FAILURES = 30  # more than that is a suite that does not work here, not a few bad tests
_MAX_TRIALS = 4

UncheckedBy = Callable[[Sequence[Command]], Collection[str]]
"""From some commands to the source files that they do not cover."""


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


def suggest(revisions: Revisions, progress: Progress) -> SuggestedPolicy:
    """`revisions` has the default branch as its base and its head."""
    found = find_commands(Policy(), revisions.trusted, ())
    commands = tuple(entry for entry in found.verify if isinstance(entry, Command))
    first = SuggestedPolicy(revisions.trusted.commit, commands, found.left_out)
    if not commands or found.misses_tests:  # to list only linters would let every broken test through
        return first

    def unchecked_by(commands: Sequence[Command]) -> tuple[str, ...]:
        return unchecked_paths([command.step for command in commands], revisions.trusted, revisions.trusted.entries)

    settled = settle(first, lambda policy: _try(policy, revisions, progress), unchecked_by)
    return replace(settled, unchecked=unchecked_by(settled.verify))


def settle(
    policy: SuggestedPolicy, try_policy: Callable[[SuggestedPolicy], ReviewVerdict], unchecked_by: UncheckedBy
) -> SuggestedPolicy:
    """Revises the policy until it passes. If none does, gives the first, which shows best what is wrong."""
    trials = []
    for _ in range(_MAX_TRIALS):
        verdict = try_policy(policy)
        trials.append(replace(policy, trial=verdict))
        if trials[-1].passes:
            return trials[-1]
        revised = _revise(policy, verdict, unchecked_by)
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


def _revise(policy: SuggestedPolicy, verdict: ReviewVerdict, unchecked_by: UncheckedBy) -> SuggestedPolicy:
    """A command that fails is left out only if the others cover all the code that it does."""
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
    unchecked = len(unchecked_by(working))
    left_out = {
        command: LeftOut(command=run.command, source=command.source, reason=_why_not(run, verdict.setup))
        for command, run in failing.items()
        if len(unchecked_by([*working, command])) == unchecked
    }
    kept = tuple(command for command in policy.verify if command not in left_out)
    return replace(policy, verify=kept, left_out=(*policy.left_out, *left_out.values()), known_failures=tuple(known))


def _why_not(run: CommandRun, setup: Sequence[CommandRun]) -> str:
    if run.exit is None:
        failed = next((step for step in setup if step.result != "pass"), None)
        return f"its setup, `{shorten(failed.command, 80)}`, fails" if failed else run.note or "it did not run"
    if run.failed_tests:
        return f"it fails {plural(len(run.failed_tests), 'test')} on this commit"
    last_line = shorten(run.tail.rpartition("\n")[2].strip(), 100)
    return f"it exits {run.exit} on this commit" + (f": {last_line}" if last_line else "")
