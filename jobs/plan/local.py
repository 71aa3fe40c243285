"""The plan and the standards, for a review on someone's own machine."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from config.text import decode
from jobs.contracts.requirements import Document
from jobs.plan.document import MAX_PLAN_BYTES, Plan, PlanError, PlanFile, refuse_oversized
from jobs.plan.find import REPORT_SUFFIX, NoPlanError, changed_plans, plan_at, plan_in, plans_among
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot


def plan_named(head: Snapshot, root: Path, given: Path, *, is_working_tree: bool) -> Plan:
    """From the current folder if that is in the repository and has it, else from the repository's root."""
    here = Path.cwd() / given
    path = here if Path.cwd().is_relative_to(root) and os.path.lexists(here) else root / given
    path = Path(os.path.normpath(path))
    if not path.is_relative_to(root):
        path = path.parent.resolve() / path.name
    if path.is_relative_to(root):
        name = path.relative_to(root).as_posix()
        is_ignored = is_working_tree and name not in head and path.is_file() and path.resolve() == path
        return _read(path) if is_ignored else plan_at(head, name)
    if path.parent == _personal_plans().resolve():
        return _read(path)
    raise PlanError(f"{given} is outside the repository.")


def likeliest_plan(change: Change, root: Path, patterns: Sequence[str], texts: Sequence[Document]) -> Plan:
    """As on a pull request; failing that, the newest under the plan paths, `Docs/` or `~/.claude/plans/`."""
    head = change.head
    if len(changed := changed_plans(change, patterns)) > 1:
        raise NoPlanError(changed)
    if plan := (plan_at(head, changed[0]) if changed else plan_in(texts)):
        return plan
    if kept := plans_among(head, head.entries, [*patterns, "Docs/**"]):
        return plan_at(head, max(kept, key=lambda path: (_changed_at(root / path), path)))
    if personal := [path for path in _personal_plans().glob("*.md") if not path.name.endswith(REPORT_SUFFIX)]:
        return _read(max(personal, key=_changed_at))
    raise NoPlanError


def personal_standards(root: Path) -> tuple[Document, ...]:
    """The user's own CLAUDE.md, and Claude Code's memory of this project alone."""
    project = re.sub(r"[^A-Za-z0-9]", "-", str(root))
    found = []
    for source, name in (
        ("the user's CLAUDE.md", "CLAUDE.md"),
        ("project memory", f"projects/{project}/memory/MEMORY.md"),
    ):
        with suppress(OSError), (Path.home() / ".claude" / name).open("rb") as file:
            found.append(Document(source, decode(file.read(MAX_PLAN_BYTES))))
    return tuple(found)


def _personal_plans() -> Path:
    return Path.home() / ".claude" / "plans"


def _changed_at(path: Path) -> float:
    return max((each.lstat().st_mtime for each in (path, *path.glob("**/*.md")) if os.path.lexists(each)), default=0)


def _read(path: Path) -> Plan:
    if path.is_symlink():
        raise PlanError(f"{path} is a symlink, which is never followed. Name the file itself.")
    if not path.is_file():
        raise PlanError(f"There is no file {path}.")
    refuse_oversized(str(path), [path.stat().st_size])
    return Plan(str(path), (PlanFile.read(path.name, path.read_bytes()),), in_repository=False)
