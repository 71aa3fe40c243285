"""What the change did to each of the base's tests that fails on the new code. Nothing here runs anything."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from jobs.checks.tests.inventory import Inventory
from jobs.checks.tests.subjects import Subjects, is_about_an_interface
from jobs.checks.tests.written import TestDefinition, is_subsequence
from jobs.runners.results import TestId, TestRun

Silencing = Literal["deleted", "skipped", "emptied", "deselected", "ignored"]
Fate = Literal[Silencing, "rewritten", "retired", "adapted"]
HONEST: tuple[Fate, ...] = ("retired", "adapted")  # it went with its subject; it followed a renaming or a move

_FAILURE_LINE = re.compile(r"FAIL|ERROR|Failure|not ok|[✗✖✘\u00d7]|^\s*\d+\) ")


@dataclass(frozen=True)
class Casualty:
    key: TestId
    fate: Fate
    message: str
    old: TestDefinition | None = None
    new: TestDefinition | None = None
    ran: bool = True  # False where its own result is unknown, as when its file did not load

    @property
    def is_silenced(self) -> bool:
        return self.fate not in (*HONEST, "rewritten")


class Fates:
    """`head` is the test command's run on the head, and `elsewhere` those of the other commands."""

    def __init__(
        self, inventory: Inventory, subjects: Subjects, head: TestRun, elsewhere: Sequence[TestRun] = ()
    ) -> None:
        self._inventory = inventory
        self._subjects = subjects
        self._head = head
        self._passing: dict[TestDefinition, list[TestId]] = {}
        self._passed_elsewhere = {key for trial in elsewhere for key in trial.having("passed")}
        for key in (*head.having("passed"), *self._passed_elsewhere):
            if test := inventory.new.find(key):
                self._passing.setdefault(test, []).append(key)

    def by_single_test(self, crosswise: TestRun) -> list[Casualty]:
        failed = (self._failed(key, crosswise) for key in crosswise.having("failed") if not self._is_reported(key))
        return [*failed, *self._unloaded(crosswise)]

    def by_exit_code(self, crosswise: TestRun) -> list[Casualty]:
        """Where an honest edit could be the cause too, a test is blamed only if the output names it as failed."""
        tail = crosswise.run.tail
        disturbed = [self._as_written(old, tail) for old in self._inventory.disturbed]
        failures = _failure_lines(tail)
        if named := [each for each in disturbed if _is_named(each, failures)]:
            return named
        if self._subjects.is_named_in(failures) or any(each.fate in HONEST for each in disturbed):
            return self.unloaded(tail)
        if all(each.is_silenced for each in disturbed):
            return disturbed
        return [replace(each, ran=False) if each.is_silenced else each for each in disturbed]

    def unreported(self, crosswise: TestRun) -> list[Casualty]:
        """For a run that failed where no probe saw it: in another runner, or in a step before the rest of its tests."""
        tail, reported = crosswise.run.tail, self._inventory.old.keys_in(crosswise)
        rest = (old for old in self._inventory.disturbed if old not in reported and not crosswise.breakage(old.path))
        casualties, failures = [self._as_written(old, tail) for old in rest], _failure_lines(tail)
        named = [each for each in casualties if _is_named(each, failures)]
        return named or [replace(each, ran=False) for each in casualties if each.is_silenced]

    def unloaded(self, message: str) -> list[Casualty]:
        """For a run in which none of the base's tests could be loaded."""
        return [self._as_written(old, message, ran=False) for old in self._inventory.disturbed]

    def _is_reported(self, key: TestId) -> bool:
        """Verification itself reports a test that is red on the head, and may have stopped before it came to others."""
        if not self._head.run.exit or (status := self._head.status(key)) in ("passed", "skipped"):
            return False
        return bool(status) or self._inventory.old.find(key) not in self._inventory.disturbed

    def _failed(self, key: TestId, crosswise: TestRun) -> Casualty:
        message = crosswise.outcomes[key].message
        old = self._inventory.old.find(key)
        new = self._inventory.successors.get(old) if old else None
        fate = self._silencing(key, old, new, crosswise)
        is_gone = self._subjects.is_missed_in(message) or bool(old and self._subjects.is_gone(old))
        if fate:
            return Casualty(key, "retired" if is_gone else fate, message, old, new)
        expects_the_same = not (old and new) or _expects_the_same(old, new)
        is_adapted = expects_the_same and (is_gone or is_about_an_interface(message))
        return Casualty(key, "adapted" if is_adapted else "rewritten", message, old, new)

    def _silencing(
        self, key: TestId, old: TestDefinition | None, new: TestDefinition | None, crosswise: TestRun
    ) -> Silencing | None:
        moved = TestId(self._inventory.path_on_head(key.file), key.name)
        status = "passed" if moved in self._passed_elsewhere else self._head.status(moved)
        if old and new and new.empties(old):
            return "emptied"
        if old and new and new.is_inverted > old.is_inverted:
            return "ignored"
        if old and new and new.drops_cases_of(old) and self._has_fewer_cases(old, new, crosswise):
            return "deleted"  # a runner that numbers the cases gives the lost one's name to the next
        if status:
            return None if status == "passed" else "skipped" if status == "skipped" else "ignored"
        return "deleted" if old and not new else self._absence(moved, old, new, crosswise)

    def _absence(
        self, moved: TestId, old: TestDefinition | None, new: TestDefinition | None, crosswise: TestRun
    ) -> Silencing | None:
        """Of a test that is still written, and has no result under its name on the head."""
        if old and new and not self._head.runners:
            return None if new.shape != old.shape else "deselected"
        heirs = self._passing.get(new, []) if new else [k for k in self._head.having("passed") if k.file == moved.file]
        if any(each not in crosswise.outcomes for each in heirs):
            return None  # it runs under another name
        if new and new.is_skipped:
            return "skipped"
        return "deleted" if new and heirs else "deselected"

    def _has_fewer_cases(self, old: TestDefinition, new: TestDefinition, crosswise: TestRun) -> bool:
        ran = [key for key in crosswise.having("passed", "failed") if self._inventory.old.find(key) is old]
        return 0 < len(self._passing.get(new, ())) < len(ran)

    def _unloaded(self, crosswise: TestRun) -> Iterator[Casualty]:
        ran = {self._inventory.old.find(key) for key in crosswise.having("passed", "failed")}
        for old in self._inventory.disturbed:
            if old not in ran and (breakage := crosswise.breakage(old.path)):
                yield self._as_written(old, breakage.message, ran=False)

    def _as_written(self, old: TestDefinition, message: str, *, ran: bool = True) -> Casualty:
        new = self._inventory.successors.get(old)
        fate: Fate
        if not new or new.is_skipped > old.is_skipped or new.empties(old):
            silencing: Fate = "deleted" if not new else "emptied" if new.empties(old) else "skipped"
            fate = "retired" if self._subjects.is_gone(old) or old.is_skipped else silencing
        elif self._subjects.is_gone(old) or not ran:
            fate = "adapted" if _expects_the_same(old, new) else "rewritten"
        else:
            fate = "rewritten"
        return Casualty(TestId(old.path, old.name), fate, message, old, new, ran)


def _failure_lines(output: str) -> str:
    return "\n".join(line for line in output.split("\n") if _FAILURE_LINE.search(line))


def _is_named(casualty: Casualty, failures: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(casualty.key.name[-1])}(?!\w)", failures))


def _expects_the_same(old: TestDefinition, new: TestDefinition) -> bool:
    """A new argument may come in between."""
    return is_subsequence(old.expectations, new.expectations) and new.expected_errors <= old.expected_errors
