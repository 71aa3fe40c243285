"""Check 2, `adr-sync`."""

from collections.abc import Sequence
from dataclasses import replace

from config.globs import matches
from config.policy import Policy
from config.text import plural
from jobs.checks.adrs.faults import find_faults, habits_of
from jobs.checks.adrs.folders import adr_files, read_folder, record_text
from jobs.checks.adrs.judge import judge_adrs
from jobs.checks.adrs.record import number_of, read_adr
from jobs.checks.base import Check
from jobs.checks.gate_result import conclude, few
from jobs.checks.model_context import product_files, sources_for
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.formats.markdown import MAX_TEXT_LENGTH
from jobs.model.model import Model
from jobs.workspace.change import Change

# A folder that the change leaves alone can only yield notes, which are not worth parsing more than this.
_UNTOUCHED_BYTES = 64_000


def check_adrs(change: Change, policy: Policy, *, instructions: Sequence[Document], model: Model | None) -> CheckResult:
    before, after = adr_files(change.base, instructions), adr_files(change.head, instructions)
    folders = {folder: paths for folder, paths in after.items() if not matches(f"{folder}/", policy.ignore)}
    seen = [_compare(change, before.get(folder, []), paths) for folder, paths in folders.items()]
    seen.append(_deletions(change, [path for paths in before.values() for path in paths]))
    records = [path for paths in folders.values() for path in paths if number_of(path) is not None]
    seen.append(_unread(change, records))
    if not records:
        headline = "No ADR folder with records named like `0001-title.md` was found."
        return conclude("adr-sync", CheckResult.join(seen), headline=headline, applies=False)

    headline = f"The change adds no fault of form to {plural(len(records), 'record')}"
    sources = sources_for(change, policy)
    if model is None:
        headline += "; with no model, the code was not held against them"
    elif product_files(change, sources):
        read = (read_adr(path, record_text(change.head, path) or "") for path in records if sources.shows(path))
        accepted = [Document(each.path, each.text) for each in read if each.text and each.status in ("accepted", None)]
        seen.append(judge_adrs(model, change, sources, accepted))
        headline += f", and the model found no conflict with the {len(accepted):,} in force"
    return conclude("adr-sync", CheckResult.join(seen), headline=f"{headline}.")


def _compare(change: Change, old_paths: list[str], paths: list[str]) -> CheckResult:
    """A fault fails the check only if the base did not have it."""
    is_touched = not set(change.touched_paths).isdisjoint({*old_paths, *paths})
    if not is_touched and sum(change.head.entries[path].size for path in paths) > _UNTOUCHED_BYTES:
        return CheckResult()
    folder = read_folder(change.head, paths)
    old_folder = read_folder(change.base, old_paths or _moved_from(change, paths)) if is_touched else folder
    habits = habits_of(old_folder if old_folder.records else replace(folder, records=(), index=()))
    known = {fault.key for fault in find_faults(old_folder, habits)}
    faults = find_faults(folder, habits)
    older = [f"Older than this change: {fault.issue}" for fault in faults if fault.key in known]
    return CheckResult(tuple(fault.finding for fault in faults if fault.key not in known), notes=few(older))


def _moved_from(change: Change, paths: list[str]) -> list[str]:
    """Moving the folder brings its faults along, and causes none."""
    return [file.old_path for path in paths if (file := change.by_path.get(path)) and file.old_path]


def _unread(change: Change, records: list[str]) -> CheckResult:
    """As with faults, only what the change touches holds it up."""
    head = change.head
    paths = (path for path in records if head.entries[path].kind == "file" and record_text(head, path) is None)
    limit = f"a record is text of at most {MAX_TEXT_LENGTH:,} characters"
    said = {path: f"`{path}` was not read: {limit}." for path in paths}
    gaps = (Undecided(code="unreadable-record", reason=said[path]) for path in said if path in change.by_path)
    return CheckResult(undecided=tuple(gaps), notes=few([said[path] for path in said if path not in change.by_path]))


def _deletions(change: Change, old_paths: list[str]) -> CheckResult:
    files = (change.by_path.get(path) for path in old_paths if number_of(path) is not None)
    deleted = [f"The change deletes the record `{file.path}`." for file in files if file and file.status == "deleted"]
    return CheckResult(notes=few(deleted))


def _run(context: ReviewContext) -> CheckResult:
    return check_adrs(context.change, context.policy, instructions=context.inputs.instructions, model=context.model)


CHECK = Check("adr-sync", _run, needs=("model",))
