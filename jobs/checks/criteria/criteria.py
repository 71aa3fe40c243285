"""Whether each acceptance criterion is met. Two readings must agree, and each must bring evidence that holds."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from pydantic import Field

from config.prompts.loader import prompt
from config.text import shorten
from jobs.checks.criteria.evidence import Absence, absence_fault
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Criterion
from jobs.contracts.verdict import AcceptanceCheck
from jobs.model.citations import Citation, citations_fault, is_removed
from jobs.model.fence import fence
from jobs.model.model import Model
from jobs.model.question import Answer, Question
from jobs.model.sources import Sources
from jobs.specs.registry import is_spec_or_progress

_SUMMARY_CHARACTERS = 500
_SHOWN_EVIDENCE = 4


class CriterionAnswer(Answer, title="CriterionAnswer"):
    description = "Whether the work meets one acceptance criterion."

    outcome: Literal["cannot_tell", "met", "not_met"]
    summary: str = Field(description="One or two sentences: what meets it, what is missing, or what it takes to tell.")
    citations: list[Citation] = Field(description="The most telling first.")
    absences: list[Absence]

    @property
    def evidence(self) -> list[str]:
        return [*map(str, self.citations), *map(str, self.absences)]


class CriterionVerification(CriterionAnswer, title="CriterionVerification"):
    description = "Your own finding on whether the work meets one acceptance criterion."


@dataclass(frozen=True)
class Ruling:
    check: AcceptanceCheck
    failure: Undecided | None = None  # of the model. Mere doubt is none: the policy says what that costs


@dataclass(frozen=True)
class CriterionJudge:
    model: Model
    sources: Sources
    facts: tuple[str, ...]
    authors_words: tuple[str, ...]
    subject_prompt: str  # what kind of work is judged: a change, or a diagnosis

    def rule_on(self, criterion: Criterion) -> Ruling:
        stated = fence("criterion", criterion.text)
        first = self.model.ask(
            Question(
                prompt=prompt("review/criterion", self.subject_prompt, "review/criterion-first"),
                answer=CriterionAnswer,
                context=(*self.facts, *self.authors_words),
                item=stated,
                sources=self.sources,
                check=lambda answer: evidence_fault(answer, criterion, self.sources),
            )
        )
        if isinstance(first, Undecided):
            return Ruling(unjudged(criterion, first.reason), first)
        if first.outcome == "cannot_tell":
            return Ruling(unjudged(criterion, f"The model could not tell. {_summary(first)}"))
        second = self.model.ask(
            Question(
                prompt=prompt("review/criterion", self.subject_prompt, "review/criterion-second"),
                answer=CriterionVerification,
                context=self.facts,
                item=stated + "\n\n" + fence("leads", "\n".join(first.evidence)),
                role="verifier",
                sources=self.sources,
                check=lambda answer: evidence_fault(answer, criterion, self.sources),
            )
        )
        if isinstance(second, Undecided):
            return Ruling(unjudged(criterion, f"A first reading could not be confirmed. {second.reason}"), second)
        return Ruling(weigh(criterion, first, second))


def weigh(criterion: Criterion, first: CriterionAnswer, second: CriterionAnswer) -> AcceptanceCheck:
    if first.outcome != second.outcome or first.outcome == "cannot_tell":
        readings = (f"{each.outcome.replace('_', ' ').capitalize()}: {_summary(each)}" for each in (first, second))
        return unjudged(criterion, "Two independent readings did not agree. " + " ".join(readings))
    shown = "; ".join(first.evidence[:_SHOWN_EVIDENCE])
    if first.outcome == "met":
        return _check(criterion, True, f"{shown}. {_summary(first)}")
    return _check(criterion, False, f"{_summary(first)} ({shown})")


def evidence_fault(answer: CriterionAnswer, criterion: Criterion, sources: Sources) -> str | None:
    """Why the answer's evidence is false, or is of a kind that cannot carry its outcome."""
    if answer.outcome == "cannot_tell":
        return None
    states_it = partial(is_spec_or_progress, source=criterion.source)
    absences = (absence_fault(each, sources.head, is_claim=states_it) for each in answer.absences)
    if faults := [fault for fault in (citations_fault(answer.citations, sources), *absences) if fault]:
        return "; ".join(faults)
    if not answer.summary.strip():
        return "the summary is empty"
    if answer.outcome == "not_met":
        return None if answer.evidence else "`not_met` needs a citation or an absence"
    if any(_can_show_met(each, criterion, sources) for each in answer.citations):
        return None
    return "`met` needs a citation of what is there now or of what was removed, from outside the spec and its task list"


def unjudged(criterion: Criterion, why: str) -> AcceptanceCheck:
    return _check(criterion, None, why)


def _can_show_met(citation: Citation, criterion: Criterion, sources: Sources) -> bool:
    if citation.origin == "base":
        return sources.change is not None and is_removed(citation, sources.change)
    return not is_spec_or_progress(citation.path, criterion.source)


def _check(criterion: Criterion, met: bool | None, evidence: str) -> AcceptanceCheck:
    return AcceptanceCheck(
        id=criterion.id,
        criterion=criterion.text,
        met=met,
        evidence=evidence,
        source=criterion.source,
        story=criterion.story,
    )


def _summary(answer: CriterionAnswer) -> str:
    return shorten(answer.summary, _SUMMARY_CHARACTERS)
