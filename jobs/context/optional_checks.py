"""Leaves out the linters that cannot be installed here, whatever the change does."""

from collections.abc import Sequence

from config.text import shorten
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import LeftOut
from jobs.sandbox.checkout import SandboxCheckout
from jobs.workspace.snapshot import Snapshot


def cannot_be_installed(checks: Sequence[Command], head: SandboxCheckout, trusted: Snapshot) -> dict[Command, LeftOut]:
    """The checks whose setup fails on the head, and at the same command on the trusted code.

    That is tried rather than read from the diff: almost any file can break an install, and so get a check skipped.
    """
    failed = {check: failure for check in checks if (failure := head.failed_setup_for(check))}
    if not failed:
        return {}
    with head.sibling(trusted, only_for=list(failed), name="the default branch") as other:
        on_trusted = {check: failure.command for check in failed if (failure := other.failed_setup_for(check))}
    return {
        check: LeftOut(
            command=check.step.run,
            source=check.source,
            reason=f"it cannot be installed here: `{shorten(failure.run.command, 200)}` {failure.ending}, "
            "and fails without this change too",
        )
        for check, failure in failed.items()
        if on_trusted.get(check) == failure.command
    }
