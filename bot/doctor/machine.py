"""Git, the sandbox, and the toolchains that really start inside it."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bot.doctor.result import DoctorResult
from jobs.ecosystems.registry import all_toolchains
from jobs.sandbox.base import Sandbox, SandboxError, SandboxResult, SandboxRun, default_sandbox
from jobs.workspace.git import Repository, run_git
from jobs.workspace.snapshot import Snapshot

_OLDEST_GIT = (2, 32)  # the first to take all its configuration from variables
_VERSION = re.compile(r"\d{1,4}(?:\.\d{1,4}){1,2}")
_TOOLS = {"make": "--version", "cc": "--version", **all_toolchains().version_options}
_VERSION_SCRIPT = 'if command -v {0} >/dev/null; then out=$({0} {1} 2>&1); echo {0} $? $(echo "$out" | head -n 3); fi'
_INSTALL_TOOLS = "Install what your repositories build with on the worker's PATH, or name an image in `sandbox.image`."


def check_git() -> Iterator[DoctorResult]:
    version = _version_in(run_git(["--version"], cwd=Path("/")).decode(errors="replace"))
    if version and tuple(map(int, version.split("."))) >= _OLDEST_GIT:
        yield DoctorResult("git", "ok", version)
    else:
        fix = "Install git {}.{} or newer.".format(*_OLDEST_GIT)
        yield DoctorResult("git", "fail", f"Version {version} is too old.", fix)


def check_sandbox() -> Iterator[DoctorResult]:
    sandbox = default_sandbox()
    try:
        sandbox.check()
        outcome = _run_in(sandbox, "\n".join(_VERSION_SCRIPT.format(*tool) for tool in sorted(_TOOLS.items())))
    except SandboxError as error:
        yield DoctorResult("sandbox", "fail", "No command can run, so no review that has one can pass.", str(error))
        return
    yield DoctorResult("sandbox", "ok", "It passed its test of isolation.")
    yield check_toolchains(outcome)


def check_toolchains(outcome: SandboxResult) -> DoctorResult:
    """Each line of the output has a program, its exit code, and its version output."""
    if outcome.stopped:
        fix = "Check the VERDICTBOT_SANDBOX_* caps."
        return DoctorResult("toolchains", "fail", f"Asking for their versions {outcome.stopped}.", fix)
    rows = [words for line in outcome.output.splitlines() if len(words := line.split()) > 1 and words[0] in _TOOLS]
    working = {name: _version_in(" ".join(output)) for name, code, *output in rows if code == "0"}
    found = ", ".join(f"{name} {version}".strip() for name, version in working.items())
    if broken := [name for name, code, *_ in rows if code != "0"]:
        fix = "Add the folders that they need to VERDICTBOT_SANDBOX_SHOW, or put their own `bin` folders on PATH."
        found = f"On PATH, but failing in the sandbox: {', '.join(broken)}. Working: {found or 'none'}."
        return DoctorResult("toolchains", "warn", found, fix)
    if not working:
        return DoctorResult("toolchains", "warn", "The sandbox has no usual compiler or interpreter.", _INSTALL_TOOLS)
    absent = ", ".join(sorted(_TOOLS.keys() - working.keys()))
    return DoctorResult("toolchains", "ok", found + (f". Not there: {absent}." if absent else ""))


def _run_in(sandbox: Sandbox, script: str) -> SandboxResult:
    with tempfile.TemporaryDirectory() as folder, Repository.create(Path(folder)) as repository:
        tree = repository.git("mktree").decode().strip()
        author = {"user.name": "verdictbot", "user.email": "verdictbot@localhost"}
        commit = repository.git("commit-tree", tree, "-m", "Empty", config=author).decode().strip()
        with sandbox.session(Snapshot(repository, commit)) as session:
            return session.run(SandboxRun(script, timeout=120))


def _version_in(text: str) -> str:
    return found[0] if (found := _VERSION.search(text)) else ""
