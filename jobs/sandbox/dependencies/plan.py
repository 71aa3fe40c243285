"""Divides a setup into what can be done ahead, from lock files and manifests alone, and what is left."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import NamedTuple

from jobs.contracts.requirements import Command
from jobs.ecosystems.install import (
    CachedInstall,
    CacheFunction,
    DiscoveredSetup,
    Install,
    InstallCommand,
    InstallFolder,
    UncacheableError,
)
from jobs.ecosystems.registry import ecosystems
from jobs.formats.shell import split_at_and, words_of
from jobs.workspace.snapshot import Snapshot, TreeEntry

# One program and its words, with nothing for a shell to decide.
_PLAIN = re.compile(r"""(?:[\w@+=:,./~\[\] -]|'[^'\n]*'|"[^"$`\\\n]*")++""")
_UNLESS_FOUND = re.compile(r"command -v ([\w.-]+) \|\| (?:\((.*)\)|([^&]*))")


class CacheInputs(NamedTuple):
    """What makes one entry of the cache: these commands, in a tree of these files."""

    commands: tuple[Command, ...]
    files: Mapping[str, TreeEntry]


class SetupPlan(NamedTuple):
    ahead: CacheInputs
    after: tuple[str, ...]  # what is left of the first setup commands, if anything; the others run as they are


def plan_setup(setup: Sequence[Command], snapshot: Snapshot) -> SetupPlan:
    """Stops at the first command that it does not know, as that may change what the later ones do."""
    ahead, after, files = [], [], dict[str, TreeEntry]()
    has_repeated = False
    for command in setup:
        install = command.install if isinstance(command, DiscoveredSetup) else _parse(command)
        known, rest = _divide(install, command.step.run, InstallFolder(snapshot, command.step.cwd))
        if not known:
            break
        left = []
        for text, cached in known:
            left.append(text if has_repeated and cached.overrides_earlier else cached.after)
            has_repeated = has_repeated or cached.after == text
            files |= {path: snapshot.entries[path] for path in cached.files}
        if script := _chain([cached.ahead for _, cached in known]):
            ahead.append(Command(command.step.model_copy(update={"run": script}), command.source))
        after.append(_chain([*left, *rest]))
        if rest:
            break
    return SetupPlan(CacheInputs(tuple(ahead), dict(sorted(files.items()))), tuple(after))


def _chain(scripts: Sequence[str]) -> str:
    return " && ".join(filter(None, scripts))


def _parse(command: Command) -> Install:
    """A line of the policy's `setup`. A part of it that is not plain gets no words, and so is never recognised."""
    script = command.step.run.strip()
    guarded = _UNLESS_FOUND.fullmatch(script)
    parts = split_at_and((guarded[2] or guarded[3] or "") if guarded else script)
    commands = tuple(InstallCommand(part, tuple(words_of(part)) if _PLAIN.fullmatch(part) else ()) for part in parts)
    return Install(commands, command.step.cwd, command.source, guarded[1] if guarded else None)


def _divide(install: Install, script: str, folder: InstallFolder) -> tuple[list[tuple[str, CachedInstall]], list[str]]:
    """The leading commands that can be cached, each after its text, and the texts of the others."""
    known = []
    for command in install.commands:
        if not (cached := _cached_install(command, folder)):
            break
        known.append((command.text, cached))
    rest = [command.text for command in install.commands[len(known) :]]
    if not install.unless_found:
        return known, rest
    is_tool = not rest and not any(cached.after or cached.files for _, cached in known)
    return ([(script, CachedInstall(script))], []) if is_tool else ([], [script])


def _cached_install(command: InstallCommand, folder: InstallFolder) -> CachedInstall | None:
    names = filter(None, (ecosystem.cache_function for ecosystem in ecosystems()))
    functions: Iterator[CacheFunction] = map(resolve_name, names)
    answers = (function(command, folder) for function in functions)
    try:
        cached = next(filter(None, answers), None) if command.words else None
    except (UncacheableError, ValueError, RecursionError):  # the command itself will say what is wrong with a file
        return None
    entries = [folder.snapshot.entries.get(path) for path in cached.files] if cached else []
    return cached if all(entry and entry.kind == "file" for entry in entries) else None
