"""What an orchestrator hands in: the TaskSpec that it gave a worker, and the worker's report."""

from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Discriminator, Field, JsonValue, Tag, model_validator

from config.fields import AnyCase, OneOrMany, Patterns, Text, Texts, fold_keys
from jobs.contracts.base import Value


class SubmittedValue(Value):
    """Written by another program, so unknown fields are kept."""

    model_config = ConfigDict(
        extra="allow", coerce_numbers_to_str=True, json_schema_serialization_defaults_required=False
    )

    @model_validator(mode="before")
    @classmethod
    def _forgive_spelling(cls, data: object) -> object:
        return fold_keys(data, {*cls.model_fields, "cmd"}) if isinstance(data, dict) else data


def _no_truth_value(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Number = Annotated[int, BeforeValidator(_no_truth_value)]


class CommandCriterion(SubmittedValue, title="CommandCriterion"):
    """A criterion that is met when the command exits 0."""

    text: Text
    command: Text | None = None


StatedCriterion = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[CommandCriterion, Tag("<fields>")],
    Discriminator(lambda value: "<fields>" if isinstance(value, dict | CommandCriterion) else "<text>"),
]


class TaskSpec(SubmittedValue, title="TaskSpec"):
    """The task that a worker was given."""

    id: Text
    title: Text
    intent: Text
    allowed_paths: Patterns = Field(min_length=1, description="Files, folders and globs.")
    acceptance_criteria: Annotated[tuple[StatedCriterion, ...], OneOrMany] = Field(min_length=1)
    verification_commands: Texts = Field(min_length=1)
    blast_radius: Annotated[Text, AnyCase] = Field(description="By default small, medium or large.")
    assignee: Annotated[Text, AnyCase] = Field(
        description="By default worker, debugger, frontend, backend, tester or docs."
    )
    max_iterations: Number = Field(ge=1)


class DiffStats(SubmittedValue, title="DiffStats"):
    added: Number = Field(ge=0)
    removed: Number = Field(ge=0)


class ClaimedRun(SubmittedValue, title="ClaimedRun"):
    command: Text = Field(validation_alias=AliasChoices("command", "cmd"), description="May be spelled `cmd`.")
    exit: Number
    tail: str | None = None


class Hypothesis(SubmittedValue, title="Hypothesis"):
    hypothesis: str = ""
    evidence: Annotated[tuple[str, ...], OneOrMany] = Field((), description="A `path:line`, or a command's output.")


class Diagnosis(SubmittedValue, title="Diagnosis"):
    """All five parts are needed. A missing one is a finding for the debugger, so here they are optional."""

    symptom: str | None = None
    repro_steps: Annotated[tuple[str, ...], OneOrMany] | None = None
    hypotheses: tuple[Hypothesis, ...] | None = None
    root_cause: str | None = None
    proposed_fix_spec: dict[str, JsonValue] | None = Field(None, description="A TaskSpec.")


class WorkerReport(SubmittedValue, title="WorkerReport"):
    """What the worker says that it did."""

    status: Annotated[Literal["ready_for_review", "diagnostic_ready"], AnyCase]
    files_changed: Texts
    diff_stats: DiffStats
    verification: tuple[ClaimedRun, ...]
    notes_for_reviewer: Annotated[tuple[str, ...], OneOrMany] | None = None
    diagnosis: Diagnosis | None = None
