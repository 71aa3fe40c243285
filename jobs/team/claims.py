"""Which tasks a reviewer may take, and how it marks and gives back one that it took."""

import os
import socket
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from jobs.contracts.team import ReviewClaim, TeamTask
from jobs.team.progress_log import timestamp
from jobs.team.state_files import TeamStateFiles

EXPIRY_SECONDS = 3600

_FREE: dict[str, dict[str, object]] = {
    "FEAT": {"reviewed": False, "review_result": None},
    "GATE": {"status": "pending", "started_at": None},
}


def own_claim(now: datetime) -> ReviewClaim:
    return ReviewClaim(
        machine=_machine(), pid=os.getpid(), started=_start_of(os.getpid()) or "", at=int(now.timestamp())
    )


def is_claimed(task: TeamTask, now: datetime, last_write: float) -> bool:
    """A reviewer on this machine holds its task for as long as it lives. Of any other, only the time is known."""
    claim = task.review_claim
    if claim and claim.machine == _machine():
        # One that looks for work has none in hand, so its own claim is left over from a write that failed.
        return claim.pid != os.getpid() and _start_of(claim.pid) in (claim.started, "")
    return now.timestamp() - (claim.at if claim else last_write) < EXPIRY_SECONDS


def is_reviewable(task: TeamTask, now: datetime, last_write: float) -> bool:
    if task.type != "FEAT" or task.status != "completed":
        return False
    return not task.reviewed or (task.review_result in ("in_progress", None) and not is_claimed(task, now, last_write))


def take(state_files: TeamStateFiles, task: TeamTask, claim: ReviewClaim, now: datetime) -> TeamStateFiles:
    marks: dict[str, object] = {"reviewed": True, "review_result": "in_progress"}
    if task.type == "GATE":
        marks = {"status": "in_progress", "started_at": timestamp(now)}
    return state_files.with_fields(task.id, **marks, review_claim=claim.model_dump())


def release(state_files: TeamStateFiles, claim: ReviewClaim, task: TeamTask, before: TeamStateFiles) -> TeamStateFiles:
    """Undoes what still stands of `take`, which found `task` in `before`. A dead reviewer's marks go too."""
    present = state_files.state.task(task.id)
    if present is None or present.review_claim != claim:
        return state_files
    state_files = state_files.without_field(task.id, "review_claim")
    if (present.status if task.type == "GATE" else present.review_result) != "in_progress":
        return state_files
    free = _FREE[task.type]
    fields = free if task.review_claim or (task.type == "FEAT" and task.reviewed) else before.fields_of(task.id)
    for name in free:
        is_kept = name in fields
        state_files = (
            state_files.with_fields(task.id, **{name: fields[name]})
            if is_kept
            else state_files.without_field(task.id, name)
        )
    return state_files


def _machine() -> str:
    """Containers may share a host's name, and not its pids."""
    with suppress(OSError):
        return f"{socket.gethostname()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _start_of(pid: int) -> str | None:
    """None once the process has ended. Empty where the system does not tell."""
    with suppress(OSError):
        state, *facts = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
        return None if state == "Z" else facts[18]
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return None
    except PermissionError:  # it lives, as another user's
        pass
    return ""
