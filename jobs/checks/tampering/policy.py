"""Edits to what verdictbot itself obeys. Unchecked, one green pull request would switch the gate off for the next."""

import re
from collections.abc import Iterator

from config.errors import PolicyError
from config.policy import Policy
from config.policy_file import POLICY_PATHS, parse_policy
from config.text import shorten
from jobs.checks.tampering.places import place_among
from jobs.checks.tampering.policy_commands import dropped_commands, meddling_setup
from jobs.checks.tampering.policy_keys import Loosening, loosenings
from jobs.contracts.findings import Finding, Phrase
from jobs.discovery.instructions import read_instructions
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot, TreeEntry

_DECIDES_COMMANDS = re.compile(
    r"(?:^|/)(?:(?:claude|agents)\.md|package\.json|(?:gnu)?makefile|pyproject\.toml|setup\.(?:py|cfg)|pytest\.ini"
    r"|cargo\.toml|go\.mod|\.pre-commit-config\.yaml|pnpm-workspace\.yaml)$",
    re.I,
)
_ASK = "Undo this. If it is meant, a maintainer can waive this finding."


def weakened_policy(change: Change, in_force: Policy, trusted: Snapshot) -> Iterator[Finding]:
    old_paths, new_paths = _policy_paths(change.base), _policy_paths(change.head)
    old_file, new_file = _contents(change.base, old_paths), _contents(change.head, new_paths)
    # The default branch may have gained the same file since the change left it.
    is_edited = new_file != old_file and (not new_file or new_file != _contents(trusted, _policy_paths(trusted)))
    if not is_edited and (in_force.verify is not None or not _may_change_commands(change)):
        return
    path = [*new_paths, *old_paths, POLICY_PATHS[0]][0]
    try:
        old = _read(change.base, old_paths) if is_edited else in_force
    except PolicyError:
        old = in_force
    try:
        new = _read(change.head, new_paths) if is_edited else in_force
    except PolicyError as error:
        # The parser's message is the key here, so to reword that changes this id.
        issue = f"The change leaves the policy file invalid, which would stop every review: {error}"
        yield Finding.of("policy-weakened", issue, anchor=str(error), path=path, suggestion="Mend the file.")
        return
    meddling = (
        Loosening("setup", Phrase(key=f"now edits the repository with `{it}`"))
        for it in meddling_setup(change, old, new)
    )
    for key, words in (*loosenings(old, new), *meddling):
        subject = "With the policy file deleted," if old_paths and not new_paths else "In the policy,"
        issue = f"{subject} `{key}` {shorten(words.text, 200)}."
        _, line = place_among(change, [path], key.rpartition(".")[2])
        yield Finding.of("policy-weakened", issue, anchor=f"{key} {words.key}", path=path, line=line, suggestion=_ASK)
    yield from dropped_commands(change, old, new, path)


def _policy_paths(snapshot: Snapshot) -> list[str]:
    return [snapshot.follow(path) or path for path in snapshot.entries if path.lower() in POLICY_PATHS]


def _contents(snapshot: Snapshot, paths: list[str]) -> list[TreeEntry]:
    return [snapshot.entries[path] for path in paths]


def _read(snapshot: Snapshot, paths: list[str]) -> Policy:
    if not paths:
        return Policy()
    if len(paths) > 1:
        raise PolicyError(f"there are two, {paths[0]} and {paths[1]}")
    if (text := snapshot.text(paths[0])) is None:
        raise PolicyError(f"{paths[0]} is not a text file")
    return parse_policy(text, paths[0])


def _may_change_commands(change: Change) -> bool:
    if any(map(_DECIDES_COMMANDS.search, change.touched_paths)):
        return True
    prose = {path for path in change.touched_paths if path.lower().endswith(".md")}
    return bool(prose) and any(each.source in prose for each in read_instructions(change.base, change.touched_paths))
