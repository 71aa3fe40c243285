"""Splits a change into its test side and its code side, and mixes the two."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath

from jobs.checks.tests.splices import same_code, splice_for
from jobs.languages.registry import language_of
from jobs.languages.roles import is_test_data, role_of
from jobs.sandbox.overlay import File, Overlay
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_SETTINGS = re.compile(
    r"\.?pytest\.(?:ini|toml)|tox\.ini|(?:jest|vitest|ava|karma)[.-].*|\.(?:mocharc|taprc|rspec).*"
    r"|(?:setup-?tests?|test-?setup)\.\w+|phpunit\.xml.*|vite\.config\.\w+",
    re.IGNORECASE,
)
_EXPECTATIONS = re.compile(r"(^|/)(__snapshots__|snapshots)/|\.(snap|snapshot|golden|ambr)$")
_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__)/")
_DEPENDENCIES = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.txt|go\.mod|Cargo\.toml|Gemfile"
    r"|pom\.xml|[^/]*[.-]lock(\.json|\.yaml|b)?)$"
)


def file_at(snapshot: Snapshot, path: str) -> File | None:
    entry = snapshot.entries.get(path)
    return File(snapshot.repository.blob(entry.oid), entry.mode) if entry else None


def is_settings(path: str) -> bool:
    """Of a file that says how tests are run, and which."""
    return bool(_SETTINGS.fullmatch(PurePosixPath(path).name))


def is_test_side(path: str) -> bool:
    role = role_of(path)
    is_data = is_test_data(path) or _EXPECTATIONS.search(path) or _TEST_FOLDER.search(path)
    return role != "vendored" and bool(role == "test" or is_data or is_settings(path))


class Sides:
    """`scripts` are the repository's files through which the test command runs, such as a Makefile."""

    def __init__(self, change: Change, scripts: Collection[str] = ()) -> None:
        self._change = change
        self._scripts = scripts
        self._submodules = [file.path for file in change.files if file.content == "submodule"]
        self._paths = [path for path in change.touched_paths if path not in self._submodules]

    @cached_property
    def base_tests(self) -> Overlay:
        """Over the head, this gives the base's tests, test settings and scripts with the new code."""
        return self._test_side(self._change.base, onto=self._change.head)

    @cached_property
    def head_tests(self) -> Overlay:
        """Over the base, this gives the new tests with the old code."""
        return self._test_side(self._change.head, onto=self._change.base)

    @cached_property
    def whole_base(self) -> Overlay:
        """Over the head, this gives the base."""
        return {path: file_at(self._change.base, path) for path in self._paths}

    @cached_property
    def code(self) -> list[str]:
        """What differs on the code side and could change what a test sees."""
        base, head = self._change.base, self._change.head
        files = (path for path in self._paths if not (self._is_tests_own(path) or _is_inert(path)))
        return [*(path for path in files if not same_code(path, base, head)), *self._submodules]

    @property
    def subjects(self) -> list[str]:
        """The code, and the deleted documents: a test may go with one that it read."""
        return [*self.code, *(path for path in self._paths if _is_inert(path) and path not in self._change.head)]

    @property
    def changes_dependencies(self) -> bool:
        """No overlay can move a submodule, so that too takes a tree of its own."""
        return bool(self._submodules) or any(_DEPENDENCIES.search(path) for path in self.code)

    def is_how_tests_run(self, path: str) -> bool:
        """Settings and scripts, as against tests and their data."""
        return is_settings(path) or path in self._scripts or not (is_test_side(path) or language_of(path))

    def _is_tests_own(self, path: str) -> bool:
        return is_test_side(path) or path in self._scripts

    def _test_side(self, source: Snapshot, onto: Snapshot) -> Overlay:
        overlay: dict[str, File | None] = {}
        for path in self._paths:
            if self._is_tests_own(path):
                overlay[path] = file_at(source, path)
            elif splice := splice_for(path):
                tests, code = source.text(path), onto.text(path)
                if tests is not None and code is not None and (mixed := splice(code, tests)) != code:
                    overlay[path] = File(mixed.encode())
        return overlay


def _is_inert(path: str) -> bool:
    return role_of(path) == "docs" or path.startswith((".github/", ".verdictbot/"))
