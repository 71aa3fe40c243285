"""The steps of a GitHub Actions workflow or a GitLab CI pipeline."""

import re
from typing import NamedTuple

from jobs.formats.data import Data, parse_table, strings, table

_PATH = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml")
_EXPRESSION = re.compile(r"\$\{\{[^}]*\}\}")

OPTIONAL_STEP_KEYS = ("continue-on-error", "allow_failure")


class WorkflowStep(NamedTuple):
    script: str  # shell code, with a plain word in place of each `${{ expression }}`
    action: str  # what it `uses`, without the version
    can_fail: bool  # whether it runs, and its failure fails the workflow
    on_pull_requests: bool


def is_workflow(path: str) -> bool:
    return _PATH.fullmatch(path) is not None


def read_steps(text: str) -> list[WorkflowStep]:
    """A job counts as a step too, since it may hold a script or call a workflow. A broken file has no steps."""
    workflow = parse_table(text, "yaml")
    on_pull_requests = bool(re.search("pull_request|workflow_call", str(workflow.get("on"))))
    found = []
    for job in map(table, (table(workflow, "jobs") or workflow).values()):
        steps = job.get("steps")
        for step in [job, *map(table, steps if isinstance(steps, list) else ())]:
            script = _EXPRESSION.sub("value", "\n".join(strings([step.get("run")]) + strings(step.get("script"))))
            action = str(step.get("uses", "")).partition("@")[0]
            found.append(WorkflowStep(script, action, _can_fail(job) and _can_fail(step), on_pull_requests))
    return found


def _can_fail(step: Data) -> bool:
    is_optional = any(_literal(step.get(key)) == "true" for key in OPTIONAL_STEP_KEYS)
    return not is_optional and _literal(step.get("if")) != "false" and step.get("when") not in ("never", "manual")


def _literal(value: object) -> str:
    return str(value).strip("${} ").lower()
