"""The tests in the files that a change touches, and what became of each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from jobs.checks.tests.sides import is_test_side
from jobs.checks.tests.written import TestDefinition, tests_in
from jobs.languages.roles import is_test_data
from jobs.runners.results import TestId, TestRun
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

# The share of words at which a test under a new name counts as the old one: in its place, and anywhere else.
_ALIKE_IN_PLACE = 0.5
_ALIKE_ELSEWHERE = 0.85


class Shelf:
    """The tests of one commit."""

    def __init__(self, tests: Sequence[TestDefinition]) -> None:
        self.tests = tests
        self._by_name: dict[str, list[TestDefinition]] = defaultdict(list)
        for test in reversed(tests):
            self._by_name["" if test.has_templated_title else test.case.name].append(test)

    def find(self, key: TestId) -> TestDefinition | None:
        """None for a test in an untouched file, and for one that is made at run time."""
        names = dict.fromkeys((*reversed(key.name), *(name.partition("[")[0] for name in key.name), ""))
        candidates = (test for name in names for test in self._by_name.get(name, ()))
        best = max(candidates, key=lambda test: test.fit(key), default=None)
        return best if best and best.fit(key) else None

    def keys_in(self, trial: TestRun) -> dict[TestDefinition, list[TestId]]:
        keys = defaultdict(list)
        for key in trial.outcomes:
            if test := self.find(key):
                keys[test].append(key)
        return dict(keys)


class Inventory:
    """`covers` says which paths one test command has to do with."""

    def __init__(self, change: Change, covers: Callable[[str], bool]) -> None:
        self.change = change
        self._moves = {file.old_path: file.path for file in change.files if file.status == "renamed"}
        self.old = _shelve(change.base, filter(covers, change.touched_paths))
        self.new = _shelve(change.head, filter(covers, change.touched_paths))

    def path_on_head(self, path: str) -> str:
        return self._moves.get(path, path)

    @cached_property
    def successors(self) -> dict[TestDefinition, TestDefinition]:
        """Each old test that lives on, maybe moved, renamed or rewritten."""
        in_place = {(test.path, test.name): test for test in self.new.tests}
        twins = {(test.path, test.name, test.shape): test for test in self.new.tests}
        found = {}
        for old in self.old.tests:
            place = (self.path_on_head(old.path), old.name)
            # In Python the last definition of a name is the one that runs. Elsewhere, all do.
            twin = twins.get((*place, old.shape)) if old.source.language.name != "python" else None
            if new := twin or in_place.get(place):
                found[old] = new
        taken = set(found.values())
        arrivals = [test for test in self.new.tests if test not in taken]
        for old in self.old.tests:
            if old not in found and (new := self._heir(old, arrivals)):
                found[old] = new
        return found

    @cached_property
    def fresh(self) -> list[TestDefinition]:
        """The head's tests that are new, or do something new."""
        kept = {new for old, new in self.successors.items() if not _does_more(old, new)}
        return [test for test in self.new.tests if test not in kept]

    @cached_property
    def disturbed(self) -> list[TestDefinition]:
        """The base's tests that the change removed, skipped or altered."""
        return [
            old
            for old in self.old.tests
            if not (new := self.successors.get(old)) or new.shape != old.shape or new.is_skipped > old.is_skipped
        ]

    def _heir(self, old: TestDefinition, arrivals: Sequence[TestDefinition]) -> TestDefinition | None:
        """A new test that is the old one by its name, its body, the calls that it makes, or its place."""

        def claim(new: TestDefinition) -> float:
            shared = len(old.words & new.words) / (len(old.words | new.words) or 1)
            is_near = new.path == self.path_on_head(old.path)
            is_same = new.shape == old.shape or (new.case.name == old.case.name and bool(shared or is_near))
            is_alike = shared >= _ALIKE_ELSEWHERE or (is_near and bool(old.calls) and old.calls <= new.calls)
            is_alike = is_alike or (is_near and shared >= _ALIKE_IN_PLACE and self._replaces(old, new))
            return 1 + shared + is_same if is_same or is_alike else 0

        best = max(arrivals, key=claim, default=None)
        return best if best and claim(best) else None

    def _replaces(self, old: TestDefinition, new: TestDefinition) -> bool:
        file = self.change.by_path.get(new.path)
        return bool(file and any(old.line in hunk.old and new.line in hunk.new for hunk in file.hunks))


def _does_more(old: TestDefinition, new: TestDefinition) -> bool:
    if old.is_skipped != new.is_skipped:
        return old.is_skipped
    return old.shape != new.shape and not new.drops_cases_of(old)


def _shelve(snapshot: Snapshot, paths: Iterable[str]) -> Shelf:
    holders = (path for path in paths if (is_test_side(path) or path.endswith(".rs")) and not is_test_data(path))
    return Shelf([test for path in holders for test in tests_in(snapshot, path)])
