"""Checks that a sandbox isolates, and explains the known reasons why bubblewrap cannot start."""

import os
import socket
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from shlex import quote

from config.text import shorten
from jobs.sandbox.base import SandboxError, SandboxResult, SandboxRun

_FAILURES = {
    "file": "a command can read the worker's files",
    "network": "a command can reach the worker's network",
    "processes": "a command can see the worker's processes",
    "variables": "a command can see the worker's environment",
    "privileges": "a command has privileges or can gain them",
    "system": "a command can write to the system's folders",
    "programs": "programs in the tree cannot be run (if the temporary folder is mounted noexec, set TMPDIR to another)",
}

# Each line prints only when its test passes, so one that cannot run counts as a failure.
_PROBE = """
[ ! -e {canary} ] && echo ok:file
net=$(readlink /proc/self/ns/net) && [ "$net" != {net} ] && ! (: </dev/tcp/127.0.0.1/{port}) && echo ok:network
pid=$(readlink /proc/self/ns/pid) && [ "$pid" != {pid} ] && echo ok:processes
names=$({{ env -0; cat /proc/[0-9]*/environ; }} | tr '\\n\\0' ' \\n' | cut -d= -f1)
[ -n "$names" ] && ! echo "$names" | grep -Fx {names} && echo ok:variables
locks=$(grep -cE '^(CapPrm:\\s0+|NoNewPrivs:\\s1)$' /proc/self/status)
[ "$(id -u)" != 0 ] && [ "$locks" = 2 ] && echo ok:privileges
[ ! -w /usr ] && [ ! -w /etc ] && [ ! -w / ] && echo ok:system
echo '#!/bin/sh' >program && chmod +x program && ./program && echo ok:programs
"""
_SET_BY_SHELLS = ("_", "PWD", "OLDPWD", "SHLVL")


def check_isolation(run: Callable[[SandboxRun], SandboxResult], folder: Path, own_variables: Collection[str]) -> None:
    """Try to reach a file in `folder`, a listener and the environment of this process. Raises SandboxError."""
    canary = folder / "canary"
    canary.touch()
    private = [name for name in os.environ if name not in own_variables and name not in _SET_BY_SHELLS]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = _PROBE.format(
            canary=quote(str(canary)),
            port=listener.getsockname()[1],
            names=" ".join(f"-e {quote(name)}" for name in (*private, "VERDICTBOT_PRIVATE_KEY")),
            **{kind: quote(_own_namespace(kind)) for kind in ("net", "pid")},
        )
        result = run(SandboxRun(script, timeout=60))
    if result.stopped:
        raise SandboxError(f"The sandbox's self-test {result.stopped}. Check the VERDICTBOT_SANDBOX_* caps.")
    if failures := [failure for name, failure in _FAILURES.items() if f"ok:{name}" not in result.output.split()]:
        raise SandboxError(f"The sandbox failed its self-test, so nothing is run in it: {'; '.join(failures)}.")


def _own_namespace(kind: str) -> str:
    link = Path("/proc/self/ns", kind)
    return str(link.readlink()) if link.is_symlink() else "none"  # macOS has none


def machine_facts() -> dict[str, bool]:
    def reads(name: str, value: str) -> bool:
        path = Path("/proc/sys", name)
        return os.access(path, os.R_OK) and path.read_text().strip() == value

    return {
        "container": Path("/.dockerenv").exists() or Path("/run/.containerenv").exists(),
        "apparmor": reads("kernel/apparmor_restrict_unprivileged_userns", "1"),
        "no_namespaces": reads("user/max_user_namespaces", "0") or reads("kernel/unprivileged_userns_clone", "0"),
    }


def explain_failure(message: str, facts: Mapping[str, bool]) -> str:
    return f"{shorten(message, 500).rstrip('.')}. {_fix_for(message, facts)}"


def _fix_for(message: str, facts: Mapping[str, bool]) -> str:
    if "Unknown option" in message:
        return "Install bubblewrap 0.5 or newer."
    fixes = []
    if facts["container"]:
        fixes.append(
            "A container blocks the namespaces that bubblewrap needs. Run it as a user other than root, with "
            "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
            "--security-opt systempaths=unconfined`."
        )
    if facts["apparmor"]:
        fixes.append(
            "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Give /usr/bin/bwrap a profile that allows "
            "`userns`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` on the host."
        )
    if facts["no_namespaces"]:
        fixes.append(
            "User namespaces are switched off. Set the sysctl `user.max_user_namespaces` above 0, and "
            "`kernel.unprivileged_userns_clone` to 1 where it exists."
        )
    return " ".join(fixes) or "Check that `bwrap --unshare-all --ro-bind / / --proc /proc true` works for this user."
