"""Finds the setup commands that the change breaks."""

from collections.abc import Sequence

from config.text import split_lines
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun
from jobs.sandbox.checkout import SandboxCheckout
from jobs.verdict.network import looks_unreachable
from jobs.workspace.snapshot import Snapshot


def broken_setup(commands: Sequence[Command], head: SandboxCheckout, base: Snapshot) -> tuple[CommandRun, ...]:
    """Those that fail, work on the base, and then fail again. Ask before anything runs in `head`, which starts afresh.

    The base gets nothing from the cache, or it would pass while the registry is down.
    """
    failed = _failed(commands, head)
    if not failed or base.commit == head.snapshot.commit:
        return ()
    with head.sibling(base, only_for=list(failed), cached=False) as other:
        ready_on_base = [command for command in failed if not other.error_for(command)]
        printed_on_base = {line for run in other.setup_runs for line in split_lines(run.log)}
        if not ready_on_base or (head.missing_content and not other.missing_content):
            return ()
    head.start_afresh()
    return tuple(
        run
        for run in dict.fromkeys(_failed(ready_on_base, head).values())
        if not looks_unreachable("\n".join(line for line in split_lines(run.log) if line not in printed_on_base))
    )


def _failed(commands: Sequence[Command], checkout: SandboxCheckout) -> dict[Command, CommandRun]:
    failures = {command: checkout.failed_setup_for(command) for command in commands}
    return {command: failure.run for command, failure in failures.items() if failure and failure.run.result == "fail"}
