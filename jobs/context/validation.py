"""Validates a TaskSpec or a WorkerReport, and names the fields that are wrong."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from config.policy import TaskSpecPolicy
from config.text import shorten
from config.yaml_reader import dotted
from jobs.contracts.task import TaskSpec, WorkerReport

_MESSAGES = {
    "missing": "is missing",
    "too_short": "must not be empty",
    "string_too_short": "must not be empty",
    "tuple_type": "should be a list",
    "model_type": "should be a mapping of fields",
    "dict_type": "should be a mapping of fields",
}
_NAMED_ERRORS = 8


class MalformedError(Exception):
    """The contracts cannot be used. The message is the issue of the one finding."""

    def __init__(self, *, key: str, wording: str | None = None) -> None:
        """The finding's id hashes `key`, which must never change: to reword, add `wording`."""
        super().__init__(wording or key)
        self.key = key


def valid_spec(data: object, enums: TaskSpecPolicy, name: str) -> TaskSpec:
    try:
        spec = TaskSpec.model_validate(data)
    except ValidationError as error:
        raise _malformed(name, _errors(error)) from None
    choices = (("blast_radius", spec.blast_radius, enums.blast_radius), ("assignee", spec.assignee, enums.assignee))
    errors = [
        f"`{field}` is `{shorten(value, 40)}`, and should be one of {', '.join(allowed)}"
        for field, value, allowed in choices
        if value not in map(str.lower, allowed)
    ]
    if errors:
        raise _malformed(name, errors)
    return spec


def valid_report(data: object, name: str) -> WorkerReport:
    try:
        return WorkerReport.model_validate(data)
    except ValidationError as error:
        raise _malformed(name, _errors(error)) from None


def _malformed(name: str, errors: list[str]) -> MalformedError:
    more = f"; and {len(errors) - _NAMED_ERRORS} more" if len(errors) > _NAMED_ERRORS else ""
    return MalformedError(key=f"{name} is malformed: {'; '.join(errors[:_NAMED_ERRORS])}{more}.")


def _errors(error: ValidationError) -> list[str]:
    """One for each top-level field: the first error within a field is the cause of any others."""
    first: dict[object, ErrorDetails] = {}
    for detail in error.errors():
        first.setdefault(detail["loc"][:1], detail)
    return [_describe(detail) for detail in first.values()]


def _describe(error: ErrorDetails) -> str:
    field = dotted(tuple(part for part in error["loc"] if not str(part).startswith("<")))
    said = error["msg"].removeprefix("Input ").replace("Value error, ", "is wrong: ").split(", unable to")[0]
    return f"{f'`{field}`' if field else 'it'} {_MESSAGES.get(error['type'], said)}"
