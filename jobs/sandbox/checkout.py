"""One commit, checked out and set up once, for any number of commands to run in."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

from config.policy import Checkout, SandboxPolicy
from config.text import shorten, without_colours
from jobs.contracts.base import Progress, silent
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun
from jobs.sandbox.base import Sandbox, SandboxError, SandboxRun, Session
from jobs.workspace.checkout import ExternalContent
from jobs.workspace.git import GitError
from jobs.workspace.origin import MissingContentError, Origin
from jobs.workspace.snapshot import Snapshot

TAIL_CHARACTERS = 8000


@dataclass(frozen=True)
class SandboxConfig:
    """What all checkouts of one review have in common."""

    sandbox: Callable[[], Sandbox]  # called only once something is to run
    policy: SandboxPolicy
    setup: Sequence[Command]
    base: str
    progress: Progress = silent
    checkout: Checkout = field(default_factory=Checkout)
    origin: Origin | None = None  # of submodules and LFS files
    trusted: Snapshot | None = None  # the default branch
    scope: str | None = None  # names the repository for the dependency cache, which is not used without it


class SandboxCheckout:
    """Nothing is checked out until the first command. If the sandbox fails, `run` returns an undecided run."""

    def __init__(self, config: SandboxConfig, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.setup_runs: list[CommandRun] = []
        self._config = config
        self._content = ExternalContent(config.checkout, config.origin, config.trusted)
        self._opened = ExitStack()
        self._tree = self._opened.enter_context(ExitStack())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def sibling(self, snapshot: Snapshot) -> "SandboxCheckout":
        """A new checkout of another commit, with its own setup. It is closed with this one at the latest."""
        progress = self._config.progress
        config = replace(self._config, progress=lambda step: progress(f"{step} on {snapshot.commit[:7]}"))
        return self._opened.enter_context(SandboxCheckout(config, snapshot))

    @cached_property
    def session(self) -> Session:
        """Raises unless `setup_error` is None."""
        return self._tree.enter_context(self._sandbox.session(self.snapshot, [self._config.base], self._content.fill))

    @cached_property
    def _sandbox(self) -> Sandbox:
        sandbox, image = self._config.sandbox(), self._config.policy.image
        return sandbox.for_image(image) if image else sandbox

    @property
    def missing_content(self) -> Undecided | None:
        """Submodules or LFS files that the policy leaves out, which may be why a command failed here."""
        return self._content.omitted

    @cached_property
    def setup_error(self) -> Undecided | None:
        """Why nothing can run here, if so. The first access runs the setup."""
        try:
            _ = self.session
            self.setup_runs += self._set_up_from_cache() or self._set_up(())
            if failed := next((run for run in self.setup_runs if run.result != "pass"), None):
                return _failed_setup(failed, self.missing_content)
        except SandboxError as error:
            return Undecided(code="no-sandbox", reason=f"Nothing was run, because the sandbox does not work. {error}")
        except MissingContentError as error:
            return Undecided(code="missing-content", reason=f"Nothing was run, because {error}")
        except GitError as error:
            return Undecided(code="no-checkout", reason=f"Nothing was run: git cannot check the commit out ({error}).")
        return None

    def run(
        self, command: Command, *, env: Mapping[str, str] = {}, prelude: str = "", progress_suffix: str = ""
    ) -> CommandRun:
        """`prelude` is our own shell code, which runs first and is not shown."""
        if undecided := self.setup_error:
            return not_run(command, "the setup failed" if undecided.code == "setup-failed" else "it cannot start")
        self._config.progress(f"Running {shorten(command.step.run, 70)}{progress_suffix}")
        try:
            return self._run(self.session, command, env, prelude)
        except SandboxError as error:
            return not_run(command, f"the sandbox failed. {error}".removesuffix("."))

    def _set_up_from_cache(self) -> list[CommandRun] | None:
        """None unless it all passes, so that no failure is the cache's. The tree is then a fresh one."""
        config = self._config
        if not (config.setup and config.scope and config.trusted):
            return None
        from jobs.sandbox.dependency_cache import DependencyCache  # slow to import, and needed only for setup

        cache = DependencyCache(config.scope, config.trusted, self._sandbox, config.policy.env)
        if not (entry := cache.entry_for(config.setup, self.snapshot, self._install)):
            return None
        config.progress("Setting up: dependencies from the cache")
        runs = self._set_up(entry.after) if cache.unpack(entry, self.session) else []
        if runs and runs[-1].result == "pass":
            return runs
        self._tree.close()
        del self.session
        return None

    def _install(self, session: Session, command: Command) -> bool:
        self._config.progress(f"Filling the cache: {shorten(command.step.run, 70)}")
        return self._run(session, command, network=True).result == "pass"

    def _set_up(self, remaining: Sequence[str]) -> list[CommandRun]:
        """`remaining` is what is left of the first commands after the cache. Stops at the first that does not pass."""
        runs = []
        for command, script in zip_longest(self._config.setup, remaining):
            if script is None:
                self._config.progress(f"Setting up: {shorten(command.step.run, 70)}")
                runs.append(self._run(self.session, command, network=True))
            else:
                rest = replace(command, step=command.step.model_copy(update={"run": script}))
                run = self._run(self.session, rest, network=True) if script else not_run(command, "")
                cached = {"command": command.step.run, "note": "its dependencies came from the cache"}
                runs.append(run.model_copy(update=cached if script else {**cached, "exit": 0, "result": "pass"}))
            if runs[-1].result != "pass":
                break
        return runs

    def _run(
        self, session: Session, command: Command, env: Mapping[str, str] = {}, prelude: str = "", network: bool = False
    ) -> CommandRun:
        step, policy = command.step, self._config.policy
        # As in CI, a failure on any line fails a script of several. One line means what it means in a terminal.
        script = prelude + (f"set -e; {step.run}" if "\n" in step.run else step.run)
        env = {**policy.env, **step.env, "VERDICTBOT_BASE": self._config.base, **env}
        services = () if network else policy.services
        result = session.run(SandboxRun(script, step.timeout or policy.timeout, step.cwd, env, network, services))
        output = without_colours(result.output)
        return CommandRun(
            command=step.run,
            cwd=step.cwd,
            source=command.source,
            exit=result.exit,
            result="undecided" if result.exit is None else "fail" if result.exit else "pass",
            note=result.stopped and f"stopped: {result.stopped}",
            tail=_tail(output),
            log=output,
            seconds=round(result.seconds, 2),
        )


def not_run(command: Command, why: str) -> CommandRun:
    step = command.step
    return CommandRun(
        command=step.run, cwd=step.cwd, source=command.source, exit=None, result="undecided", note=f"not run: {why}"
    )


def _tail(output: str) -> str:
    output = output.rstrip()
    if len(output) <= TAIL_CHARACTERS:
        return output
    kept = output[-TAIL_CHARACTERS:]
    return "[earlier output cut]\n" + (kept.partition("\n")[2] or kept)


def _failed_setup(run: CommandRun, missing: Undecided | None) -> Undecided:
    ending = f"was {run.note}" if run.exit is None else f"exited {run.exit}"
    return Undecided(
        code="setup-failed",
        reason=f"Nothing was verified, because the setup command `{shorten(run.command, 200)}` {ending}. "
        "Fix what its output shows, or give the right commands under `setup` in the policy file."
        + (f" {missing.reason}" if missing else ""),
    )
