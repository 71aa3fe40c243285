"""Which files of a change the checklist reads, and which it should read and cannot."""

from config.globs import matches
from config.policy import Policy
from jobs.contracts.findings import Undecided
from jobs.languages.nodes import line_of, lines_of
from jobs.languages.registry import FULLY_SUPPORTED, language_of
from jobs.languages.roles import is_test_data, role_of
from jobs.languages.source import Source
from jobs.workspace.change import Change, FileChange
from jobs.workspace.snapshot import MAX_TEXT_BYTES

_TOLERATED_ERROR_LINES = 3  # a construct that the grammar lacks costs a line or two, and the parser recovers
_IGNORE_IT = "add it to `ignore` in the policy"


def is_hand_written(file: FileChange, policy: Policy) -> bool:
    """Whether people keep this file by hand, going by its name, and the policy does not ignore it."""
    return (
        file.content not in ("symlink", "submodule")
        and role_of(file.path) not in ("vendored", "generated")
        and not is_test_data(file.path)
        and not matches(file.path, policy.ignore)
    )


def is_checked(file: FileChange, policy: Policy) -> bool:
    return language_of(file.path) is not None and is_hand_written(file, policy)


def unread_content(change: Change, file: FileChange) -> Undecided | None:
    """Why a file that is not text should have been, if it should."""
    language, blob = language_of(file.path), change.head.entries[file.path].oid
    is_only_renamed = file.old_path is not None and change.base.entries[file.old_path].oid == blob
    if language is None or not language.has_grammar or is_only_renamed:
        return None
    if language.syntax.is_other_format(file.path, change.head.repository.blob(blob)):
        return None
    if file.content == "oversized":
        return unread(file, f"it is over the limit of {MAX_TEXT_BYTES >> 20} MiB", f"Split it, or {_IGNORE_IT}")
    return unread(file, "its content is binary", f"Save it as UTF-8 text, or {_IGNORE_IT}")


def unread_minified(file: FileChange, line: int) -> Undecided:
    return unread(file, f"line {line} is minified code", f"Commit its source instead, or {_IGNORE_IT}")


def unread_syntax(file: FileChange, source: Source) -> Undecided | None:
    """Whether the parser failed among the added lines."""
    if source.language not in FULLY_SUPPORTED:
        return None
    for error in source.nodes("ERROR"):
        # Whole statements inside an error node are still understood. Its loose tokens are not.
        unparsed = {line_of(child) for child in error.children() if child.is_leaf() and "comment" not in child.kind()}
        unparsed = (unparsed or set(lines_of(error))) & file.added_lines
        if len(unparsed) > _TOLERATED_ERROR_LINES or (unparsed and len(error.text()) * 2 > len(source.text)):
            cause = f"it cannot be parsed from line {min(unparsed)} on"
            return unread(file, cause, f"Fix the syntax, or if it is valid, {_IGNORE_IT}")
    return None


def unread(file: FileChange, cause: str, fix: str) -> Undecided:
    return Undecided(code="unread-source", reason=f"The checklist could not read `{file.path}`: {cause}. {fix}.")
