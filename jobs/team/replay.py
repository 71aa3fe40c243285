"""A sandbox that does not repeat what has passed, for the reviews of several tasks on one commit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO

from jobs.sandbox.base import Fill, Outcome, Run, Sandbox, Session
from jobs.workspace.snapshot import Snapshot

History = list[tuple[Run, Outcome]]


@dataclass(frozen=True)
class Replaying:
    """A session that asks for what an earlier one on its commit ran and passed, in that order, gets those outcomes.

    Once it asks for anything else it becomes a real one, and first runs what it skipped, which may have built things.
    """

    sandbox: Callable[[], Sandbox]
    histories: dict[str, History] = field(default_factory=dict)

    def check(self) -> None:
        self.sandbox().check()

    def for_image(self, image: str) -> Sandbox:
        chosen = self.sandbox().for_image(image)
        return Replaying(lambda: chosen, self.histories)

    def toolchain(self) -> str | None:
        """None keeps the dependency cache out: to unpack it is not a run that could be remembered."""
        return None

    @contextmanager
    def session(self, snapshot: Snapshot, also: Sequence[str] = (), fill: Fill | None = None) -> Iterator[Session]:
        known = self.histories.get(snapshot.commit, [])
        with ExitStack() as opened:
            session = _Session(lambda: opened.enter_context(self.sandbox().session(snapshot, also, fill)), known)
            if not known:
                _ = session.real  # so that a sandbox that does not work says so here
            yield session
        self.histories[snapshot.commit] = known or session.history


class _Session:
    def __init__(self, start: Callable[[], Session], known: History) -> None:
        self.history: History = []
        self._start = start
        self._ahead = list(known)
        self._is_repeatable = True

    @cached_property
    def real(self) -> Session:
        self._ahead = []
        session = self._start()
        for run, _ in self.history:
            session.run(run)
        return session

    def run(self, run: Run) -> Outcome:
        is_known = self._ahead and self._ahead[0][0] == run
        outcome = self._ahead.pop(0)[1] if is_known else self.real.run(run)
        self._is_repeatable &= outcome.exit == 0
        if self._is_repeatable:
            self.history.append((run, outcome))
        return outcome

    def put(self, name: str, data: bytes) -> None:
        self._exchanging().put(name, data)

    def take(self, name: str) -> bytes | None:
        return self._exchanging().take(name)

    def writing(self, name: str) -> BinaryIO:
        return self._exchanging().writing(name)

    def reading(self, name: str) -> BinaryIO | None:
        return self._exchanging().reading(name)

    def _exchanging(self) -> Session:
        self._is_repeatable = False
        return self.real
