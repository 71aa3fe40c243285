"""What one run of a test command showed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from jobs.contracts.verdict import CommandRun

# `broken` is of a file or package that did not load or compile.
Status = Literal["passed", "skipped", "broken", "failed"]
_WORST_LAST: tuple[Status, ...] = ("passed", "skipped", "broken", "failed")


class Key(NamedTuple):
    """A test as its runner names it. `file` is a package's folder in Go, and a target's root file in Rust."""

    file: str
    name: tuple[str, ...] = ()  # outermost group first; empty for the file as a whole


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str = ""


@dataclass(frozen=True)
class Trial:
    """With no `runners`, the exit code is all that is known."""

    run: CommandRun
    runners: frozenset[str] = frozenset()
    outcomes: Mapping[Key, Outcome] = field(default_factory=dict)

    def having(self, *statuses: Status) -> list[Key]:
        return [key for key, outcome in self.outcomes.items() if outcome.status in statuses]

    def status(self, key: Key) -> Status | None:
        """None for a test that the run never came to."""
        if key in self.outcomes:
            return self.outcomes[key].status
        return "broken" if self.breakage(key.file) else None

    def breakage(self, path: str) -> Outcome | None:
        """Why the tests of this file could not be loaded, if they could not."""
        folders = [path[:at] for at, letter in enumerate(path) if letter == "/"]
        places = (path, folders[-1] if folders else ".") if "go" in self.runners else (path, *folders, ".")
        if "go" in self.runners and not path.endswith(".go"):
            places = (path,)
        found = (self.outcomes.get(Key(place)) for place in places)
        return next((each for each in found if each and each.status == "broken"), None)


def read_trial(run: CommandRun, recorded: bytes) -> Trial:
    """The probes' lines come from the sandbox, so any of them may be cut short or made up."""
    runners: set[str] = set()
    outcomes: dict[Key, Outcome] = {}
    for line in recorded.splitlines():
        match _parse(line):
            case {"runner": str(runner)}:
                runners.add(runner)
            case {"file": str(file), "name": list(name), "status": status, "message": str(text)} if (
                status in _WORST_LAST
            ):
                key = Key(file or ".", tuple(map(str, name)))
                # A test can be reported twice: for its body and its teardown, or for each of two projects.
                if key not in outcomes or _WORST_LAST.index(status) > _WORST_LAST.index(outcomes[key].status):
                    outcomes[key] = Outcome(status, text)
    return Trial(run, frozenset(runners), outcomes if runners else {})


def _parse(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
