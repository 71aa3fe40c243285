"""Runs `go test` or `cargo test`, records each test's result, and prints what the tool would have printed."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

_GO_STATUSES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_GO_PROGRESS = ("=== RUN", "=== PAUSE", "=== CONT", "=== NAME")
_CARGO_STATUSES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_CARGO_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-[0-9a-f]{16}\)|(Doc-tests) (\S+))")
_CARGO_RESULT = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b")
_CARGO_DETAILS = re.compile(r"---- (.+) stdout ----")


class Go:
    """Reads the events of `go test -json`."""

    def __init__(self, go: str, arguments: list[str]) -> None:
        self._go = go
        flags = [*arguments, *os.environ.get("GOFLAGS", "").split()]
        self._style = "json" if "-json" in flags else "verbose" if {"-v", "-v=true", "-test.v"} & set(flags) else ""
        self._printed: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._ended: dict[tuple[str, str], str] = {}
        self._build_errors = ""

    def read(self, line: str) -> str:
        if not line.startswith('{"'):
            return line
        event = json.loads(line)
        package = event.get("Package") or event.get("ImportPath", "").split(" ")[0]
        test, action, output = event.get("Test", ""), event.get("Action"), event.get("Output", "")
        if action == "build-output":
            self._build_errors += output
            return line if self._style == "json" else str(output)
        self._printed[package, test] += [output] if output and not output.startswith(_GO_PROGRESS) else []
        if action in _GO_STATUSES:
            self._ended[package, test] = _GO_STATUSES[action]
        if self._style:
            return line if self._style == "json" else output
        return self._quiet_account(package) if action in _GO_STATUSES and not test else ""

    def _quiet_account(self, package: str) -> str:
        own = self._printed[package, ""]
        if self._ended[package, ""] != "failed":
            return "".join(own[-1:])
        failed = [key for key in self._printed if key[0] == package and key[1] and self._status(key) == "failed"]
        headed = (sorted(self._printed[key], key=lambda line: "--- FAIL" not in line) for key in failed)
        return "".join([*(line for lines in headed for line in lines), *own])

    def _status(self, key: tuple[str, str]) -> str:
        return self._ended.get(key, "failed")  # a test that never ended took its process down

    def entries(self) -> list[dict[str, Any]]:
        packages = sorted({package for package, test in self._ended if not test})
        command = [self._go, "list", "-e", "-f", "{{.ImportPath}} {{.Dir}}", *packages]
        listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
        folders = {line.partition(" ")[0]: line.partition(" ")[2] for line in listing}
        failed = [key for key in self._printed if key[1] and self._status(key) == "failed"]
        above_failed = {(package, test.rpartition("/")[0]) for package, test in failed}
        # A panic keeps the package's other tests from running.
        panicked = [key for key in failed if any(line.startswith("panic:") for line in self._printed[key])]
        above_failed -= {(package, "") for package, _ in panicked}
        entries = []
        for key, lines in self._printed.items():
            package, test = key
            if folders.get(package) and key not in above_failed and (test or self._status(key) == "failed"):
                status, name = (self._status(key), test.split("/")) if test else ("broken", [])
                file = os.path.relpath(folders[package], os.environ["VERDICTBOT_PROBE_ROOT"])
                message = "".join(lines if test else [self._build_errors, *lines])[:2000]
                entries.append({"file": file, "name": name, "status": status, "message": message})
        return [{"runner": "go"}, *entries] if packages else []


class Cargo:
    """Stable cargo has no machine-readable results, so this reads libtest's `test NAME ... ok` lines."""

    def __init__(self) -> None:
        self._target = ("", "")
        self._entries: dict[tuple[tuple[str, str], str], dict[str, Any]] = {}
        self._explained: dict[str, Any] | None = None
        self._errors = ""
        self._is_broken = False

    def read(self, line: str) -> str:
        if target := _CARGO_TARGET.match(line):
            self._target, self._explained = (target[1] or target[3], target[2] or target[4]), None
        elif result := _CARGO_RESULT.match(line):
            name = [self._target[1], *re.sub(r" \(line \d+\)", "", result[1]).split("::")]
            entry = {"file": self._target[0], "name": name, "status": _CARGO_STATUSES[result[2]], "message": ""}
            self._entries[self._target, result[1]] = entry
        elif details := _CARGO_DETAILS.match(line):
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


def _is_in_this_module(folder: Path) -> bool:
    chain = [folder, *folder.parents]
    return Path.cwd() in chain and not any((each / "go.mod").exists() for each in chain[: chain.index(Path.cwd())])


def _go_arguments(given: list[str], orders: dict[str, Any]) -> list[str]:
    if not orders["crosswise"]:
        return ["-json", *given]
    folders = {Path(os.environ["VERDICTBOT_PROBE_ROOT"], file).parent for file in orders["files"]}
    chosen = sorted(f"./{os.path.relpath(each)}" for each in folders if _is_in_this_module(each))
    words = ([] if word == "-failfast" else chosen if chosen and word == "./..." else [word] for word in given)
    return ["-json", "-count=1", *(word for each in words for word in each)]


def main(tool: str, given: list[str]) -> int:
    folder = Path(os.environ.pop("VERDICTBOT_PROBE"))  # a run that a test starts is none of our business
    orders = json.loads((folder / "orders.json").read_text())
    if any(re.match(r"--?(?:c|C|h|help|list|bench|fuzz|no-run)(?:=|$)", word) for word in given):
        return subprocess.call([tool, "test", *given])
    reader: Go | Cargo
    if Path(tool).name == "go":
        reader, arguments = Go(tool, given), _go_arguments(given, orders)
    else:
        reader, arguments = Cargo(), given
        if orders["crosswise"] and "--no-fail-fast" not in given:
            arguments = ["--no-fail-fast", *given]
    with subprocess.Popen([tool, "test", *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        for line in process.stdout or ():
            sys.stdout.buffer.write(reader.read(line.decode(errors="replace")).encode(errors="replace"))
            sys.stdout.flush()
    entries = reader.entries()
    with (folder.parent / "results.jsonl").open("a") as results:
        results.writelines(json.dumps(entry) + "\n" for entry in entries)
    if orders["goesOn"] and any(entry.get("status") in ("failed", "broken") for entry in entries):
        return 0
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[3:]))
