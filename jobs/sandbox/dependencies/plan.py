"""Splits a set-up into what can be done ahead, from lock files and manifests alone, and what is left."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from jobs.contracts.requirements import Command
from jobs.sandbox.dependencies import go, node, python
from jobs.sandbox.dependencies.install import Folder, Install, UncacheableError
from jobs.workspace.snapshot import Snapshot, TreeEntry

# One program and its words, with nothing for a shell to decide.
_PLAIN = re.compile(r"""(?:[\w@+=:,./~\[\] -]|'[^'\n]*'|"[^"$`\\\n]*")++""")
_IF_MISSING = re.compile(r"command -v [\w.-]+ \|\| (?:\((.*)\)|([^&]*))")
_PIP = re.compile(r"((?:[\w.~/-]*/)?(?:pip3?|python3? -m pip)) install ")
_VENV = re.compile(r"python(3(\.[0-9]+)?)? -m venv (--[a-z-]+ )*(~/)?\.?\w[\w.-]*")
_MANAGERS = {"npm": node.npm, "pnpm": node.pnpm, "uv": python.uv, "go": go.modules}


@dataclass(frozen=True)
class Stage:
    """What makes one entry of the cache: these commands, in a tree of these files."""

    commands: tuple[Command, ...]
    files: Mapping[str, TreeEntry]


@dataclass(frozen=True)
class Plan:
    ahead: Stage
    after: tuple[str, ...]
    """What is left of each of the first set-up commands, which may be nothing. The others run as they are."""


def plan_setup(setup: Sequence[Command], snapshot: Snapshot) -> Plan:
    """Stops at the first command that it does not know, as that may change what the later ones do."""
    ahead, after, files = [], [], dict[str, TreeEntry]()
    is_ordered = False
    for command in setup:
        installs, rest = _installs(command.step.run, Folder(snapshot, command.step.cwd))
        if not installs:
            break
        left = []
        for text, install in installs:
            # pip's later word overrules its earlier one, so what follows a repeated install is repeated too.
            left.append(text if is_ordered and _PIP.match(text) else install.after)
            is_ordered = is_ordered or install.after == text
            files |= {path: snapshot.entries[path] for path in install.files}
        script = _chain([install.ahead for _, install in installs])
        ahead += [replace(command, step=command.step.model_copy(update={"run": script}))] if script else []
        after.append(_chain([*left, *rest]))
        if rest:
            break
    return Plan(Stage(tuple(ahead), dict(sorted(files.items()))), tuple(after))


def _chain(scripts: Sequence[str]) -> str:
    return " && ".join(filter(None, scripts))


def _installs(script: str, folder: Folder) -> tuple[list[tuple[str, Install]], list[str]]:
    """The leading parts of an `&&` chain that are known installs, and the other parts."""
    script = script.strip()
    if guarded := _IF_MISSING.fullmatch(script):
        inner, rest = _installs(guarded[1] or guarded[2] or "", folder)
        is_tool = not rest and not any(install.after or install.files for _, install in inner)
        return ([(script, Install(script))], []) if is_tool else ([], [script])
    parts = script.split(" && ")
    installs: list[tuple[str, Install]] = []
    for part in parts:
        try:
            installs.append((part, _install(part, folder)))
        except (UncacheableError, ValueError, RecursionError):  # the command itself will say what is wrong with a file
            break
    return installs, parts[len(installs) :]


def _install(part: str, folder: Folder) -> Install:
    if not _PLAIN.fullmatch(part):
        raise UncacheableError
    program, *arguments = shlex.split(part)
    if _VENV.fullmatch(part):
        install = Install(part)
    elif pip := _PIP.match(part):
        install = python.pip(part, pip[1], shlex.split(part[pip.end() :]), folder)
    elif program in _MANAGERS and arguments:
        install = _MANAGERS[program](part, arguments, folder)
    else:
        raise UncacheableError
    entries = [folder.snapshot.entries.get(path) for path in install.files]
    if not all(entry and entry.kind == "file" for entry in entries):
        raise UncacheableError
    return install
