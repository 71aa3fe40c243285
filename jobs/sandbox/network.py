"""The way out that set-up commands get, in every sandbox that isolates."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from config.settings.sandbox import SandboxSettings
from jobs.sandbox.base import Outcome, Run
from jobs.sandbox.environment import proxy_variables
from jobs.sandbox.guard import Guard
from jobs.sandbox.mirrors import find_mirrors


class Network:
    def __init__(self, settings: SandboxSettings) -> None:
        mirrors = find_mirrors(os.environ, Path.home())
        self.certificates = mirrors.certificates
        self.variables = dict(mirrors.variables)
        self._guard = Guard(settings.sandbox_allow_hosts, mirrors.hosts)
        self._gateways = []
        if settings.sandbox_npm_mirror or settings.sandbox_pypi_mirror:
            from jobs.sandbox.gateway import gateways_in

            self._gateways = gateways_in(settings)
        if settings.sandbox_pypi_mirror:  # in any other index, a stranger could take a private package's name
            self.variables = {name: value for name, value in self.variables.items() if "INDEX" not in name}
        for gateway in self._gateways:
            self.variables |= gateway.variables

    def proxied(self, run: Run, start: Callable[[Run, int], Outcome]) -> Outcome:
        """`start` gets a descriptor, over which it is to send the socket where the proxy listens."""
        from jobs.sandbox.proxy import Proxy  # Most runs have no network, and need not wait for its imports.

        proxy = Proxy(self._guard, self._gateways)
        with proxy.serving() as submission:
            outcome = start(replace(run, env={**proxy_variables(self._guard.named_hosts), **run.env}), submission)
        notes = "".join(proxy.notes)
        return replace(outcome, output=f"{outcome.output.rstrip()}\n{notes}".lstrip("\n")) if notes else outcome
