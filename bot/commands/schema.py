"""`verdictbot schema`."""

import json

import click
from pydantic import BaseModel

from config.json_schema import json_schema
from config.policy import Policy
from jobs.contracts.plan import PlanReview
from jobs.contracts.task import TaskSpec, WorkerReport
from jobs.contracts.verdict import ReviewVerdict

_READ: dict[str, type[BaseModel]] = {"policy": Policy, "task-spec": TaskSpec, "worker-report": WorkerReport}
_WRITTEN: dict[str, type[BaseModel]] = {"review-verdict": ReviewVerdict, "plan-review": PlanReview}

NAMES = (*_READ, *_WRITTEN)


@click.command
@click.argument("name", type=click.Choice(NAMES, case_sensitive=False))
def schema_command(name: str) -> None:
    """Print the JSON Schema of a format."""
    schema = json_schema(_READ[name]) if name in _READ else json_schema(_WRITTEN[name], "serialization")
    click.echo(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2))
