"""What the sandboxes that isolate have in common: the network for setup, the caps, and the user of commands."""

import errno
import os
import pwd
import random
import socket
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from config.settings.sandbox import SandboxSettings
from jobs.ecosystems.registry import all_toolchains
from jobs.sandbox.base import SandboxError, SandboxResult, SandboxRun, Session, SessionFolders
from jobs.sandbox.caps import ProcessCaps
from jobs.sandbox.environment import find_mirrors, proxy_variables

# Above the ids that distributions give to accounts, and inside the 65,536 that a rootless container has.
_UIDS = range(60800, 61184)


class SetupNetwork:
    """The mirrors and the proxy that setup commands get."""

    def __init__(self, settings: SandboxSettings) -> None:
        mirrors = find_mirrors(os.environ, Path.home())
        self.certificates = mirrors.certificates
        self.variables = dict(mirrors.variables)
        self._allowed_hosts, self._mirror_hosts = settings.sandbox_allow_hosts, mirrors.hosts
        self._gateways = []
        for kind, url in settings.private_mirrors().items():
            from jobs.sandbox.proxy.gateway import Gateway

            self._gateways.append(gateway := Gateway(kind, url))
            mirror = all_toolchains().private_mirrors[kind]
            for name in mirror.hidden_variables:
                self.variables.pop(name, None)
            self.variables |= {name: value.format(**gateway.placeholders) for name, value in mirror.variables.items()}

    def proxied(self, run: SandboxRun, start: Callable[[SandboxRun, int], SandboxResult]) -> SandboxResult:
        """`start` gets a descriptor, over which it is to send the socket where the proxy listens."""
        from jobs.sandbox.proxy.server import HostRules, Proxy  # slow to import, and most runs have no network

        rules = HostRules(self._allowed_hosts, self._mirror_hosts)
        proxy = Proxy(rules, self._gateways)
        with proxy.serving() as proxy_channel:
            result = start(replace(run, env={**proxy_variables(rules.named_hosts), **run.env}), proxy_channel)
        notes = "".join(proxy.notes)
        return replace(result, output=f"{result.output.rstrip()}\n{notes}".lstrip("\n")) if notes else result


class IsolatedSession(Session):
    def __init__(self, settings: SandboxSettings, folders: SessionFolders) -> None:
        super().__init__(folders)
        self._settings = settings
        self._network = SetupNetwork(settings)
        self._caps = ProcessCaps(settings.sandbox_memory_mib, settings.sandbox_processes)

    def run(self, run: SandboxRun) -> SandboxResult:
        try:
            with self.folders.one_run():
                return self._network.proxied(run, self._run) if run.network else self._run(run)
        except OSError as error:
            raise SandboxError(f"The worker could not prepare a run: {error}") from error

    @abstractmethod
    def _run(self, run: SandboxRun, proxy_channel: int | None = None) -> SandboxResult:
        """If the run has the network, it sends the proxy's listening socket over `proxy_channel`."""


@contextmanager
def spare_user() -> Iterator[int | None]:
    """A user id for a root worker's session, else None. Nobody else has it, as the process limit counts by user."""
    if os.geteuid() != 0:
        yield None
        return
    # An abstract socket name is a lock that ends with its process, and leaves no file behind.
    with socket.socket(socket.AF_UNIX) as lock:
        for uid in random.SystemRandom().sample(_UIDS, len(_UIDS)):
            if not _has_account(uid) and _try_lock(lock, uid):
                yield uid
                return
    raise SandboxError(f"All user ids from {_UIDS[0]} to {_UIDS[-1]} are taken. Run fewer workers, or not as root.")


def _has_account(uid: int) -> bool:
    try:
        pwd.getpwuid(uid)
    except KeyError:
        return False
    return True


def _try_lock(lock: socket.socket, uid: int) -> bool:
    try:
        lock.bind(f"\0verdictbot-user-{uid}")
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True
