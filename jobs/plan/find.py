"""Finds the plan: by its path, in a change, or in what people wrote."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from config.globs import matches
from config.text import shorten
from jobs.contracts.requirements import Document
from jobs.formats.markdown import Heading, Item
from jobs.plan.document import Plan, PlanError, PlanFile, refuse_oversized
from jobs.plan.layout import layout_of
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

REPORT_MARK = "<!-- verdictbot: plan review -->"
REPORT_SUFFIX = "_review.md"

_DOCUMENTS = (".md", ".markdown", ".mdx")
_FOLDER = re.compile(
    r"(?:^|/)(?:\.kiro/specs/[^/]+|openspec/changes/(?!archive/)[^/]+|(?P<kit>specs/[^/]+))(?=/)", re.I
)
_NOT_IN_FORCE = re.compile(r"(?:^|/)(?:examples?|samples?|templates?|fixtures?|testdata|node_modules)/", re.I)
_PLAN_HEADING = re.compile(r"(?<!test )\b(?:plan|design|proposal|approach|implementation steps)\b", re.I)


class NoPlanError(PlanError):
    """None was found, or several were: someone has to name it."""

    def __init__(self, candidates: Sequence[str] = ()) -> None:
        listed = ", ".join(shorten(each, 120) for each in candidates[:10]) + (", …" if candidates[10:] else "")
        super().__init__(
            f"There are several plans: {listed}. Name one." if listed else "No plan was found. Name its path."
        )
        self.candidates = tuple(candidates)


def find_plan(change: Change, patterns: Sequence[str], path: str | None = None, texts: Iterable[Document] = ()) -> Plan:
    """The path given; else the one plan that the change touches; else the first of `texts` that holds a plan."""
    if path:
        return plan_at(change.head, path)
    if len(changed := changed_plans(change, patterns)) > 1:
        raise NoPlanError(changed)
    if plan := (plan_at(change.head, changed[0]) if changed else plan_in(texts)):
        return plan
    raise NoPlanError


def changed_plans(change: Change, patterns: Sequence[str]) -> list[str]:
    return plans_among(change.head, (file.path for file in change.files if file.status != "deleted"), patterns)


def plans_among(head: Snapshot, paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The plans that these files are, or are part of."""
    documents = (path for path in paths if path.lower().endswith(_DOCUMENTS) and not _is_own_report(head, path))
    found = (_folder_of(head, path) or (path if _is_single(path, patterns) else None) for path in documents)
    return list(dict.fromkeys(each for each in found if each))


def plan_at(head: Snapshot, given: str) -> Plan:
    """A file, or all the Markdown in a folder."""
    path, shown = posixpath.normpath(given), shorten(given, 200)
    if path.startswith("/") or path.split("/")[0] == "..":
        raise PlanError(f"{shown} is outside the repository.")
    if _is_own_report(head, path):
        raise PlanError(f"{shown} is a review that verdictbot wrote, not a plan.")
    inside = (each for each in head.entries if each.startswith(f"{path}/") and each.lower().endswith(_DOCUMENTS))
    paths = [path] if path in head else [each for each in inside if not _is_own_report(head, each)]
    if not paths:
        raise PlanError(f"The repository has no file {shown}, and no such folder with Markdown in it.")
    if other := next((each for each in paths if head.entries[each].kind != "file"), None):
        raise PlanError(f"{other} is a {head.entries[other].kind}, which is never followed. Name the file itself.")
    refuse_oversized(path, [head.entries[each].size for each in paths])
    # Tasks come last, as a step that is added goes at the end.
    paths.sort(key=lambda each: posixpath.basename(each).lower() == "tasks.md")
    return Plan(path, tuple(PlanFile.read(each, head.repository.blob(head.entries[each].oid)) for each in paths))


def plan_in(texts: Iterable[Document]) -> Plan | None:
    """The first text with a heading that announces a plan, and steps under it. Pass none that a bot wrote."""
    for each in texts:
        blocks = layout_of(each.text).blocks if REPORT_MARK not in each.text else ()
        titled = (
            at for at, block in enumerate(blocks) if isinstance(block, Heading) and _PLAN_HEADING.search(block.text)
        )
        if sum(isinstance(block, Item) for block in blocks[next(titled, len(blocks)) :]) >= 2:
            return Plan(each.source, (PlanFile.read(each.source, each.text.encode(errors="replace")),), False)
    return None


def report_path(plan_path: str) -> str:
    stem, suffix = posixpath.splitext(plan_path)
    return (stem if suffix.lower() in _DOCUMENTS else plan_path) + REPORT_SUFFIX


def _is_single(path: str, patterns: Sequence[str]) -> bool:
    return matches(path, patterns) and posixpath.basename(path).lower() != "readme.md"


def _folder_of(head: Snapshot, path: str) -> str | None:
    found = _FOLDER.search(path)
    if not found or _NOT_IN_FORCE.search(path[: found.start() + 1]):
        return None
    folder = path[: found.end()]
    is_plan = not found["kit"] or f"{folder}/plan.md" in head or f"{folder}/tasks.md" in head
    return folder if is_plan and "openspec/changes/archive/" not in path else None


def _is_own_report(head: Snapshot, path: str) -> bool:
    """A name and a mark alone would let any plan go unreviewed, so the plan that it reports on must be there too."""
    if not path.endswith(REPORT_SUFFIX) or not (head.text(path) or "").startswith(REPORT_MARK):
        return False
    stem = path.removesuffix(REPORT_SUFFIX)
    return any(each != path and (report_path(each) == path or each.startswith(f"{stem}/")) for each in head.entries)
