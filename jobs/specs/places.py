"""Where each format keeps its spec, and the file that records progress on it."""

import re
from dataclasses import dataclass
from typing import Literal

from jobs.languages.roles import role_of

Format = Literal["hyperteam", "ralph", "spec-kit", "kiro", "openspec"]

_PATTERNS: dict[Format, str] = {
    "hyperteam": r"(?P<stem>plans/(?P<name>.+))-(?:prd|spec)\.md",
    "ralph": r"tasks/prd-(?P<name>[^/]+)\.md|prd\.json",
    "kiro": r"(?P<folder>\.kiro/specs/(?P<name>[^/]+)/)requirements\.md",
    "openspec": r"(?P<folder>openspec/changes/(?:archive/)?(?P<name>[^/]+)/)specs/.+/spec\.md",
    "spec-kit": r"(?<!openspec/)(?P<folder>specs/(?P<name>[^/]+)/)spec\.md",
}
_PLACES = {form: re.compile(rf"(?:^|(?<=/))(?:{pattern})$", re.I) for form, pattern in _PATTERNS.items()}
_NOT_IN_FORCE = re.compile(r"(?:^|/)(?:examples?|samples?|templates?|fixtures?|testdata|tests?|archived?)/", re.I)
_TEAM_BOOKS = ("progress.txt", "team-state.json")
_TOOL_FOLDER = re.compile(r"(?:^|/)(?:\.kiro|\.specify|openspec)/")


@dataclass(frozen=True)
class Place:
    path: str
    format: Format
    name: str | None  # what a branch or a description calls it
    folder: str | None  # where the format gives each spec a folder of its own
    progress_path: str | None

    def holds(self, path: str) -> bool:
        """Whether a file is part of the spec, rather than of the work that it asks for."""
        is_inside = path == self.path or bool(self.folder and path.startswith(self.folder))
        return is_inside or path.endswith(_TEAM_BOOKS) or bool(_TOOL_FOLDER.search(path))


def place_of(path: str) -> Place | None:
    if not path.lower().endswith((".md", "prd.json")):
        return None
    for form, pattern in _PLACES.items():
        if found := pattern.search(path):
            above, parts = path[: found.start()], found.groupdict()
            if _NOT_IN_FORCE.search(above) or role_of(path) == "vendored":
                return None
            folder = above + parts["folder"] if "folder" in parts else None
            state = f"{above}{parts['stem']}-team-state.json" if "stem" in parts else None
            return Place(path, form, parts["name"], folder, f"{folder}tasks.md" if folder else state)
    return None


def is_claim(path: str, source: str) -> bool:
    """Whether a file only states what a criterion or metric from `source` asks, or records it as done."""
    spec = re.sub(r":\d+$", "", source)
    place = place_of(spec)
    return path in (spec, place and place.progress_path) or path.endswith(_TEAM_BOOKS)
