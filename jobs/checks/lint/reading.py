"""Which files of a change the checklist reads, and which it should read and cannot."""

import re

from config.globs import matches
from config.policy import Policy
from jobs.contracts.findings import Undecided
from jobs.languages.nodes import line_of, lines_of
from jobs.languages.registry import FULLY_SUPPORTED, language_of
from jobs.languages.roles import is_test_data, role_of
from jobs.languages.source import Source, has_grammar
from jobs.workspace.change import Change, FileChange
from jobs.workspace.snapshot import MAX_TEXT_BYTES

_VIDEO_PACKET_BYTES = 188  # MPEG transport streams share the suffix .ts
_VIDEO_SYNC_BYTE = b"G"
_MAX_LINE_CHARACTERS = 50_000
_MAX_STATEMENTS_A_LINE = 500
_STATEMENT_END = re.compile(r"[;})]")
_TOLERATED_ERROR_LINES = 3  # a construct that the grammar lacks costs a line or two, and the parser recovers
_IGNORE_IT = "add it to `ignore` in the policy"


def is_checked(file: FileChange, policy: Policy) -> bool:
    """Whether this is code that people keep by hand, going by its name."""
    return (
        file.content not in ("symlink", "submodule")
        and role_of(file.path) in ("source", "script", "test")
        and language_of(file.path) is not None
        and not is_test_data(file.path)
        and not matches(file.path, policy.ignore)
    )


def unread_content(change: Change, file: FileChange) -> Undecided | None:
    """Why a file that is not text should have been, if it should."""
    if not has_grammar(file.path) or _is_only_renamed(change, file) or _is_video(change, file):
        return None
    if file.content == "oversized":
        return unread(file, f"it is over the limit of {MAX_TEXT_BYTES >> 20} MiB", f"Split it, or {_IGNORE_IT}")
    return unread(file, "its content is binary", f"Save it as UTF-8 text, or {_IGNORE_IT}")


def unread_minified(file: FileChange, source: Source) -> Undecided | None:
    """Finding a node's place costs the length of its line, so a program on one line would take hours."""
    for number, line in enumerate(source.lines, 1):
        if len(line) > _MAX_LINE_CHARACTERS and len(_STATEMENT_END.findall(line)) > _MAX_STATEMENTS_A_LINE:
            return unread(file, f"line {number} is minified code", f"Commit its source instead, or {_IGNORE_IT}")
    return None


def unread_syntax(file: FileChange, source: Source) -> Undecided | None:
    """Whether the parser lost its way among the added lines."""
    if source.language not in FULLY_SUPPORTED:
        return None
    for error in source.nodes("ERROR"):
        # Whole statements inside an error node are still understood. Its loose tokens are not.
        lost = {line_of(child) for child in error.children() if child.is_leaf() and "comment" not in child.kind()}
        lost = (lost or set(lines_of(error))) & file.added_lines
        if len(lost) > _TOLERATED_ERROR_LINES or (lost and len(error.text()) * 2 > len(source.text)):
            cause = f"it cannot be parsed from line {min(lost)} on"
            return unread(file, cause, f"Mend the syntax, or if it is valid, {_IGNORE_IT}")
    return None


def _is_only_renamed(change: Change, file: FileChange) -> bool:
    return file.old_path is not None and change.base.entries[file.old_path].oid == change.head.entries[file.path].oid


def _is_video(change: Change, file: FileChange) -> bool:
    if not file.path.lower().endswith((".ts", ".mts")):
        return False
    data = change.head.repository.blob(change.head.entries[file.path].oid)
    # Camcorders put four bytes of time before each packet.
    starts = (data[::_VIDEO_PACKET_BYTES], data[4 :: _VIDEO_PACKET_BYTES + 4])
    return any(each and not each.strip(_VIDEO_SYNC_BYTE) for each in starts)


def unread(file: FileChange, cause: str, cure: str) -> Undecided:
    return Undecided(code="unread-source", reason=f"The checklist could not read `{file.path}`: {cause}. {cure}.")
