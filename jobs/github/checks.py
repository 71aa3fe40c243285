"""Makes a commit's check show a view, whatever became of the last attempt to do so."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jobs.contracts.base import Value
from jobs.github.api.errors import UnavailableError, UnprocessableError
from jobs.github.api.models import Annotation, CheckOutput, CheckRun, CheckState
from jobs.github.views import View, bare

if TYPE_CHECKING:  # the records here are read by the web process too, which must not load githubkit
    from jobs.github.api.repository import RepositoryClient

_ANNOTATIONS_A_REQUEST = 50


class Shown(Value):
    """Our latest check run of one name. It is recorded before each write, as the answer may never come."""

    external_id: str
    id: int | None = None
    status: str = "queued"
    conclusion: str | None = None  # as GitHub has it: it ends an old run by itself, and a write may land late
    digest: str = ""  # of the view that it shows, or is being made to show
    annotations: int = 0  # of that view, on GitHub already
    unsure: bool = False

    def shows(self, view: View) -> bool:
        wanted = view.state if view.is_concluded else None
        return self.digest == _digest(view) and self.conclusion == wanted and not self.unsure


@dataclass(frozen=True)
class CheckWriter:
    client: "RepositoryClient"
    app_id: int | None
    commit: str
    record: Callable[[Shown], None]
    public_url: str | None = None  # where the runs' pages are

    def show(self, view: View, shown: Shown | None) -> None:
        """`shown` is what `look_up` gave."""
        digest = _digest(view)
        if shown and shown.status == "completed" and shown.shows(view):
            self.record(shown)
            return
        if shown is None or shown.status == "completed":  # a completed run can neither reopen nor change its mind
            shown = Shown(external_id=f"{view.subject}/{secrets.token_hex(6)}")
        if shown.digest != digest:
            shown = shown.model_copy(update={"digest": digest, "annotations": 0})
        self._write(view, shown)

    def look_up(self, name: str, shown: Shown | None) -> Shown | None:
        """The truth about a run whose last write got no answer. None if it was never made."""
        if shown is None or not shown.unsure:
            return shown
        for run in self.client.check_runs(self.commit, name=name, app_id=self.app_id):
            if run.external_id == shown.external_id:
                return _as_told(shown, run).model_copy(update={"annotations": run.annotations_count, "unsure": False})
        return None

    def _write(self, view: View, shown: Shown) -> None:
        while True:
            self.record(shown.model_copy(update={"unsure": True}))
            sent = shown.annotations + _ANNOTATIONS_A_REQUEST
            is_last = sent >= len(view.annotations)
            try:
                shown = self._send(view, shown, view.annotations[shown.annotations : sent], is_last)
            except UnprocessableError:
                shown, is_last = self._send(bare(view), shown, (), is_last=True), True
            if shown.status == "completed" and not shown.shows(view):
                self.record(shown)
                raise UnavailableError(f"Check run {shown.id} had ended already, so another is needed")
            if is_last:
                self.record(shown)
                return
            shown = shown.model_copy(update={"annotations": sent})

    def _send(self, view: View, shown: Shown, annotations: tuple[Annotation, ...], is_last: bool) -> Shown:
        if view.is_concluded and is_last:
            progress = {"conclusion": view.state}
        else:
            progress = {"status": "queued" if view.state == shown.status == "queued" else "in_progress"}
        output = CheckOutput(title=view.title, summary=view.summary, text=view.text, annotations=annotations)
        page = f"{self.public_url}/runs/{view.run}" if self.public_url and view.run else None
        state = CheckState.model_validate(
            {"output": output, "actions": view.actions, "external_id": shown.external_id, "details_url": page}
            | progress
        )
        if shown.id is None:
            run = self.client.create_check_run(view.name, self.commit, state)
        else:
            run = self.client.update_check_run(shown.id, state)
        return _as_told(shown, run)


def _as_told(shown: Shown, run: CheckRun) -> Shown:
    return shown.model_copy(update={"id": run.id, "status": run.status, "conclusion": run.conclusion})


def _digest(view: View) -> str:
    return hashlib.sha256(view.model_dump_json().encode()).hexdigest()
