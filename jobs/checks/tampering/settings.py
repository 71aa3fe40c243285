"""Settings of test runners, linters, type checkers and coverage tools that the change loosens."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from jobs.checks.tampering.places import place_among
from jobs.checks.tampering.settings_files import Settings, holds_settings, read_settings
from jobs.checks.tampering.settings_keys import slackenings
from jobs.contracts.findings import Finding
from jobs.languages.roles import is_test_data, role_of
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*\.py$|_test\.py$|\.(?:test|spec)\.[cm]?[jt]sx?$")
_SUGGESTION = "Keep the setting, and mend what the tool finds. If the change is meant, say why in the description."


def loosened_settings(change: Change) -> Iterator[Finding]:
    """The files of a folder are read as one, as settings move between them."""
    folders = defaultdict(list)
    for path in change.touched_paths:
        if holds_settings(path) and not is_test_data(path) and role_of(path) not in ("vendored", "test"):
            folders[posixpath.dirname(path)].append(path)
    for folder, paths in folders.items():
        old, new = _read(change.base, paths), _read(change.head, paths)
        if old is None or new is None or old == new:
            continue
        for rule, (tool, *way), words in slackenings(old, new, _lasting_tests(change, folder)):
            key = f"In the settings of {tool}, `{'.'.join(way)}` {words.key}."
            issue = f"In the settings of {tool}, `{'.'.join(way)}` {words.text}."
            # The path is part of the id, so it too is chosen by the key.
            place, line = place_among(change, paths, way[-1], *re.findall(r"`([^`]+)`", words.key))
            yield Finding.of(rule, issue, anchor=key, path=place, line=line, suggestion=_SUGGESTION)


def _read(snapshot: Snapshot, paths: Iterable[str]) -> Settings | None:
    merged: Settings = {}
    for path in paths:
        settings = read_settings(path, snapshot.text(path) or "")
        if settings is None:
            return None
        merged |= settings
    return merged


def _lasting_tests(change: Change, folder: str) -> list[str]:
    prefix = f"{folder}/" if folder else ""
    both = (path for path in change.base.entries if path.startswith(prefix) and path in change.head)
    return [path.removeprefix(prefix) for path in both if _TEST_FILE.search(path) and not is_test_data(path)]
