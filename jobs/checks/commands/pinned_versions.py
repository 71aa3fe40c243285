"""Toolchain versions that a repository pins. Another version is a common cause of a suite that is red only here."""

import re
from collections.abc import Iterator

from jobs.contracts.requirements import plain_command
from jobs.ecosystems.registry import all_toolchains
from jobs.sandbox.checkout import SandboxCheckout
from jobs.workspace.snapshot import Snapshot

_VERSION = re.compile(r"^(?:v|Python )?(\d{1,4}(?:\.\d{1,4}){0,2})\s*$", re.MULTILINE)


def missed_pins(trusted: Snapshot, checkout: SandboxCheckout) -> Iterator[str]:
    for path, tool in all_toolchains().version_files.items():
        if pinned := _VERSION.search(trusted.text(path) or ""):
            found = _VERSION.search(checkout.run(plain_command(f"{tool} --version", path)).tail)
            if found and not f"{found[1]}.".startswith(f"{pinned[1]}."):
                yield (
                    f"`{path}` asks for {tool} {pinned[1]}, and the commands ran with {found[1]}. "
                    "Install that version in `setup`, or put it first on the worker's `PATH`."
                )
