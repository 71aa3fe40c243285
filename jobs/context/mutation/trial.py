"""Tries the planned mutants within a time limit, and counts only the results that can be trusted."""

import math
import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol

from jobs.context.mutation.plan import Batch, MutableLine
from jobs.contracts.requirements import Command
from jobs.languages.mutants import Mutant, mutated
from jobs.runners.base import TestId
from jobs.runners.results import TestRun
from jobs.sandbox.overlay import File, Overlay

LEAST_SECONDS = 5

_ENOUGH_MISSES = 3  # this many are no coincidence, whatever was left untried
_RUNS_FOR_WEAK_TESTS = 2  # one for the untried lines, and one on the old code
_EFFECTS = ("value", "statement", "fallback")
_NOT_CODE = File(b")(\n")


class RunTests(Protocol):
    def __call__(
        self, command: Command, tests: Collection[TestId], overlay: Overlay, seconds: int, *, stop_early: bool
    ) -> TestRun: ...


class OldCode(NamedTuple):
    overlay: Overlay  # over the head, the base's code with the head's tests
    new_names: Collection[str]  # the words that only the head's code has


@dataclass(frozen=True)
class MutantResult:
    mutant: Mutant
    result: Literal["caught", "survived"]
    tests: tuple[TestId, ...]  # those that caught it, or else all that ran it


@dataclass(frozen=True)
class MutantResults:
    results: tuple[MutantResult, ...] = ()  # at most one a line
    weak_tests: tuple[TestId, ...] = ()  # the new tests, if they catch none and show nothing else of the change
    missed: tuple[Mutant, ...] = ()  # what those tests let pass
    why_incomplete: str = ""

    @property
    def survivors(self) -> list[MutantResult]:
        return [tried for tried in self.results if tried.result == "survived"]


class _Attempt(NamedTuple):
    """One mutant against one batch."""

    ending: Literal["passed", "failed", "looped", "invalid", "unknown"]
    batch: Batch
    failed: tuple[TestId, ...] = ()

    @property
    def is_missed_by_new_tests(self) -> bool:
        return self.ending == "passed" or (self.ending == "failed" and set(self.failed).isdisjoint(self.batch.new))


class _Tried(NamedTuple):
    line: MutableLine
    mutant: Mutant
    attempts: list[_Attempt]  # all but the last passed

    @property
    def last(self) -> _Attempt:
        return self.attempts[-1]


class MutationTrial:
    def __init__(
        self,
        run: RunTests,
        seconds: float,
        suite_seconds: float,
        may_have_copy: Callable[[str], bool],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`may_have_copy` says whether the tests might load a build or an installed copy in place of a file."""
        self._run_tests, self._may_have_copy, self._clock = run, may_have_copy, clock
        self._deadline = clock() + seconds
        self._suite_seconds = suite_seconds
        self._durations: list[float] = []  # of the runs that ended by themselves
        self._tried: list[_Tried] = []

    def run(self, lines: Sequence[MutableLine], most: int, old_code: Callable[[], OldCode]) -> MutantResults:
        untried = list(lines)
        while untried and len(self._tried) < most and self._has_time_for(1 + self._runs_owed()):
            self._try(untried.pop(0))
        is_out_of_time = bool(untried) and len(self._tried) < most
        new_tests_miss_all = self._new_tests_miss_all()
        self._drop_unconfirmed_catches()
        unloaded = self._drop_unloaded()
        results = tuple(filter(None, map(_result, self._tried)))
        if unloaded:
            why = "the tests do not load the changed files, but a build or an installed copy of them"
        elif is_out_of_time or len(results) < len(self._tried):
            why = "the time for them ran out"
        else:
            why = ""
        found = MutantResults(results, why_incomplete=why)
        return self._with_weak_tests(found, untried, old_code) if new_tests_miss_all else found

    def _try(self, line: MutableLine) -> None:
        # Another operator may give the same result, so it comes first only once the new tests are known not to be weak.
        is_in_doubt = line.has_new_tests and (not self._tried or self._new_tests_miss_all())
        for mutant in sorted(line.mutants, key=lambda mutant: is_in_doubt and mutant.kind in ("operator", "fallback")):
            attempts = [self._attempt(mutant, line.batches[0])]
            for batch in line.batches[1:]:
                if attempts[-1].ending == "passed":
                    attempts.append(self._attempt(mutant, batch))
            if attempts[-1].ending != "invalid":
                self._tried.append(_Tried(line, mutant, attempts))
                return

    def _attempt(self, mutant: Mutant, batch: Batch) -> _Attempt:
        generous = 3 * (self._usual or self._suite_seconds) + 2 * batch.seconds + 1
        # A first run that takes over half of a long time leaves none to confirm it.
        for_a_first_run = max(self._left / 2, min(self._left, LEAST_SECONDS))
        seconds = min(generous, self._left - self._usual * self._runs_owed() if self._usual else for_a_first_run)
        if seconds < max(self._usual, batch.seconds):
            return _Attempt("unknown", batch)
        overlay = _overlay_of([mutant])
        run = self._run(batch.command, batch.tests, overlay, seconds, stop_early=not (batch.new and batch.old))
        if run.run.exit is None:
            return _Attempt("looped" if self._is_quick(batch, (run.run.seconds or 0) / 2) else "unknown", batch)
        failed = tuple(test for test in batch.tests if run.status(test) == "failed")
        if failed and not all(mutant.is_ill_typed(run.outcomes[test].message) for test in failed):
            return _Attempt("failed", batch, failed)
        return _Attempt("passed" if _passes(run, batch.tests) else "invalid", batch)

    def _is_quick(self, batch: Batch, seconds: float) -> bool:
        """Whether the tests pass in that time without a mutant."""
        if self._left < self._usual or seconds < self._usual:
            return False
        return _passes(self._run(batch.command, batch.tests, {}, min(seconds, self._left)), batch.tests)

    def _drop_unconfirmed_catches(self) -> None:
        """A test that is flaky, or needs the tests before it, fails without a mutant too."""
        caught = [tried for tried in self._tried if tried.last.ending == "failed"]
        for command in dict.fromkeys(tried.last.batch.command for tried in caught):
            group = [tried for tried in caught if tried.last.batch.command == command]
            run = self._run(command, {tried.last.failed[0] for tried in group}, {}, self._last_chance)
            unconfirmed = [tried for tried in group if run.status(tried.last.failed[0]) != "passed"]
            self._tried = [tried for tried in self._tried if tried not in unconfirmed]

    def _drop_unloaded(self) -> bool:
        """A test that still passes once the file is not even code never saw its mutants."""
        is_unloaded = False
        for path, batch in self._unproven_files().items():
            run = self._run(batch.command, batch.tests[:1], {path: _NOT_CODE}, self._last_chance, is_usual=False)
            if run.run.exit is None or _passes(run, batch.tests[:1]):
                self._tried = [tried for tried in self._tried if tried.mutant.path != path]
                is_unloaded |= run.run.exit is not None
        return is_unloaded

    def _unproven_files(self) -> dict[str, Batch]:
        loaded = {tried.mutant.path for tried in self._tried if tried.last.ending in ("failed", "looped")}
        firsts = ((tried.mutant.path, tried.attempts[0]) for tried in self._tried)
        passed = {path: first.batch for path, first in firsts if first.ending == "passed" and path not in loaded}
        return {path: batch for path, batch in passed.items() if self._may_have_copy(path)}

    def _new_tests_miss_all(self) -> bool:
        attempts = [attempt for tried in self._tried for attempt in tried.attempts if attempt.batch.new]
        return bool(attempts) and all(attempt.is_missed_by_new_tests for attempt in attempts)

    def _with_weak_tests(
        self, found: MutantResults, untried: Iterable[MutableLine], old_code: Callable[[], OldCode]
    ) -> MutantResults:
        missed = [tried for tried in self._tried if tried.line.has_new_tests]
        strong = [tried.mutant for tried in missed if tried.mutant.kind != "operator"]
        old, old_tests_catch_all = old_code(), all(tried.last.ending in ("failed", "looped") for tried in missed)
        is_all_new = all(tried.mutant.function in old.new_names for tried in missed)
        if not strong or (is_all_new and old_tests_catch_all):  # as where a helper is taken out of tested code
            return found
        if len(strong) < _ENOUGH_MISSES and not self._are_missed_together(untried, strong):
            return found
        batches = [batch for tried in missed for batch in tried.line.batches if batch.new]
        if not is_all_new:
            effects = {self._effect_of_change(command, new, old) for command, new in _new_tests(batches).items()}
            if "behaviour" in effects or (effects == {"none"} and (len(missed) == 1 or old_tests_catch_all)):
                return found
        tests = tuple(dict.fromkeys(test for batch in batches for test in batch.new))
        return replace(found, weak_tests=tests, missed=tuple(tried.mutant for tried in missed))

    def _are_missed_together(self, untried: Iterable[MutableLine], missed: Sequence[Mutant]) -> bool:
        """One run for the lines that the time or the count left over, so that a slow machine comes to the same end."""
        lines = [line for line in untried if line.has_new_tests]
        # A value on the way to a result that no test checks would show nothing new.
        unchecked = {(mutant.path, mutant.function) for mutant in missed if not mutant.is_intermediate}
        unchecked |= {line.function for line in lines if not line.is_intermediate}
        if not (lines := [line for line in lines if not (line.is_intermediate and line.function in unchecked)]):
            return True
        # A negated condition could undo another line's wrong value.
        effects = ([mutant for mutant in line.mutants if mutant.kind in _EFFECTS] for line in lines)
        overlay = _overlay_of([mutants[0] for mutants in effects if mutants])
        tests = _new_tests(batch for line in lines for batch in line.batches if batch.new)
        runs = ((self._run(command, new, overlay, self._last_chance), new) for command, new in tests.items())
        return bool(overlay) and all(_passes(run, new) for run, new in runs)

    def _effect_of_change(
        self, command: Command, tests: Collection[TestId], old: OldCode
    ) -> Literal["none", "names", "behaviour"]:
        """The old code is the truest mutant: a regression test that catches it is not weak. If unsure, "behaviour"."""
        run = self._run(command, tests, old.overlay, self._last_chance)
        for test in tests:
            reason = run.outcomes[test].message.strip().partition("\n")[0] if run.status(test) == "failed" else ""
            lacks_a_name = run.status(test) == "broken" or any(word in old.new_names for word in _words(reason))
            if run.status(test) != "passed" and not lacks_a_name:
                return "behaviour"
        return "none" if _passes(run, tests) else "names"

    def _run(
        self,
        command: Command,
        tests: Collection[TestId],
        overlay: Overlay,
        seconds: float,
        *,
        stop_early: bool = False,
        is_usual: bool = True,
    ) -> TestRun:
        started = self._clock()
        run = self._run_tests(command, tests, overlay, max(math.ceil(seconds), 1), stop_early=stop_early)
        if run.run.exit is not None and is_usual:
            self._durations.append(self._clock() - started)
        return run

    @property
    def _left(self) -> float:
        return self._deadline - self._clock()

    @property
    def _usual(self) -> float:
        """How long a run takes. 0 before the first."""
        return sorted(self._durations)[(len(self._durations) - 1) // 2] if self._durations else 0

    @property
    def _last_chance(self) -> float:
        """For a run that time was set aside for, and without which the others were in vain."""
        return max(self._left, 2 * self._usual)

    def _runs_owed(self) -> int:
        """Those that will confirm the results so far."""
        commands = {tried.last.batch.command for tried in self._tried if tried.last.ending == "failed"}
        return len(commands) + len(self._unproven_files()) + _RUNS_FOR_WEAK_TESTS * self._new_tests_miss_all()

    def _has_time_for(self, runs: int) -> bool:
        return self._left > runs * self._usual


def _result(tried: _Tried) -> MutantResult | None:
    if tried.last.ending == "unknown":
        return None
    if tried.last.ending == "passed":
        tests = tuple(test for batch in tried.line.batches for test in batch.tests)
        return MutantResult(tried.mutant, "survived", tests)
    return MutantResult(tried.mutant, "caught", tried.last.failed)


def _overlay_of(mutants: Sequence[Mutant]) -> Overlay:
    sources = {mutant.path: mutant.source for mutant in mutants}
    texts = {path: mutated([mutant for mutant in mutants if mutant.path == path]) for path in sources}
    return {
        path: File(text.encode(errors="surrogateescape"), sources[path].snapshot.entries[path].mode)
        for path, text in texts.items()
    }


def _passes(run: TestRun, tests: Iterable[TestId]) -> bool:
    return run.run.exit is not None and all(run.status(test) == "passed" for test in tests)


def _new_tests(batches: Iterable[Batch]) -> dict[Command, set[TestId]]:
    tests: dict[Command, set[TestId]] = {}
    for batch in batches:
        tests.setdefault(batch.command, set()).update(batch.new)
    return tests


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
