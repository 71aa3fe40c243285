"""Runs a test command with the probes that record each test's result."""

import json
import posixpath
import re
from collections.abc import Collection
from functools import cache
from importlib import resources

from jobs.contracts.requirements import Command
from jobs.runners.results import TestRun, read_test_run
from jobs.sandbox.checkout import SandboxCheckout
from jobs.sandbox.overlay import File, archive

_RESULTS = "results.jsonl"
# Workspace runners put the package's name before each line.
_OWN_LINE = re.compile(r"^.{0,200}(?:JSON report|Test results) written to.*verdictbot-probe/.*\n?", re.MULTILINE)
_PLACES = {
    **{name: name for name in ("node.cjs", "record.cjs", "reporter.cjs", "compiled.py")},
    **{f"bin/{tool}": "shim.sh" for tool in ("node", "go", "cargo")},
    "python/verdictbot_probe.py": "pytest_plugin.py",
}
# As an installed plugin, it is simply not found where PYTHONPATH is reset. One named in PYTEST_PLUGINS would be missed.
_PLUGIN = {
    "python/verdictbot_probe-1.dist-info/METADATA": b"Metadata-Version: 2.1\nName: verdictbot-probe\nVersion: 1\n",
    "python/verdictbot_probe-1.dist-info/entry_points.txt": b"[pytest11]\nverdictbot_probe = verdictbot_probe\n",
}


def observe(checkout: SandboxCheckout, command: Command) -> TestRun:
    """The command as it is. A failure in which a probe may have had a hand is not the change's."""
    trial = _probe(checkout, command, {"crosswise": False, "files": [], "goesOn": False})
    return TestRun(checkout.run(command)) if trial.run.exit and "verdictbot-probe/" in trial.run.tail else trial


def run_crosswise(checkout: SandboxCheckout, command: Command, files: Collection[str], *, goes_on: bool) -> TestRun:
    """Past the first failure and past any cache of results; only the tests of `files`, where the runner allows.

    With `goes_on`, a runner that has recorded its results exits 0, so that in `unit && e2e` both have their say.
    """
    return _probe(checkout, command, {"crosswise": True, "files": sorted(files), "goesOn": goes_on})


def _probe(checkout: SandboxCheckout, command: Command, orders: dict[str, object]) -> TestRun:
    if checkout.obstacle:
        return TestRun(checkout.run(command))
    session, step = checkout.session, command.step
    files = {place: File(_probe_file(name), "100755") for place, name in _PLACES.items()}
    files |= {place: File(data) for place, data in {**_PLUGIN, "orders.json": json.dumps(orders).encode()}.items()}
    session.put("probes.tar", archive(files))
    session.put("attach.sh", _probe_file("attach.sh"))
    session.take(_RESULTS)
    env = {"VERDICTBOT_PROBE_ROOT": posixpath.relpath(".", step.cwd)}
    run = checkout.run(
        command,
        env=env,
        prelude='. "$VERDICTBOT_EXCHANGE/attach.sh"; ',
        aside=" crosswise" if orders["crosswise"] else "",
    )
    run = run.model_copy(update={"tail": _OWN_LINE.sub("", run.tail).rstrip(), "log": _OWN_LINE.sub("", run.log)})
    return read_test_run(run, session.take(_RESULTS) or b"")


@cache
def _probe_file(name: str) -> bytes:
    return (resources.files("jobs.runners.probes") / name).read_bytes()
