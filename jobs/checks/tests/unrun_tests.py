"""Finds the new tests that verification never collected, compiled or awaited."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from jobs.checks.tests.changed_tests import TestIndex
from jobs.checks.tests.overlays import may_have_tests
from jobs.ecosystems.files import is_within
from jobs.ecosystems.registry import ecosystem_of_path
from jobs.languages.nodes import lines_of
from jobs.languages.registry import language_of
from jobs.languages.roles import is_auxiliary, is_test_file, role_of
from jobs.languages.source import Source, folders_above, nearest, read_source
from jobs.languages.testing import TestDefinition, TestFile, has_inline_tests
from jobs.runners.base import TestId
from jobs.runners.registry import runner_for
from jobs.runners.results import TestRun
from jobs.runners.trace import Trace
from jobs.workspace.change import Change

_MAX_NEIGHBOURS = 12
_NO_ASYNC_PLUGIN = re.compile(r"async def function", re.IGNORECASE)
_CHECKED_OTHERWISE = re.compile(r"[./_-](?:test-d|types?|typing|typecheck\w*|bench\w*|e2e|cy|stories)[./_-]")


@dataclass(frozen=True)
class UnrunTests:
    """Those of one file."""

    file: TestFile
    tests: Sequence[TestDefinition]
    why: str
    is_loaded: bool  # whether the test command loads the file


class VerifiedFile:
    """One changed file of the head, beside what the runs that could have had its tests say of it."""

    def __init__(self, source: Source, change: Change, runs: Sequence[TestRun], trace: Trace) -> None:
        self._index = TestIndex(change.head, [source.path])
        self.file = self._index.tests[0].file if self._index.tests else TestFile(source)
        self._runner = runner_for(source.language.name)
        self._collector = self._runner.collector(self.file)
        self._path, self._change, self._runs, self._trace = source.path, change, runs, trace

    def find_unrun(self, new_lines: Collection[int]) -> UnrunTests | None:
        """`new_lines` are those on which the file's new tests start."""
        if not all(run.runners and run.run.exit == 0 for run in self._runs) or is_auxiliary(self._path):
            return None  # without names, or past a failure, a missing result says nothing
        new = [test for test in self.file.tests if test.line in new_lines]
        lookalikes = [test for test in self._collector.lookalikes() if self._is_new(test) and not self._is_named(test)]
        tests = [test for test in (*new, *lookalikes) if not test.is_skipped and not test.checks_types]
        if not tests or (not self._is_loaded and self.belongs_to_another_suite):
            return None
        reasons = {test: why for test in tests if (why := self._why_not_run(test))}
        if self._is_loaded or (is_test_file(self._path) and len(reasons) == len(tests) and self._is_beside_collected):
            return UnrunTests(self.file, list(reasons), next(iter(reasons.values())), True) if reasons else None
        return UnrunTests(self.file, tests, self._collector.why_not_loaded, False)

    @cached_property
    def belongs_to_another_suite(self) -> bool:
        """Whether something other than this review may be meant to run the file."""
        if self._collector.is_for_other_builds or _CHECKED_OTHERWISE.search(f"/{self._path}"):
            return True
        is_left_out = any(run.leaves_out(self._path) for run in self._runs)
        return is_left_out or is_auxiliary(self._path) or self._has_unrun_neighbours or self._is_named_by_a_script

    @cached_property
    def collected_neighbour(self) -> Source | None:
        """The nearest file of the same project and language in which a test passed."""
        head, language = self._change.head, self.file.source.language
        files = {test_id.file for run in self._runs for test_id in run.having("passed")} - {self._path}
        alike = (path for path in files if path in head and language_of(path) is language and role_of(path) == "test")
        own = [path for path in sorted(alike) if self._project_of(path) == self._project_of(self._path)]
        closest = max(own, key=lambda path: len(posixpath.commonpath([path, self._path])), default=None)
        return read_source(head, closest) if closest else None

    def _why_not_run(self, test: TestDefinition) -> str | None:
        outcomes = [run.outcomes[test_id] for run, ids in self._ids for test_id in ids.get(test, ())]
        if not outcomes:
            return None if self._has_run(test) else self._collector.why_not_collected(test)
        if not self._collector.needs_awaiting(test):
            return None
        is_refused = any(_NO_ASYNC_PLUGIN.search(outcome.message) for outcome in outcomes)
        passes = all(outcome.status == "passed" for outcome in outcomes)
        is_left = passes and test.assertions and self._trace.measures(self._path) and not self._has_run(test)
        return "nothing awaits it" if is_refused or is_left else None

    def _has_run(self, test: TestDefinition) -> bool:
        lines = (line for assertion in test.assertions for line in lines_of(assertion.node))
        return bool(self._trace.tests_at(self._path, lines))

    def _is_new(self, test: TestDefinition) -> bool:
        file = self._change.by_path[self._path]
        return test.line in file.added_lines and test.body.text() not in self._old_text

    @cached_property
    def _old_text(self) -> str:
        return "\n".join(self._change.old_text(file) for file in self._change.files if may_have_tests(file.path))

    def _is_named(self, test: TestDefinition) -> bool:
        """A project may tell its runner to collect other names."""
        ids = (test_id for run in self._runs for test_id in run.outcomes if test.name in "/".join(test_id.name))
        return any(self._runner.match(test_id, self.file.source, test.full_name) for test_id in ids)

    @cached_property
    def _ids(self) -> list[tuple[TestRun, dict[TestDefinition, list[TestId]]]]:
        return [(run, self._index.ids_in(run)) for run in self._runs]

    @cached_property
    def _is_loaded(self) -> bool:
        has_result = any(ids or any(test_id.file == self._path for test_id in run.outcomes) for run, ids in self._ids)
        return has_result or any(map(self._has_run, self.file.tests))

    @property
    def _is_beside_collected(self) -> bool:
        neighbour = self.collected_neighbour
        is_beside = neighbour and posixpath.dirname(neighbour.path) == posixpath.dirname(self._path)
        return bool(is_beside) or not (self._runner.ids_are_files or self._collector.tags)

    @property
    def _has_unrun_neighbours(self) -> bool:
        index = TestIndex(self._change.head, self._old_neighbours()[:_MAX_NEIGHBOURS])
        passed = (test_id for run in self._runs for test_id in run.having("passed"))
        ran = {test.path for test_id in passed if (test := index.find(test_id))}
        return bool(index.paths) and len(ran) <= len(index.paths) / 2

    def _old_neighbours(self) -> list[str]:
        """The base's test files of the same kind, in the nearest folder that has any."""
        base, ending = self._change.base, _ending(self._path)
        if TestIndex(base, [self._path] if self._path in base else []).tests:
            return [self._path]
        alike = [path for path in base.entries if _ending(path) == ending and is_test_file(path)]
        if has_inline_tests(self._path):
            return []  # how the file is declared says more than its neighbours can
        below = ([path for path in alike if is_within(path, folder or ".")] for folder in folders_above(self._path))
        return sorted(next(filter(None, below), []), key=lambda path: path.count("/"))

    @property
    def _is_named_by_a_script(self) -> bool:
        """By a workflow, a task or a runner's settings: the file, its kind, a tag, or a folder that holds only such."""
        head = self._change.head
        ran = {test_id.file for run in self._runs for test_id in run.outcomes}
        others = [path for path in head.entries if path in ran or role_of(path) == "source"]
        folders = [
            folder
            for folder in folders_above(self._path)
            if folder and folder not in ran and not any(is_within(path, folder) for path in others)
        ]
        ending = _ending(self._path)
        kinds = [ending] if "." in ending and not any(path.endswith(ending) for path in ran) else []
        project = posixpath.dirname(self._project_of(self._path) or "")
        names = [posixpath.relpath(path, project or ".") for path in (self._path, *folders)]
        found = head.search([*(name for name in names if name != "."), *kinds], words=True)
        found += [match for match in head.search(self._collector.tags, words=True) if "tags" in match.text.lower()]
        return any(role_of(match.path) in ("other", "script") and _may_run_tests(match.path) for match in found)

    def _project_of(self, path: str) -> str | None:
        ecosystem = ecosystem_of_path(path)
        return nearest(self._change.head, path, *ecosystem.manifests) if ecosystem else None


def _ending(path: str) -> str:
    """As `e2e.test.ts`, which tells one kind of test from another."""
    return posixpath.basename(path).partition(".")[2]


def _may_run_tests(path: str) -> bool:
    return not re.search(r"ignore$|lint|prettier|\.in$|tsconfig|CODEOWNERS", path)
