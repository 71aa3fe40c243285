"""Writes a view to a commit's check run, even if the previous write failed halfway."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import Field

from jobs.contracts.base import StoredValue
from jobs.github.api.errors import UnavailableError, UnprocessableError
from jobs.github.api.models import Annotation, CheckOutput, CheckRun, CheckRunUpdate
from jobs.github.check_views import CheckView, minimal_view

if TYPE_CHECKING:  # the web process imports this module, and must not load githubkit
    from jobs.github.api.repository import RepositoryClient

_ANNOTATIONS_PER_REQUEST = 50


class CheckRunRecord(StoredValue):
    """Our latest check run of one name. It is saved before each write too, as the response may never come."""

    external_id: str
    id: int | None = None
    status: str = "queued"
    conclusion: str | None = None  # as GitHub has it: it ends an old run by itself, and a write may land late
    digest: str = ""  # of the view that it shows, or is being made to show
    annotations: int = 0  # of that view, on GitHub already
    unconfirmed: bool = Field(default=False, alias="unsure")  # the last write got no response

    def shows(self, view: CheckView) -> bool:
        wanted = view.state if view.is_concluded else None
        return self.digest == _digest(view) and self.conclusion == wanted and not self.unconfirmed


@dataclass(frozen=True)
class CheckRunWriter:
    client: "RepositoryClient"
    app_id: int | None
    commit: str
    save: Callable[[CheckRunRecord], None]
    public_url: str | None = None  # where the runs' pages are

    def confirm(self, name: str, record: CheckRunRecord | None) -> CheckRunRecord | None:
        """Asks GitHub about a run whose last write got no response. None if the run was never created."""
        if record is None or not record.unconfirmed:
            return record
        for run in self.client.check_runs(self.commit, name=name, app_id=self.app_id):
            if run.external_id == record.external_id:
                return _with_status_of(record, run).updated(annotations=run.annotations_count, unconfirmed=False)
        return None

    def publish(self, view: CheckView, record: CheckRunRecord | None) -> None:
        """`record` is what `confirm` returned."""
        digest = _digest(view)
        if record and record.status == "completed" and record.shows(view):
            self.save(record)
            return
        if record is None or record.status == "completed":  # a completed run cannot be reopened or changed
            record = CheckRunRecord(external_id=f"{view.subject}/{secrets.token_hex(6)}")
        if record.digest != digest:
            record = record.updated(digest=digest, annotations=0)
        while True:
            self.save(record.updated(unconfirmed=True))
            sent = record.annotations + _ANNOTATIONS_PER_REQUEST
            is_last = sent >= len(view.annotations)
            try:
                record = self._send(view, record, view.annotations[record.annotations : sent], is_last)
            except UnprocessableError:
                record, is_last = self._send(minimal_view(view), record, (), is_last=True), True
            if record.status == "completed" and not record.shows(view):
                self.save(record)
                raise UnavailableError(f"Check run {record.id} had ended already, so another is needed")
            if is_last:
                self.save(record)
                return
            record = record.updated(annotations=sent)

    def _send(
        self, view: CheckView, record: CheckRunRecord, annotations: tuple[Annotation, ...], is_last: bool
    ) -> CheckRunRecord:
        if view.is_concluded and is_last:
            progress = {"conclusion": view.state}
        else:
            progress = {"status": "queued" if view.state == record.status == "queued" else "in_progress"}
        output = CheckOutput(title=view.title, summary=view.summary, text=view.text, annotations=annotations)
        page = f"{self.public_url}/runs/{view.run}" if self.public_url and view.run else None
        fields = {"output": output, "actions": view.actions, "external_id": record.external_id, "details_url": page}
        update = CheckRunUpdate.model_validate(fields | progress)
        if record.id is None:
            run = self.client.create_check_run(view.name, self.commit, update)
        else:
            run = self.client.update_check_run(record.id, update)
        return _with_status_of(record, run)


def _with_status_of(record: CheckRunRecord, run: CheckRun) -> CheckRunRecord:
    return record.updated(id=run.id, status=run.status, conclusion=run.conclusion)


def _digest(view: CheckView) -> str:
    return hashlib.sha256(view.model_dump_json().encode()).hexdigest()
