"""Reads the output of `cargo test` for wrap.py, in the sandbox."""

from __future__ import annotations

import re
from typing import Any

_RUNS_NO_TESTS = re.compile(r"--?(?:C|h|help|list|bench|no-run)(?:=|$)")
_STATUSES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-[0-9a-f]{16}\)|(Doc-tests) (\S+))")
_RESULT = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b")
_DETAILS = re.compile(r"---- (.+) stdout ----")


class CargoOutput:
    """Stable cargo has no machine-readable results, so this reads libtest's `test NAME ... ok` lines."""

    def __init__(self, command: list[str], options: dict[str, Any]) -> None:
        self.is_test_run = not any(map(_RUNS_NO_TESTS.match, command[2:]))
        added = ["--no-fail-fast"] if options["runAll"] and "--no-fail-fast" not in command else []
        self.command = [*command[:2], *added, *command[2:]]
        self._target = ("", "")
        self._entries: dict[tuple[tuple[str, str], str], dict[str, Any]] = {}
        self._explained: dict[str, Any] | None = None
        self._errors = ""
        self._is_broken = False

    def read(self, line: str) -> str:
        if target := _TARGET.match(line):
            self._target, self._explained = (target[1] or target[3], target[2] or target[4]), None
        elif result := _RESULT.match(line):
            name = [self._target[1], *re.sub(r" \(line \d+\)", "", result[1]).split("::")]
            entry = {"file": self._target[0], "name": name, "status": _STATUSES[result[2]], "message": ""}
            self._entries[self._target, result[1]] = entry
        elif details := _DETAILS.match(line):
            self._explained = self._entries.get((self._target, details[1]))
        elif line.startswith(("failures:", "note: run with")):
            self._explained = None
        elif self._explained:
            self._explained["message"] = (self._explained["message"] + line)[:2000]
        elif self._errors or line.startswith("error"):
            self._errors = (self._errors + line)[:2000]
            self._is_broken |= line.lstrip().startswith(("error: could not compile", "process didn't exit"))
        return line

    def entries(self) -> list[dict[str, Any]]:
        broken = [{"file": ".", "name": [], "status": "broken", "message": self._errors}] if self._is_broken else []
        found = [*self._entries.values(), *broken]
        return [{"runner": "cargo"}, *found] if found else []
