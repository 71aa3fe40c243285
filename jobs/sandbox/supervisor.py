"""Runs one process group to its end: keeps the tail of its output, and kills it when it exceeds a cap."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from config.text import plural
from jobs.sandbox.base import SandboxResult

MIB = 1024 * 1024
TAIL_BYTES = 1024 * 1024
_WATCH_SECONDS = 0.1

Watch = Callable[[int], str | None]
"""Given the id of the first process, returns the reason to stop the run, or None."""


class ProcessSpec(NamedTuple):
    arguments: Sequence[str]
    env: Mapping[str, str] = {}
    pass_fds: Sequence[int] = ()
    owner: int | None = None  # the user that it turns into, who must own the output pipe to open /dev/stderr
    stdin: int = subprocess.DEVNULL


def supervise(
    command: ProcessSpec, timeout: int, watches: Sequence[Watch] = (), output_mib: int | None = None
) -> SandboxResult:
    """The calling thread starts the process and outlives it, as a parent-death signal requires."""
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0), open(writing, "wb", buffering=0) as pipe:  # noqa: PTH123
        if command.owner is not None:
            os.fchown(writing, command.owner, command.owner)
        process = subprocess.Popen(
            command.arguments,
            stdin=command.stdin,
            stdout=pipe,
            stderr=pipe,
            cwd="/",
            env=command.env,
            pass_fds=command.pass_fds,
            start_new_session=True,
        )
        pipe.close()
        return _RunningProcess(process, reading, timeout, output_mib).wait(watches)


class _RunningProcess:
    def __init__(self, process: subprocess.Popen[bytes], output: int, timeout: int, output_mib: int | None) -> None:
        self._process = process
        self._output = output
        self._timeout = timeout
        self._output_mib = output_mib
        self._started = time.monotonic()
        self._ended = threading.Event()
        self._tail = bytearray()
        self._stopped: str | None = None

    def wait(self, watches: Sequence[Watch]) -> SandboxResult:
        threads = [threading.Thread(target=self._drain, daemon=True)]
        for watch in (self._watch_time, *watches):
            threads.append(threading.Thread(target=self._run_watch, args=(watch,), daemon=True))
        try:
            for thread in threads:
                thread.start()
            self._process.wait()
        finally:
            self._kill()
            code = self._process.wait()
            seconds = time.monotonic() - self._started
            self._ended.set()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
        stopped = self._stopped or (f"was ended by signal {-code}" if code < 0 else None)
        return SandboxResult(None if stopped else code, self._tail.decode(errors="replace"), seconds, stopped)

    def _kill(self) -> None:
        if not self._ended.is_set():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _stop(self, reason: str) -> None:
        self._stopped = self._stopped or reason
        self._kill()

    def _watch_time(self, _: int) -> str | None:
        late = time.monotonic() - self._started > self._timeout
        return f"ran past its limit of {plural(self._timeout, 'second')}" if late else None

    def _run_watch(self, watch: Watch) -> None:
        """Each watch has a thread of its own, so that a slow one delays no other."""
        try:
            while not self._ended.wait(_WATCH_SECONDS):
                if reason := watch(self._process.pid):
                    self._stop(reason)
                    return
        except Exception as error:  # noqa: BLE001 - a run must not go on without one of its caps
            self._stop(f"could not be watched ({error})")

    def _drain(self) -> None:
        poll = select.poll()
        poll.register(self._output, select.POLLIN)
        total = after_end = 0
        # A process that left the group may hold the pipe for ever, so after the end only a pipeful more is read.
        while after_end <= MIB:
            ended = self._ended.is_set()
            if not poll.poll(0 if ended else _WATCH_SECONDS * 1000):
                if ended:
                    return
                continue
            if not (chunk := os.read(self._output, TAIL_BYTES)):
                return
            self._tail += chunk
            del self._tail[:-TAIL_BYTES]
            total += len(chunk)
            after_end += len(chunk) if ended else 0
            if self._output_mib and total > self._output_mib * MIB:
                self._stop(f"printed more than {self._output_mib} MiB")
