"""What a session does alike in every sandbox that isolates."""

from abc import ABC, abstractmethod

from config.settings.sandbox import SandboxSettings
from jobs.sandbox.base import Outcome, Run, SandboxError
from jobs.sandbox.caps import ProcessCaps
from jobs.sandbox.network import Network
from jobs.sandbox.scratch import Exchange, Scratch


class IsolatedSession(Exchange, ABC):
    def __init__(self, settings: SandboxSettings, scratch: Scratch) -> None:
        super().__init__(scratch)
        self._settings = settings
        self._network = Network(settings)
        self._caps = ProcessCaps(settings.sandbox_memory_mib, settings.sandbox_processes)

    def run(self, run: Run) -> Outcome:
        try:
            with self.scratch.one_run():
                return self._network.proxied(run, self._run) if run.network else self._run(run)
        except OSError as error:
            raise SandboxError(f"The worker could not prepare a run: {error}") from error

    @abstractmethod
    def _run(self, run: Run, submission: int | None = None) -> Outcome:
        """Over `handover`, if the run has the network, goes the socket where the proxy is to listen."""
