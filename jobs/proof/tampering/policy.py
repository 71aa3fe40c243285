"""Edits to what verdictbot itself obeys. Unchecked, one green pull request would switch the gate off for the next."""

import re
from collections.abc import Iterator

from config.errors import PolicyError
from config.policy import Policy
from config.policy_file import POLICY_PATHS, parse_policy
from config.text import shorten
from jobs.contracts.findings import Finding
from jobs.documents.instructions import read_instructions
from jobs.proof.tampering.places import place_among
from jobs.proof.tampering.policy_commands import dropped_commands, meddling_setup
from jobs.proof.tampering.policy_keys import Loosening, loosenings
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_DECIDES_COMMANDS = re.compile(
    r"(?:^|/)(?:(?:claude|agents)\.md|package\.json|(?:gnu)?makefile|pyproject\.toml|setup\.(?:py|cfg)|pytest\.ini"
    r"|cargo\.toml|go\.mod|\.pre-commit-config\.yaml|pnpm-workspace\.yaml)$",
    re.I,
)
_ASK = "Undo this. If it is meant, a maintainer can waive this finding."


def weakened_policy(change: Change, in_force: Policy, trusted: Snapshot) -> Iterator[Finding]:
    old_path, new_path = _policy_path(change.base), _policy_path(change.head)
    path = new_path or old_path or POLICY_PATHS[0]
    is_edited = bool({*POLICY_PATHS, old_path, new_path}.intersection(change.touched_paths))
    if is_edited and new_path and change.head.entries.get(new_path) == trusted.entries.get(new_path, False):
        return  # the default branch has gained the same file since the change left it
    if not is_edited and (in_force.verify is not None or not _may_change_commands(change)):
        return
    try:
        old = _read(change.base, old_path) if is_edited else in_force
    except PolicyError:
        old = in_force
    try:
        new = _read(change.head, new_path) if is_edited else in_force
    except PolicyError as error:
        issue = f"The change leaves the policy file invalid, which would stop every review: {error}"
        yield Finding.of("policy-weakened", issue, anchor=str(error), path=path, suggestion="Mend the file.")
        return
    meddling = (Loosening("setup", f"now edits the repository with `{it}`") for it in meddling_setup(change, old, new))
    for key, words in (*loosenings(old, new), *meddling):
        subject = "With the policy file deleted," if old_path and not new_path else "In the policy,"
        issue = f"{subject} `{key}` {shorten(words, 200)}."
        _, line = place_among(change, [path], key.rpartition(".")[2])
        yield Finding.of("policy-weakened", issue, anchor=f"{key} {words}", path=path, line=line, suggestion=_ASK)
    yield from dropped_commands(change, old, new, path)


def _policy_path(snapshot: Snapshot) -> str | None:
    return next((snapshot.follow(path) or path for path in POLICY_PATHS if path in snapshot), None)


def _read(snapshot: Snapshot, path: str | None) -> Policy:
    if path is None:
        return Policy()
    if (text := snapshot.text(path)) is None:
        raise PolicyError(f"{path} is not a text file")
    return parse_policy(text, path)


def _may_change_commands(change: Change) -> bool:
    if any(map(_DECIDES_COMMANDS.search, change.touched_paths)):
        return True
    prose = {path for path in change.touched_paths if path.lower().endswith(".md")}
    return bool(prose) and any(each.source in prose for each in read_instructions(change.base, change.touched_paths))
