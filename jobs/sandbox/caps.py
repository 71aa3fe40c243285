"""Caps on what a run uses in total, which the kernel's limits on single processes do not cover."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jobs.sandbox.base import SandboxError
from jobs.sandbox.supervisor import MIB

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_RESERVE_BYTES = 64 * MIB
_MIN_SECONDS_BETWEEN_COUNTS = 2


class _Process(NamedTuple):
    pid: int
    threads: int
    resident: int


class ProcessCaps:
    def __init__(self, memory_mib: int, processes: int) -> None:
        self._memory = memory_mib * MIB
        self._processes = processes
        self.memory_reason = f"used more than {memory_mib} MiB of memory"
        self.processes_reason = f"ran more than {processes} processes and threads at once"

    def watch(self, first: int) -> str | None:
        descendants = _descendants(first)
        if sum(process.threads for process in descendants) > self._processes:
            return self.processes_reason
        # The resident size is cheap to read, but counts a shared page once for every process that has it.
        if sum(process.resident for process in descendants) <= self._memory:
            return None
        return self.memory_reason if sum(map(_proportional_size, descendants)) > self._memory else None


def _descendants(first: int) -> list[_Process]:
    """None is missed: an orphan goes to the first process of its PID namespace, which is one of them."""
    children = defaultdict(list)
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, IndexError):
            fields = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[1])].append(_Process(int(name), int(fields[17]), int(fields[21]) * _PAGE_BYTES))
    descendants = children.pop(first, [])
    for process in descendants:
        descendants.extend(children.pop(process.pid, []))
    return descendants


def _proportional_size(process: _Process) -> int:
    try:
        found = re.search(rb"^Pss: +(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_bytes(), re.MULTILINE)
    except OSError:
        return process.resident if Path(f"/proc/{process.pid}").exists() else 0
    return int(found[1]) * 1024 if found else 0


class DiskCap:
    """Counting a large tree is slow, so it is done now and then, and whenever the disk has lost enough free space."""

    def __init__(self, folder: Path, limit_mib: int, as_reader: Sequence[str]) -> None:
        """`as_reader` starts a command that can read the folder, whatever permissions its files were given."""
        self.reason = f"used more than {limit_mib} MiB of disk"
        self._folder = folder
        self._limit = limit_mib * MIB
        self._as_reader = as_reader
        self._counted = 0
        self._free_when_counted = shutil.disk_usage(folder).free
        self._next_count = time.monotonic() + _MIN_SECONDS_BETWEEN_COUNTS

    def watch(self, _: int = 0) -> str | None:
        free, started = shutil.disk_usage(self._folder).free, time.monotonic()
        if free < _RESERVE_BYTES:
            return "ran the worker out of disk space"
        if self._counted + max(0, self._free_when_counted - free) <= self._limit and started < self._next_count:
            return None
        self._counted, self._free_when_counted = self._count(), free
        self._next_count = time.monotonic() + max(_MIN_SECONDS_BETWEEN_COUNTS, 20 * (time.monotonic() - started))
        return self.reason if self._counted > self._limit else None

    def check_after_exit(self, code: int) -> str | None:
        """The reason, if a run that has ended with this exit code went past the cap."""
        return self.reason if code == 128 + signal.SIGXFSZ else self.watch()

    def _count(self) -> int:
        # du also fails when a file goes while it counts, but still prints a total.
        command = [*self._as_reader, "du", "-sk", str(self._folder)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if not (total := re.match(rb"\d+", done.stdout)):
            raise SandboxError(f"Cannot measure {self._folder} with du: {done.stderr.decode(errors='replace')[:200]}")
        return int(total[0]) * 1024


def capped_limit(kind: int, limit: int) -> int:
    """The limit, or the worker's own if that is lower: a child cannot be given more."""
    own = resource.getrlimit(kind)[1]
    return limit if own == resource.RLIM_INFINITY else min(own, limit)
