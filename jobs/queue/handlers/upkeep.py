"""The small tasks: edited issues, uninstalling, and deliveries that never reached us."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain, islice, takewhile

import structlog
from pydantic import AwareDatetime

from jobs.github.api.errors import NotFoundError, UnprocessableError
from jobs.github.api.models import Delivery
from jobs.github.gather import scope_of
from jobs.queue.agenda import REDELIVERY_SECONDS
from jobs.queue.context import Work
from jobs.queue.notes import IssueEdited
from jobs.queue.tasks import Stored
from jobs.workspace.mirror import remove_mirror

log = structlog.get_logger()

_MOST_DELIVERIES = 9000
_MOST_ATTEMPTS = 12
_MOST_REQUESTS = 100  # in one turn, as other tasks wait for the desk meanwhile
_LISTING_LAG = timedelta(minutes=5)  # GitHub may list a delivery some time after making it
_HOPELESS = (400, 403, 413, 415)  # what we answer to a delivery that would be refused again


class Recovered(Stored):
    until: AwareDatetime  # deliveries before this have been looked at
    missed: tuple[Delivery, ...] = ()  # the attempts at those that are still awaited


def handle_issue(work: Work) -> None:
    for note in work.claim.notes:
        if isinstance(note, IssueEdited):
            for pull in work.store.pulls_closing(note.issue):
                # A link may be older than the repository's present installation.
                work.tell(work.task.beside("pull", pull.ref) if pull.repo.id == work.task.repo.id else pull, note)


def handle_forget(work: Work) -> None:
    """The App was taken off the repository. If it is back already, the delivery came late and means nothing."""
    services, repo = work.services, work.task.repo
    with suppress(NotFoundError):
        services.app.installation_of(repo.name)
        return
    for task in services.agenda.tasks_of(repo):
        if task.kind != "forget":
            services.agenda.drop(task)
    work.store.forget(repo)
    remove_mirror(services.settings.data_dir, scope_of(services.github, repo.id))
    log.info("repository forgotten")


def handle_recover(work: Work) -> float:
    """GitHub never sends a delivery again by itself, so ask it for those that failed."""
    app, interval = work.services.app, work.services.settings.recovery_seconds
    now = datetime.now(UTC)
    oldest = now - timedelta(seconds=REDELIVERY_SECONDS)
    known = work.store.load(Recovered, work.task) or Recovered(until=oldest)
    recent = takewhile(lambda each: each.delivered_at >= known.until, islice(app.deliveries(), _MOST_DELIVERIES))
    missed = missed_deliveries(each for each in {*known.missed, *recent} if each.delivered_at >= oldest)
    work.save(Recovered(until=now - _LISTING_LAG, missed=tuple(chain(*missed))))
    due = sorted((attempts for attempts in missed if is_due(attempts, now, interval)), key=_is_routine)
    for attempts in due[:_MOST_REQUESTS]:
        with suppress(NotFoundError, UnprocessableError):  # too old by now
            app.redeliver(attempts[-1].id)
            log.info("asked for a missed delivery", delivery=attempts[-1].guid)
    return interval


def missed_deliveries(deliveries: Iterable[Delivery]) -> list[list[Delivery]]:
    """The attempts at each event that is still worth asking for, oldest first."""
    by_event = defaultdict(list)
    for delivery in sorted(deliveries, key=lambda each: (each.delivered_at, each.id)):
        by_event[delivery.guid].append(delivery)
    return [
        attempts
        for attempts in by_event.values()
        if len(attempts) < _MOST_ATTEMPTS
        and not attempts[0].redelivery  # its first attempt was dealt with earlier
        and not any(each.acknowledged or each.status_code in _HOPELESS for each in attempts)
    ]


def is_due(attempts: list[Delivery], now: datetime, interval: float) -> bool:
    """At once the first time, and then ever more slowly: the way from GitHub to us may still be broken."""
    waited = (now - attempts[-1].delivered_at).total_seconds()
    return len(attempts) == 1 or waited >= interval * 2 ** (len(attempts) - 3)


def _is_routine(attempts: list[Delivery]) -> bool:
    """After an outage, most of what was missed is news of other checks, which can wait."""
    first = attempts[0]
    return first.event in ("check_run", "check_suite") and first.action in ("created", "completed", "requested")
