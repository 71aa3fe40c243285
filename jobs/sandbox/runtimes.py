"""Gives a review's commands the versions of the runtimes that the project asks for."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from config.settings.sandbox import SandboxSettings
from config.text import shorten
from jobs.contracts.base import Progress, silent
from jobs.contracts.requirements import RuntimeNeed, RuntimeRequirement
from jobs.contracts.verdict import RuntimeUsed
from jobs.ecosystems.registry import runtime_named
from jobs.ecosystems.runtime import NEWEST, Runtime, Version, VersionRange, dotted, padded
from jobs.sandbox.base import ChosenRuntimes, Sandbox, SandboxRun, Session
from jobs.sandbox.installed_runtimes import (
    FetchError,
    InstalledRuntime,
    RuntimeStore,
    find_installations,
    installation_at,
    version_printed,
)
from jobs.sandbox.toolchains import WorkerTools

_MAX_FETCHES = 3  # for one degree of fit


class RuntimeUnavailableError(Exception):
    """The message follows `because`, and gives the next step too."""


def choose(
    need: RuntimeNeed,
    default: InstalledRuntime | None,
    installed: Callable[[], Sequence[InstalledRuntime]],
    fetch: Callable[[Version], InstalledRuntime | None],
) -> InstalledRuntime | None:
    """The best fit that can be had. Of equal fits: the worker's default, else an installed one, else a fetched one."""
    runtime, fetch = runtime_named(need.name), cache(fetch)

    def distance(start: Version) -> list[int]:
        """Of a range, the release line next to the worker's default is the least likely to surprise."""
        own = default.version if default else padded((), NEWEST)
        return [abs(padded(start, NEWEST)[at] - own[at]) for at in range(runtime.series_length)]

    for alternatives in _degrees_of_fit(runtime, need):
        if default and any(_admit(ranges, default.version) for ranges in alternatives):
            return default
        for ranges in alternatives:
            fitting = [found for found in installed() if _admit(ranges, found.version)]
            newest_first = sorted(fitting, key=lambda found: found.version, reverse=True)
            if fitting:
                return min(newest_first, key=lambda found: distance(found.version))
        starts = (start for ranges in alternatives for start in sorted(runtime.candidates(ranges), key=distance))
        for start in list(dict.fromkeys(starts))[:_MAX_FETCHES]:
            if (fetched := fetch(start)) and any(_admit(ranges, fetched.version) for ranges in alternatives):
                return fetched
    return None


def _degrees_of_fit(runtime: Runtime, need: RuntimeNeed) -> Iterator[list[list[VersionRange]]]:
    """The best first. Each lists alternatives, and an alternative is ranges that must all admit a version."""
    if not all(map(runtime.ranges_of, need.required)):
        return
    required = [limit for found in need.required for limit in runtime.ranges_of(found)]
    preferred = runtime.ranges_of(need.preferred) if need.preferred else []
    if preferred:
        yield [[wanted, *required] for wanted in preferred]
        series = (start[: runtime.series_length] for wanted in preferred for start in runtime.candidates([wanted]))
        yield [[VersionRange.starting_with(start), *required] for start in dict.fromkeys(series)]
    # Another release line will do only where the project says so.
    if required or any(wanted.floats for wanted in preferred):
        yield [required]


def _admit(ranges: Sequence[VersionRange], version: Version) -> bool:
    return all(found.admits(version) for found in ranges)


def describe(need: RuntimeNeed, version: Version | None, origin: str) -> RuntimeUsed:
    """Names the first requirement that the version does not meet, or else the first of all."""
    runtime = runtime_named(need.name)
    unmet = [
        found
        for found in need.requirements
        if not version or not any(wanted.admits(version) for wanted in runtime.ranges_of(found))
    ]
    shown: RuntimeRequirement = (unmet or need.requirements)[0]
    return RuntimeUsed(
        name=need.name,
        version=dotted(version) if version else None,
        origin=origin,
        wanted=shorten(shown.text, 100),
        source=shown.source,
        matches=not unmet,
    )


class WorkerRuntime:
    """One runtime, as this worker can provide it."""

    def __init__(self, need: RuntimeNeed, progress: Progress = silent) -> None:
        self.need = need
        self.runtime = runtime_named(need.name)
        self.errors: list[str] = []  # of the fetches that failed
        self._progress = progress
        self._settings = SandboxSettings.load()
        self._store = RuntimeStore(self._settings.data_dir)
        self._path = WorkerTools(os.environ, Path.home()).path
        program = shutil.which(self.runtime.program, path=os.pathsep.join(map(str, self._path)))
        self.default = installation_at(Path(program)) if program else None

    @cached_property
    def chosen(self) -> InstalledRuntime | None:
        chosen = choose(self.need, self.default, lambda: self._installed, self._fetch)
        if chosen:
            self._store.mark_used(chosen)
        return chosen

    def preview(self) -> RuntimeUsed:
        """What `chosen` would be, without fetching anything."""
        wanted: list[Version] = []
        chosen = choose(self.need, self.default, lambda: self._installed, wanted.append)
        if wanted and self._settings.sandbox_fetch_runtimes:
            return describe(self.need, padded(wanted[0], NEWEST), "to be fetched").replace(version=dotted(wanted[0]))
        return self.described(chosen)

    def described(self, chosen: InstalledRuntime | None) -> RuntimeUsed:
        if not chosen:
            return describe(self.need, None, "not available")
        return describe(self.need, chosen.version, "fetched" if self._store.holds(chosen) else "installed")

    @property
    def why_not(self) -> str:
        """A clause on why nothing that fits better could be had."""
        if self.errors:
            return self.errors[0]
        return "no version fits that" if self._settings.sandbox_fetch_runtimes else "fetching is switched off"

    @cached_property
    def _installed(self) -> list[InstalledRuntime]:
        return [*find_installations(self.runtime, self._path, os.environ), *self._store.installations(self.runtime)]

    def _fetch(self, start: Version) -> InstalledRuntime | None:
        if not self._settings.sandbox_fetch_runtimes:
            return None
        self._progress(f"Fetching {self.runtime.title} {dotted(start)}")
        try:
            return self._store.fetch(self.runtime, start)
        except FetchError as error:
            self.errors.append(str(error))
            return None


class ReviewRuntimes:
    """Chosen once, so that all checkouts of a review have the same."""

    def __init__(self, needs: Sequence[RuntimeNeed] = (), progress: Progress = silent) -> None:
        self._needs = needs
        self._progress = progress
        self._used: dict[str, RuntimeUsed] = {}
        self._notes: dict[str, str] = {}

    @property
    def used(self) -> tuple[RuntimeUsed, ...]:
        return tuple(self._used.values())

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes.values())

    @cached_property
    def _of_worker(self) -> list[WorkerRuntime]:
        return [WorkerRuntime(need, self._progress) for need in self._needs]

    def provide(self, sandbox: Sandbox) -> Sandbox:
        """Raises RuntimeUnavailableError."""
        if sandbox.has_own_programs or not self._needs:
            return sandbox
        programs, variables, versions = dict[str, Path](), dict[str, str](), []
        for worker in self._of_worker:
            runtime, chosen = worker.runtime, worker.chosen
            used = self._used[runtime.name] = worker.described(chosen)
            if not chosen:
                raise RuntimeUnavailableError(_unavailable(worker))
            if not used.matches:
                self._notes[runtime.name] = f"{_mismatch(runtime, used)}, because {worker.why_not}."
            versions.append(f"{runtime.name} {used.version}")
            variables |= {name: value.format(version=used.version) for name, value in runtime.variables.items()}
            programs |= {} if chosen == worker.default else _programs(runtime, chosen)
        return sandbox.with_runtimes(ChosenRuntimes(programs, variables, tuple(versions)))

    def observe(self, sandbox: Sandbox, session: Session) -> None:
        """Asks an image what it has, and makes sure that a chosen version is the one that commands get."""
        if sandbox.has_own_programs:
            for need in (need for need in self._needs if need.name not in self._used):
                runtime = runtime_named(need.name)
                used = self._used[need.name] = describe(need, _version_in(session, runtime), "from the image")
                if not used.matches:
                    self._notes[need.name] = f"{_mismatch(runtime, used)}, because the container image decides."
            return
        for worker in self._of_worker:
            chosen = worker.chosen
            if chosen and chosen != worker.default and _version_in(session, worker.runtime) != chosen.version:
                raise RuntimeUnavailableError(
                    f"{worker.runtime.title} {dotted(chosen.version)} is installed, but "
                    f"`{worker.runtime.program}` does not start it in the sandbox. Where verdictbot runs, add its "
                    "folder to VERDICTBOT_SANDBOX_SHOW, and keep the data folder out of the system's folders."
                )


def preview(needs: Sequence[RuntimeNeed], *, has_image: bool) -> tuple[RuntimeUsed, ...]:
    """What a review would use, as far as that can be told without fetching or starting anything."""
    if needs and (has_image or SandboxSettings.load().sandbox_image):
        return tuple(describe(need, None, "the image decides").replace(matches=True) for need in needs)
    return tuple(WorkerRuntime(need).preview() for need in needs)


def _programs(runtime: Runtime, chosen: InstalledRuntime) -> dict[str, Path]:
    series = dotted(chosen.version[: runtime.series_length])
    beside = (chosen.program.with_name(name.format(series=series)) for name in runtime.companions)
    return {**{path.name: path for path in beside if path.exists()}, runtime.program: chosen.program}


def _version_in(session: Session, runtime: Runtime) -> Version | None:
    return version_printed(session.run(SandboxRun(f"{runtime.program} --version", timeout=60)).output)


def _mismatch(runtime: Runtime, used: RuntimeUsed) -> str:
    ran_with = used.version or "none"
    return f"{used.source} asks for {runtime.title} `{used.wanted}`. The commands ran with {ran_with}"


def _unavailable(worker: WorkerRuntime) -> str:
    runtime, need, default = worker.runtime, worker.need, worker.default
    if unreadable := next((found for found in need.required if not runtime.ranges_of(found)), None):
        return (
            f"`{shorten(unreadable.text, 60)}` in {unreadable.source} is no version of {runtime.title}. "
            "Write a version's first numbers there, or a range."
        )
    asked = " and ".join(f"`{shorten(found.text, 60)}` ({found.source})" for found in need.requirements[:3])
    own = dotted(default.version[: runtime.series_length]) if default else None
    instead = f', or use the one that is there by putting this in the policy: `runtimes: {{{need.name}: "{own}"}}`'
    return (
        f"the project needs {runtime.title} {asked}, which is not installed, and "
        f"{worker.why_not}. Install it on the machine that runs verdictbot{instead if own else ''}."
    )
