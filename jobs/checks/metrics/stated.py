"""A spec's metrics, in its own words. Two independent readings have to agree on each."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from config.policy import Policy
from config.prompts.loader import prompt
from config.settings.model import Role
from config.text import shorten
from jobs.checks.metrics.reading import Reading
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.requirements import StatedMetric
from jobs.model.citations import Citation, citations_fault
from jobs.model.fence import fence
from jobs.model.model import Model
from jobs.model.question import Answer, Question
from jobs.model.sources import Sources
from jobs.specs.registry import is_spec_or_progress

_TEXT_CHARACTERS = 300
_SHOWN_CITATIONS = 3


class MetricAnswer(Answer, title="MetricAnswer"):
    description = "Whether the change meets one success metric."

    outcome: Literal["cannot_tell", "after_release", "met", "not_met"]
    summary: str = Field(description="One sentence: what shows it, or what would have to be observed.")
    citations: list[Citation] = Field(description="`met` and `not_met` need at least one.")


@dataclass(frozen=True)
class MetricJudge:
    model: Model
    policy: Policy
    sources: Sources
    context: tuple[str, ...]

    def read(self, metric: StatedMetric) -> Reading:
        first = self._ask(metric, "evaluator")
        if isinstance(first, Undecided):
            return unjudged(metric, first, blocks=True)
        if first.outcome == "cannot_tell":
            return self._in_doubt(metric, f"The model could not tell. {shorten(first.summary, _TEXT_CHARACTERS)}")
        second = self._ask(metric, "verifier")
        if isinstance(second, Undecided):
            return unjudged(metric, second, blocks=True)
        if second.outcome != first.outcome:
            return self._in_doubt(metric, "Two independent readings did not agree.")
        return _agreed(metric, first, self.sources)

    def _ask(self, metric: StatedMetric, role: Role) -> MetricAnswer | Undecided:
        return self.model.ask(
            Question(
                prompt=prompt("gate/metric", *(["gate/metric-verify"] if role == "verifier" else [])),
                answer=MetricAnswer,
                context=self.context,
                item=fence("metric", metric.text),
                role=role,
                sources=self.sources,
                check=lambda answer: self._evidence_fault(answer, metric),
            )
        )

    def _evidence_fault(self, answer: MetricAnswer, metric: StatedMetric) -> str | None:
        # The spec's own words, or a figure typed in beside them, are a claim.
        evidence = [each for each in answer.citations if not is_spec_or_progress(each.path, metric.source)]
        if answer.outcome in ("met", "not_met") and not evidence:
            return f"`{answer.outcome}` needs a citation from outside the spec"
        return citations_fault(answer.citations, self.sources)

    def _in_doubt(self, metric: StatedMetric, why: str) -> Reading:
        cure = "Measure it under `metrics` in the policy, or word it so that the code or a test can show it."
        doubt = Undecided(code="metric-unjudged", reason=f"The metric {_quoted(metric)} is open. {why} {cure}")
        return unjudged(metric, doubt, blocks=self.policy.criteria == "required")


def unjudged(metric: StatedMetric, why: Undecided, *, blocks: bool) -> Reading:
    note = f"Not judged: {_quoted(metric)} ({metric.source})."
    return Reading("not judged", CheckResult(undecided=(why,) if blocks else (), notes=(note,)))


def _agreed(metric: StatedMetric, answer: MetricAnswer, sources: Sources) -> Reading:
    summary = shorten(answer.summary, _TEXT_CHARACTERS)
    evidence = "; ".join(map(str, answer.citations[:_SHOWN_CITATIONS]))
    if answer.outcome == "after_release":
        return Reading("left to a release", CheckResult(notes=(f"Only a release can show {_quoted(metric)}.",)))
    if answer.outcome == "met":
        return Reading("met", CheckResult(notes=(f"Met: {_quoted(metric)}. {summary} ({evidence})",)))
    path, line = _place(metric)
    is_file = path in sources.head
    finding = Finding.of(
        "success-metrics",
        f"The metric {_quoted(metric)} is not met. {summary}",
        anchor=metric.text,
        path=path if is_file else None,
        line=line if is_file else None,
        evidence=evidence,
    )
    return Reading("missed", CheckResult(findings=(finding,)))


def _place(metric: StatedMetric) -> tuple[str, int | None]:
    path, _, line = metric.source.rpartition(":")
    return (path, int(line)) if path and line.isdecimal() else (metric.source, None)


def _quoted(metric: StatedMetric) -> str:
    return f'"{shorten(metric.text, _TEXT_CHARACTERS).removesuffix(".")}"'
