"""The maintainers' decisions that count for a run, read from the records."""

import re

from jobs.contracts.findings import Decisions
from jobs.queue.acts import carried, in_force
from jobs.queue.outcome import outcome_on
from jobs.queue.records import Case, Result, Run
from jobs.queue.store import Store

_QUEUE_BRANCH = re.compile(r"/pr-(\d{1,10})-[0-9a-f]+$")


def decisions_on(store: Store, run: Run, result: Result | None) -> Decisions:
    if run.subject.kind == "group":
        return _of_group(store, run, result)
    case = store.load(Case, run.subject)
    return in_force(case.acts if case else (), run.target, result)


def _of_group(store: Store, run: Run, combined: Result | None) -> Decisions:
    """The event lists no pull requests, but the queue's branch is named after the one that the group adds."""
    named = _QUEUE_BRANCH.search(run.target.head_ref)
    case = store.load(Case, run.subject.beside("pull", named[1])) if named else None
    if combined is None or case is None or case.run is None:
        return Decisions()
    alone = outcome_on(store, case.run)
    return carried(in_force(case.acts, case.run.target, alone), alone.verdict if alone else None, combined.verdict)
