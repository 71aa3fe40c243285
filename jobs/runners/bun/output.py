"""Asks `bun test` for JUnit XML, for wrap.py, in the sandbox."""

from __future__ import annotations

import os
import re
from html import escape
from pathlib import Path
from typing import Any

_BAIL = re.compile(r"--bail(?:=.*)?")


class BunOutput:
    def __init__(self, command: list[str], options: dict[str, Any]) -> None:
        bun, _, *given = command
        self._root = os.environ["VERDICTBOT_PROBE_ROOT"]
        self._report = Path(__file__).parent / "junit" / "bun test" / f"{os.getpid()}.xml"
        self._report.parent.mkdir(parents=True, exist_ok=True)
        settings = Path("bunfig.toml")
        has_own_report = settings.is_file() and b"junit" in settings.read_bytes()
        self.is_test_run = not has_own_report and not any(word.startswith(("--reporter", "--cwd")) for word in given)
        self.command = [bun, "test", "--reporter=junit", f"--reporter-outfile={self._report}"]
        self.command += self._to_run_all(given, options["files"]) if options["runAll"] else given
        self.has_failures = False

    def _to_run_all(self, given: list[str], files: list[str]) -> list[str]:
        kept = [word for word in given if not _BAIL.fullmatch(word)]
        # Beside the command's own filters, more would widen the run.
        if not files or not all(word.startswith("-") for word in kept):
            return kept
        return ["--pass-with-no-tests", *(os.path.relpath(Path(self._root, file)) for file in files), *kept]

    def read(self, line: str) -> str:
        return line

    def entries(self) -> list[dict[str, Any]]:
        """None, as the report is read on the host. Its paths are made to start at the root."""
        if self._report.exists():
            folder = os.path.relpath(Path.cwd(), self._root)
            report = self._report.read_bytes()
            self.has_failures = b"<failure" in report
            if folder != ".":
                self._report.write_bytes(report.replace(b' file="', f' file="{escape(folder)}/'.encode()))
        return []
