"""Finds changed code that escapes the other checks. What no planned command covers is already among the inputs."""

from config.globs import matches
from config.text import name_some
from jobs.checks.base import Check
from jobs.context.context import ReviewContext
from jobs.context.inputs import uncovered_code
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.languages.generated import known_as_generated, passes_for_generated
from jobs.languages.registry import language_of
from jobs.languages.roles import is_marked_generated, is_test_data, role_of
from jobs.workspace.change import Change, FileChange


def _left_unchecked(context: ReviewContext) -> CheckResult:
    """A linter that could not be installed may have been all that covered a file."""
    if not context.commands.left_out:
        return CheckResult()
    commands = [result.planned for result in context.commands.results]
    return CheckResult(undecided=uncovered_code(context.inputs.revisions, context.change, commands).undecided)


def _unread_code(context: ReviewContext) -> CheckResult:
    change = context.change
    claimed = [
        file.path
        for file in change.files
        if _is_new_claim(change, file) and not matches(file.path, context.policy.ignore)
    ]
    known = known_as_generated(context.inputs.revisions.trusted, change.head, claimed)
    if not (paths := [path for path in claimed if path not in known]):
        return CheckResult()
    finding = Finding.of(
        "unread-code",
        f"New code was not read, because its name or header says that it is generated or vendored: {name_some(paths)}. "
        "Nothing on the default branch confirms that.",
        anchor="\n".join(paths),
        path=paths[0],
        suggestion="If it is written by hand, move it or remove the header. Otherwise mark it on the default branch: "
        "`linguist-generated` or `linguist-vendored` in `.gitattributes`, or `ignore` in the policy.",
    )
    return CheckResult((finding,))


def _is_new_claim(change: Change, file: FileChange) -> bool:
    if file.status not in ("added", "renamed") or not language_of(file.path) or is_test_data(file.path):
        return False
    if file.old_path and passes_for_generated(change.base, file.old_path):
        return False
    return role_of(file.path) in ("generated", "vendored") or is_marked_generated(change, file)


LEFT_UNCHECKED = Check("left-unchecked", _left_unchecked, needs=("sandbox",))
UNREAD_CODE = Check("unread-code", _unread_code)
