"""What every kind of sandbox offers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from config.policy import Service
from jobs.workspace.snapshot import Snapshot

Fill = Callable[[Snapshot, Path], None]
"""Adds files to a tree that has just been checked out, before anything runs in it."""


class SandboxError(Exception):
    """The sandbox itself cannot work. The message gives a maintainer the cause and the fix."""


@dataclass(frozen=True)
class SandboxRun:
    """A shell script to run. `cwd` is relative to the tree, and `timeout` covers the start of the services too."""

    script: str
    timeout: int
    cwd: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    services: tuple[Service, ...] = ()


@dataclass(frozen=True)
class SandboxResult:
    """How a run ended. `output` is the tail of both streams. Where `exit` is None, the clause in `stopped` says why."""

    exit: int | None
    output: str
    seconds: float
    stopped: str | None = None


class Session(Protocol):
    """One throwaway tree and home folder, kept from one run to the next."""

    def run(self, run: SandboxRun) -> SandboxResult: ...

    def put(self, name: str, data: bytes) -> None:
        """Write a file in the exchange folder, which lies outside the tree at $VERDICTBOT_EXCHANGE."""

    def take(self, name: str) -> bytes | None:
        """Read and remove a file that a command left in the exchange folder. None unless it is small and plain."""

    def writing(self, name: str) -> BinaryIO:
        """`put`, for a file of any size."""

    def reading(self, name: str) -> BinaryIO | None:
        """A plain file of any size that a command left in the exchange folder."""


class Sandbox(Protocol):
    def check(self) -> None:
        """Raise SandboxError unless the sandbox works and isolates."""

    def for_image(self, image: str) -> "Sandbox":
        """The sandbox that runs commands in this container image. Raises SandboxError where none may."""

    def toolchain(self) -> str | None:
        """Changes when its programs do. None where what one session installs cannot be moved to another."""

    def session(
        self, snapshot: Snapshot, extra_commits: Sequence[str] = (), fill: Fill | None = None
    ) -> AbstractContextManager[Session]:
        """A clone at the snapshot's commit, which also has `extra_commits`. Checks the sandbox first."""
