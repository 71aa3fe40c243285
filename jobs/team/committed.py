"""A team's files as a pull request has them, and the update to offer for them."""

import posixpath
import re
from collections.abc import Mapping

from jobs.context.inputs import Revisions
from jobs.contracts.requirements import Document
from jobs.contracts.team import TeamState
from jobs.formats.patch import file_patch
from jobs.team.books import MAX_BYTES, STATE_SUFFIX, Books, BrokenStateError, as_text, log_name, open_books
from jobs.workspace.snapshot import Snapshot

_STATE = re.compile(rf"plans/.+-{re.escape(STATE_SUFFIX)}")
_SPEC_SUFFIXES = ("prd.md", "spec.md", "session-spec.md")


def state_names(branch: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"plans/{name}-{STATE_SUFFIX}" for name in (branch, branch.replace("/", "-"))))


def spec_names(path: str, state: TeamState) -> tuple[list[str], list[str]]:
    """Those that the state file names, and those that its own name implies."""
    named = [posixpath.normpath(each) for each in (state.metadata.prd_path, state.metadata.spec_path) if each]
    return named, [path.removesuffix(STATE_SUFFIX) + suffix for suffix in _SPEC_SUFFIXES]


def find_state(revisions: Revisions) -> str | None:
    """The branch's own, else the one that the change adds or edits. Those of merged branches are history."""
    head, base = revisions.head.entries, revisions.base.entries
    paths = [path for path in head if _STATE.fullmatch(path)]
    own = [path for path in state_names(revisions.request.branch) if path in paths]
    found = own[:1] or [path for path in paths if head[path] != base.get(path)]
    if len(found) > 1:
        raise BrokenStateError(found[0], f"the change also has {found[1]}, and neither is named after the branch")
    return found[0] if found else None


def read_books(snapshot: Snapshot, path: str) -> Books:
    log = log_name(path)
    return open_books(path, _saved(snapshot, path), as_text(log, _saved(snapshot, log)) if log in snapshot else "")


def read_specs(revisions: Revisions, path: str, state: TeamState) -> list[Document]:
    """As the head words them and as the base did, so that neither a cut nor another `prd_path` drops a criterion."""
    named, implied = spec_names(path, state)
    specs = {
        Document(name, text): None
        for snapshot in (revisions.head, revisions.base)
        for name in (*named, *implied)
        if (text := snapshot.text(snapshot.follow(name) or name))
    }
    return list(specs)


def changed_files(path: str, before: Books, after: Books) -> dict[str, str]:
    texts = ((path, before.text, after.text), (log_name(path), before.log, after.log))
    return {name: new for name, old, new in texts if new != old}


def patch_for(update: Mapping[str, str], head: Snapshot) -> str:
    saved = {path: _saved(head, path).decode() for path in update if path in head}
    return "".join(file_patch(path, saved.get(path), text) for path, text in update.items())


def _saved(snapshot: Snapshot, path: str) -> bytes:
    entry = snapshot.entries[path]
    if entry.kind != "file" or entry.size > MAX_BYTES:
        raise BrokenStateError(path, f"it is not a plain file of at most {MAX_BYTES >> 20} MiB")
    return snapshot.repository.blob(entry.oid)
