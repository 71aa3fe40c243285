"""The tasks that a failed gate adds: one for each failure."""

from collections.abc import Sequence
from itertools import count, islice

from config.text import shorten
from jobs.contracts.team import TeamState, TeamTask
from jobs.specs.stories import key_of
from jobs.team.failures import ReviewFailure
from jobs.team.state_files import one_line

MAX_TASKS = 30

_TITLE = "Remediation: "
_DOC_CHECKS = ("docs-alignment", "adr-sync")
_ANY_WORKER = "hyperteam-worker"


def is_remediation(task: TeamTask) -> bool:
    return task.title.startswith(_TITLE)


def remediation_tasks(
    state: TeamState, failures: Sequence[ReviewFailure], stories: Sequence[str]
) -> list[dict[str, object]]:
    """Their ids repeat neither a task's nor one of the spec's `stories`. Failures past the limit wait a round."""
    taken = {key_of(name) for name in (*(task.id for task in state.tasks), *stories)}
    tasks = []
    for failure in islice((failure for failure in failures if not failure.is_duplicate), MAX_TASKS):
        kind = "DOC" if failure.check in _DOC_CHECKS else "FEAT"
        ids = (f"{kind}-{state.metadata.slug}-{number:02}" for number in count(1))
        task_id = next(candidate for candidate in ids if key_of(candidate) not in taken)
        taken.add(key_of(task_id))
        tasks.append(_task(task_id, kind, failure, state))
    return tasks


def _task(task_id: str, kind: str, failure: ReviewFailure, state: TeamState) -> dict[str, object]:
    origins = [task for task in state.work if failure.story and key_of(task.id) == key_of(failure.story)]
    model = next((task for task in (*origins, *reversed(state.work)) if task.type == kind), None)
    has_skills = any("skills" in task.model_fields_set for task in state.tasks)
    return {
        "id": task_id,
        "title": _TITLE + one_line(shorten(failure.summary, 100)),
        "description": _description(task_id, failure),
        "type": kind,
        "role_hint": (model and model.role_hint) or _ANY_WORKER,
        **({"skills": list(model.skills if model else ())} if has_skills else {}),
        "status": "pending",
        "blocked_by": [task.id for task in origins],
        "native_task_id": None,
        "started_at": None,
        "completed_at": None,
        "reviewed": False,
        "review_result": None,
        "review_notes": None,
        "reviewed_at": None,
    }


def _description(task_id: str, failure: ReviewFailure) -> str:
    """Only an unmet criterion is stated as one. The next gate looks for any other failure again, with no model."""
    text = (
        f"The gate failed on `{failure.check}`. {one_line(failure.note)}\n\nPut {task_id} in the subject of the commit."
    )
    return f"{text}\n\n**Acceptance Criteria:**\n\n- [ ] {one_line(failure.criterion)}" if failure.criterion else text
