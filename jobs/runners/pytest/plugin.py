"""A pytest plugin that records each test's result. It runs on the project's Python, which may be old."""

from __future__ import annotations

import json
import os
from json import dumps  # bound now, as a test may replace these while its result is being recorded
from os import write
from pathlib import Path
from posixpath import normpath
from typing import Any

_TESTS_FAILED, _NO_TESTS = 1, 5


def pytest_configure(config: Any) -> None:
    # A pytest that a test starts is not recorded.
    if "VERDICTBOT_PROBE" in os.environ and "PYTEST_CURRENT_TEST" not in os.environ:
        config.pluginmanager.register(PytestProbe(config))
    listed = getattr(config.pluginmanager, "_plugin_distinfo", [])  # for the `plugins:` line of the header
    listed[:] = [entry for entry in listed if getattr(entry[0], "__name__", "") != __name__]


class PytestProbe:
    def __init__(self, config: Any) -> None:
        folder = Path(os.environ["VERDICTBOT_PROBE"])
        options = json.loads((folder / "options.json").read_text())
        root = Path(str(getattr(config, "rootpath", None) or config.rootdir)).resolve()
        self._root = os.path.relpath(root, os.environ["VERDICTBOT_PROBE_ROOT"])
        self._chosen = set(options["files"])
        self._exit_zero = options["exitZero"]
        self._skip_checkers = options.get("skipCheckers")
        self._failures = 0
        self._is_worker = hasattr(config, "workerinput")  # of xdist, which passes its reports on
        self._results = os.open(folder.parent / "results.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        if options["runAll"]:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True

    def pytest_sessionstart(self) -> None:
        self._record(runner="pytest")

    def pytest_sessionfinish(self, session: Any) -> None:
        # A plugin such as pytest-cov fails the run by counting a failure that no test had.
        is_explained = session.testsfailed <= self._failures
        if (
            self._exit_zero
            and (is_explained or self._skip_checkers)
            and session.exitstatus in (_TESTS_FAILED, _NO_TESTS)
        ):
            session.exitstatus = 0

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._chosen:
            items[:] = [item for item in items if self._test_id(item.nodeid)[0] in self._chosen]

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._result(report, "broken" if report.failed else "skipped")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        file, name = self._test_id(nodeid)
        self._record(file=file, name=name, status="started")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self._result(report, "skipped" if hasattr(report, "wasxfail") else report.outcome)

    def _test_id(self, node_id: str) -> tuple[str, list[str]]:
        plain, bracket, case = node_id.partition("[")
        file, *name = plain.split("::")
        if name:
            name[-1] += bracket + case
        return normpath(f"{self._root}/{file}"), name

    def _result(self, report: Any, status: str) -> None:
        file, name = self._test_id(report.nodeid)
        self._failures += report.failed
        crash = getattr(report.longrepr, "reprcrash", None)
        message = crash.message[:2000] if crash else str(report.longrepr or "")[-2000:]
        self._record(file=file, name=name, status=status, message=message)

    def _record(self, **entry: object) -> None:
        if not self._is_worker:
            write(self._results, (dumps(entry) + "\n").encode())
