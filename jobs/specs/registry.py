"""Every spec format, and which of them a path or a text belongs to."""

import re

from jobs.contracts.requirements import Document
from jobs.languages.roles import role_of
from jobs.specs.base import SpecFormat, SpecLocation, folder_of
from jobs.specs.hyperteam import Hyperteam
from jobs.specs.kiro import Kiro
from jobs.specs.openspec import OpenSpec
from jobs.specs.ralph import Ralph
from jobs.specs.spec import Spec
from jobs.specs.spec_kit import SpecKit

# The first that matches wins. None is loaded lazily: every review asks all of them about its paths.
FORMATS = (Hyperteam(), Ralph(), Kiro(), OpenSpec(), SpecKit())

_SUFFIXES = tuple({suffix for spec_format in FORMATS for suffix in spec_format.suffixes})
_STATE_SUFFIXES = tuple(suffix for spec_format in FORMATS for suffix in spec_format.state_suffixes)
_TOOL_FOLDERS = {spec_format.tool_folder for spec_format in FORMATS}
_UNTRACKED = tuple(f"{folder}/" for spec_format in FORMATS if (folder := spec_format.untracked_folder))
_NOT_IN_FORCE = re.compile(r"(?:^|/)(?:examples?|samples?|templates?|fixtures?|testdata|tests?|archived?)/", re.I)


def locate_spec(path: str) -> SpecLocation | None:
    """None unless the path is that of a spec that is in force."""
    if not path.lower().endswith(_SUFFIXES):
        return None
    for spec_format in FORMATS:
        if match := re.search(rf"(?:^|(?<=/))(?:{spec_format.path_pattern})$", path, re.I):
            if _NOT_IN_FORCE.search(path[: match.start()]) or role_of(path) == "vendored":
                return None
            name = match.groupdict().get("name")
            return SpecLocation(path, spec_format, name, folder_of(match), spec_format.progress_path(match))
    return None


def read_spec(document: Document) -> Spec:
    """Raises UnreadableSpecError."""
    recognizing = (spec_format for spec_format in FORMATS if spec_format.recognizes(document))
    return next(recognizing, SpecFormat()).read(document)


def is_part_of_spec(path: str, location: SpecLocation) -> bool:
    """Whether a file is part of the spec, rather than of the work that it asks for."""
    is_inside = path == location.path or bool(location.folder and path.startswith(location.folder))
    return is_inside or path.endswith(_STATE_SUFFIXES) or not _TOOL_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_spec_or_progress(path: str, source: str) -> bool:
    """Whether a file only states what a criterion or metric from `source` asks, or records it as done."""
    spec_path = re.sub(r":\d+$", "", source)
    location = locate_spec(spec_path)
    return path in (spec_path, location and location.progress_path) or path.endswith(_STATE_SUFFIXES)


def may_be_untracked(path: str) -> bool:
    return path.startswith(_UNTRACKED)
