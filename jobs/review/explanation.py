"""What a review would be held to, and where each duty came from."""

from config.policy import Metric, Policy
from jobs.contracts.base import Value
from jobs.contracts.duties import Command, ExternalCheck
from jobs.contracts.findings import Undecided
from jobs.review.brief import Brief
from jobs.review.policy import policy_path


class ExplainedCommand(Value):
    command: str
    source: str
    cwd: str = "."
    applies: bool = True


class ExplainedText(Value):
    text: str
    source: str
    id: str | None = None
    story: str | None = None


class Explanation(Value):
    schema_version: int = 1
    base: str
    head: str
    policy_commit: str
    policy_path: str | None
    changed: tuple[str, ...]
    instructions: tuple[str, ...]
    setup: tuple[ExplainedCommand, ...]
    verify: tuple[ExplainedCommand, ...]
    criteria: tuple[ExplainedText, ...]
    metrics: tuple[ExplainedText, ...]
    policy: Policy
    undecided: tuple[Undecided, ...]
    notes: tuple[str, ...]


def explain(brief: Brief) -> Explanation:
    footing = brief.footing
    path = policy_path(footing.trusted)
    will_run = any(duty.applies and isinstance(duty.entry, Command) for duty in brief.duties) or footing.policy.metrics
    return Explanation(
        base=footing.base.commit,
        head=footing.head.commit,
        policy_commit=footing.trusted.commit,
        policy_path=path,
        changed=tuple(file.path for file in brief.change.files),
        instructions=tuple(each.source for each in brief.instructions),
        setup=tuple(_command(each, applies=bool(will_run)) for each in brief.setup),
        verify=tuple(_command(duty.entry, applies=duty.applies) for duty in brief.duties),
        criteria=tuple(ExplainedText(text=c.text, source=c.source, id=c.id, story=c.story) for c in brief.criteria),
        metrics=(
            *(ExplainedText(text=_bounds(each), source=path or "") for each in footing.policy.metrics),
            *(ExplainedText(text=each.text, source=each.source) for each in brief.metrics),
        ),
        policy=footing.policy,
        undecided=brief.observations.undecided,
        notes=brief.observations.notes,
    )


def _command(entry: Command | ExternalCheck, *, applies: bool) -> ExplainedCommand:
    if isinstance(entry, Command):
        return ExplainedCommand(command=entry.step.run, cwd=entry.step.cwd, source=entry.source, applies=applies)
    return ExplainedCommand(command=entry.name, source=entry.source, applies=applies)


def _bounds(metric: Metric) -> str:
    limits = (("at least", metric.min), ("at most", metric.max))
    bounds = " and ".join(f"{words} {limit:.12g}" for words, limit in limits if limit is not None)
    return f"{metric.name}: `{metric.command}` prints {bounds}"
