"""The small tasks: edited issues, uninstalling, and deliveries that never reached us."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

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
_LISTING_LAG = timedelta(minutes=5)  # GitHub may list a delivery some time after making it
_HOPELESS = (400, 403, 413, 415)  # what we answer to a delivery that would be refused again


class Recovered(Stored):
    until: AwareDatetime  # every delivery before this has been acknowledged or given up


def handle_issue(work: Work) -> None:
    for note in work.claim.notes:
        if isinstance(note, IssueEdited):
            for pull in work.store.pulls_closing(note.issue):
                work.tell(pull, note)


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
    recovered = work.store.load(Recovered, work.task)
    since = recovered.until if recovered else now - timedelta(seconds=REDELIVERY_SECONDS)
    recent = takewhile(lambda each: each.delivered_at >= since, islice(app.deliveries(), _MOST_DELIVERIES))
    missed = missed_deliveries(recent)
    for attempts in missed:
        if is_due(attempts, now, interval):
            with suppress(NotFoundError, UnprocessableError):  # too old by now
                app.redeliver(attempts[-1].id)
                log.info("asked for a missed delivery", delivery=attempts[-1].guid)
    work.save(Recovered(until=min([now - _LISTING_LAG, *(attempts[0].delivered_at for attempts in missed)])))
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
        and not any(each.acknowledged or each.status_code in _HOPELESS for each in attempts)
    ]


def is_due(attempts: list[Delivery], now: datetime, interval: float) -> bool:
    """At once the first time, and then ever more slowly: the way from GitHub to us may still be broken."""
    return len(attempts) == 1 or (now - attempts[-1].delivered_at).total_seconds() >= interval * 2 ** (
        len(attempts) - 3
    )
