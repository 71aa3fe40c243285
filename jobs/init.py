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
    tests = {command for command in commands if "test" in revisions.kinds.of(command.step.run, command.step.cwd)}
    first = SuggestedPolicy(revisions.trusted.commit, commands, found.left_out)
    if not commands or found.misses_tests:  # to list only linters would let every broken test through
        return first
    settled = settle(first, tests, lambda policy: _try(policy, revisions, progress))
    steps = [command.step for command in settled.verify]
    return replace(settled, unchecked=unchecked_paths(steps, revisions.trusted, revisions.trusted.entries))


def settle(
    policy: SuggestedPolicy, tests: Collection[Command], try_policy: Callable[[SuggestedPolicy], ReviewVerdict]
) -> SuggestedPolicy:
    """Revises the policy until it passes. If none does, gives the first, which shows best what is wrong."""
    trials = []
    for _ in range(_MAX_TRIALS):
        verdict = try_policy(policy)
        trials.append(replace(policy, trial=verdict))
        if trials[-1].passes:
            return trials[-1]
        revised = _revise(policy, tests, verdict)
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


def _revise(policy: SuggestedPolicy, tests: Collection[Command], verdict: ReviewVerdict) -> SuggestedPolicy:
    """A folder never loses its last test command."""
    by_command = {(run.command, run.cwd): run for run in verdict.verification}
    runs = {command: by_command[command.step.run, command.step.cwd] for command in policy.verify}
    tested = {command.step.cwd for command, run in runs.items() if command in tests and run.result == "pass"}
    kept, left_out, known = [], list(policy.left_out), list(policy.known_failures)
    for command, run in runs.items():
        new_failures = [test for test in run.failed_tests if test not in known]
        if run.result == "pass":
            kept.append(command)
        elif new_failures and len(known) + len(new_failures) <= MAX_KNOWN_FAILURES:
            kept.append(command)
            known += new_failures
        elif command in tests and command.step.cwd not in tested:
            kept.append(command)
        else:
            reason = _why_not(run, verdict.setup)
            left_out.append(LeftOut(command=command.step.run, source=command.source, reason=reason))
    return replace(policy, verify=tuple(kept), left_out=tuple(left_out), known_failures=tuple(known))


def _why_not(run: CommandRun, setup: Sequence[CommandRun]) -> str:
    if run.exit is None:
        failed = next((step for step in setup if step.result != "pass"), None)
        return f"its setup, `{shorten(failed.command, 80)}`, fails" if failed else run.note or "it did not run"
    if run.failed_tests:
        return f"it fails {plural(len(run.failed_tests), 'test')} on this commit"
    last_line = shorten(run.tail.rpartition("\n")[2].strip(), 100)
    return f"it exits {run.exit} on this commit" + (f": {last_line}" if last_line else "")
