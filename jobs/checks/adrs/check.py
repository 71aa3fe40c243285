"""The gate's `adr-sync` check: the form of the decision records, and whether the change follows them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from config.globs import matches
from config.policy import Policy
from config.text import plural
from jobs.checks.adrs.folders import adr_files, read_folder, record_text
from jobs.checks.adrs.form import conventions_of, find_problems
from jobs.checks.base import Check
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.formats.adr import number_of, read_adr
from jobs.formats.markdown import MAX_TEXT_LENGTH
from jobs.model.sources import Sources, is_product_file
from jobs.verdict.gate import limit_notes, with_gate_row
from jobs.workspace.change import Change

if TYPE_CHECKING:
    from jobs.model.model import Model

# A folder that the change leaves alone can only yield notes, which are not worth parsing more than this.
_UNTOUCHED_BYTES = 64_000


def check_adrs(
    change: Change, policy: Policy, *, instructions: Sequence[Document], model: "Model | None"
) -> CheckResult:
    before, after = adr_files(change.base, instructions), adr_files(change.head, instructions)
    folders = {folder: paths for folder, paths in after.items() if not matches(f"{folder}/", policy.ignore)}
    results = [_compare(change, before.get(folder, []), paths) for folder, paths in folders.items()]
    results.append(_deletions(change, [path for paths in before.values() for path in paths]))
    records = [path for paths in folders.values() for path in paths if number_of(path) is not None]
    results.append(_unread(change, records))
    if not records:
        headline = "No ADR folder with records named like `0001-title.md` was found."
        return with_gate_row("adr-sync", CheckResult.join(results), headline=headline, applies=False)

    headline = f"The change breaks nothing in the form of {plural(len(records), 'record')}"
    sources = Sources.of(change, policy)
    if model is None:
        headline += "; with no model, the code was not compared with them"
    elif any(map(is_product_file, sources.changed_files)):
        from jobs.checks.adrs.judge import judge_adrs

        read = (read_adr(path, record_text(change.head, path) or "") for path in records if sources.shows(path))
        accepted = [
            Document(record.path, record.text) for record in read if record.text and record.status in ("accepted", None)
        ]
        results.append(judge_adrs(model, change, sources, accepted))
        headline += f", and the model found no conflict with the {len(accepted):,} in force"
    return with_gate_row("adr-sync", CheckResult.join(results), headline=f"{headline}.")


def _compare(change: Change, old_paths: list[str], paths: list[str]) -> CheckResult:
    """A problem fails the check only if the base did not have it."""
    is_touched = not set(change.touched_paths).isdisjoint({*old_paths, *paths})
    if not is_touched and sum(change.head.entries[path].size for path in paths) > _UNTOUCHED_BYTES:
        return CheckResult()
    folder = read_folder(change.head, paths)
    old_folder = read_folder(change.base, old_paths or _moved_from(change, paths)) if is_touched else folder
    conventions = conventions_of(old_folder if old_folder.records else replace(folder, records=(), index=()))
    known = {problem.key for problem in find_problems(old_folder, conventions)}
    problems = find_problems(folder, conventions)
    older = [f"Older than this change: {problem.issue}" for problem in problems if problem.key in known]
    return CheckResult(
        tuple(problem.finding for problem in problems if problem.key not in known), notes=limit_notes(older)
    )


def _moved_from(change: Change, paths: list[str]) -> list[str]:
    """Moving the folder brings its problems along, and causes none."""
    return [file.old_path for path in paths if (file := change.by_path.get(path)) and file.old_path]


def _unread(change: Change, records: list[str]) -> CheckResult:
    """An unreadable record is undecided if the change touches it, and otherwise a note."""
    head = change.head
    paths = (path for path in records if head.entries[path].kind == "file" and record_text(head, path) is None)
    limit = f"a record is text of at most {MAX_TEXT_LENGTH:,} characters"
    notes = {path: f"`{path}` was not read: {limit}." for path in paths}
    undecided = (Undecided(code="unreadable-record", reason=notes[path]) for path in notes if path in change.by_path)
    return CheckResult(
        undecided=tuple(undecided), notes=limit_notes([notes[path] for path in notes if path not in change.by_path])
    )


def _deletions(change: Change, old_paths: list[str]) -> CheckResult:
    files = (change.by_path.get(path) for path in old_paths if number_of(path) is not None)
    deleted = [f"The change deletes the record `{file.path}`." for file in files if file and file.status == "deleted"]
    return CheckResult(notes=limit_notes(deleted))


def _run(context: ReviewContext) -> CheckResult:
    return check_adrs(context.change, context.policy, instructions=context.inputs.instructions, model=context.model)


CHECK = Check("adr-sync", _run, needs=("model",))
