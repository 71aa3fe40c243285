"""Asks whether a change meets an acceptance criterion or a success metric. Two independent answers must agree."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import yaml
from pydantic import Field

from config.prompts.loader import prompt
from config.text import shorten
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.contracts.task import Diagnosis
from jobs.model.fence import fence, fence_document
from jobs.model.model import Model
from jobs.model.prompt_input import show_description, show_facts
from jobs.model.question import ModelAnswer, Question
from jobs.model.sources import CONTRACTS_FOLDER, Sources
from jobs.model.verify import Assessment, Citation, citation_errors, find_and_verify, join_errors
from jobs.workspace.snapshot import Snapshot

_SUMMARY_CHARACTERS = 500
_SHOWN_EVIDENCE = 4
_SHORTEST_ABSENT_TEXT = 3

# Whether a file only states the requirement or ticks it off, and so is no evidence for it.
IsSpec = Callable[[str], bool]


class Absence(ModelAnswer, title="Absence"):
    description = "Something that is not in the repository as the change leaves it. A program repeats the search."

    text: str = Field(description="An exact string that no line holds. Empty, to say that `within` does not exist.")
    within: str = Field(description="A file or folder. Empty for the whole repository.")

    @property
    def path(self) -> str:
        return self.within.removeprefix("./").strip("/").removesuffix("/.") if self.within != "." else ""

    def __str__(self) -> str:
        place = f"`{shorten(self.path, 200)}`" if self.path else "the repository"
        return f"`{shorten(self.text, 100)}` is nowhere in {place}" if self.text else f"{place} does not exist"

    def error(self, head: Snapshot, is_spec: IsSpec) -> str | None:
        """Why it is not absent, or None. A spec that asks for a thing may name it."""
        path = self.path
        exists = not path or path in head or any(entry.startswith(path + "/") for entry in head.entries)
        if not self.text:
            return f"{shorten(path, 200) or 'the repository'} does exist" if exists else None
        if not exists:
            return f"{shorten(path, 200)} does not exist, so nothing can be searched in it"
        if len(self.text) < _SHORTEST_ABSENT_TEXT or not self.text.isprintable():
            return f"an absent text must be {_SHORTEST_ABSENT_TEXT} or more printable characters"
        for match in head.search([self.text], within=[f":(literal){path}"] if path else []):
            if not is_spec(match.path) and not match.path.startswith(CONTRACTS_FOLDER):
                return f"`{shorten(self.text, 100)}` is not absent: it stands at {match.path}:{match.line}"
        return None


class CriterionAnswer(Assessment, title="CriterionAnswer"):
    description = "Whether the work meets one acceptance criterion."

    outcome: Literal["cannot_tell", "met", "not_met"]
    summary: str = Field(description="One or two sentences: what meets it, what is missing, or what it takes to tell.")
    citations: list[Citation] = Field(description="The most telling first.")
    absences: list[Absence]

    @property
    def evidence(self) -> list[str]:
        return [*map(str, self.citations), *map(str, self.absences)]

    def evidence_error(self, sources: Sources, is_spec: IsSpec) -> str | None:
        """Why the evidence is false, or is of a kind that cannot support the outcome."""
        if self.outcome == "cannot_tell":
            return None
        absences = (absence.error(sources.head, is_spec) for absence in self.absences)
        if errors := join_errors((citation_errors(self.citations, sources), *absences)):
            return errors
        if not self.summary.strip():
            return "the summary is empty"
        if self.outcome == "not_met":
            return None if self.evidence else "`not_met` needs a citation or an absence"
        if any(_can_show_met(citation, sources, is_spec) for citation in self.citations):
            return None
        return (
            "`met` needs a citation of what is there now or of what was removed, "
            "from outside the spec and its task list"
        )


class CriterionVerification(CriterionAnswer, title="CriterionVerification"):
    description = "Your own finding on whether the work meets one acceptance criterion."


class MetricAnswer(Assessment, title="MetricAnswer"):
    description = "Whether the change meets one success metric."

    outcome: Literal["cannot_tell", "after_release", "met", "not_met"]
    summary: str = Field(description="One sentence: what shows it, or what would have to be observed.")
    citations: list[Citation] = Field(description="`met` and `not_met` need at least one.")

    @property
    def evidence(self) -> list[str]:
        return list(map(str, self.citations))

    def evidence_error(self, sources: Sources, is_spec: IsSpec) -> str | None:
        if self.outcome in ("met", "not_met") and all(is_spec(citation.path) for citation in self.citations):
            return f"`{self.outcome}` needs a citation from outside the spec"
        return citation_errors(self.citations, sources)


R = TypeVar("R", CriterionAnswer, MetricAnswer)


@dataclass(frozen=True)
class RequirementResult:
    outcome: Literal["cannot_tell", "after_release", "met", "not_met"]
    summary: str  # for `cannot_tell`, the reason
    evidence: str = ""
    error: Undecided | None = None  # set where the model failed, rather than could not tell


class RequirementJudge:
    """With a diagnosis, that is judged rather than the change."""

    def __init__(
        self, model: Model, sources: Sources, title: str = "", description: str = "", diagnosis: Diagnosis | None = None
    ) -> None:
        documents = (_diagnosis_document(diagnosis),) if diagnosis else ()
        self._model = model
        self._sources = replace(sources, documents=documents)
        self._facts = (*show_facts(sources), *(fence_document("diagnosis", document) for document in documents))
        self._description = show_description(title, description)
        self._criterion_prompts = ("review/criterion", "review/of-a-diagnosis" if diagnosis else "review/of-a-change")

    def criterion(self, text: str, is_spec: IsSpec) -> RequirementResult:
        """The verifier sees where the first answer looked, but neither its outcome nor the author's description."""
        question = Question(
            prompt=prompt(*self._criterion_prompts, "review/criterion-first"),
            answer=CriterionAnswer,
            context=(*self._facts, *self._description),
            item=fence("criterion", text),
            sources=self._sources,
            check=lambda answer: answer.evidence_error(self._sources, is_spec),
        )
        return self._ask_twice(
            question,
            lambda first: replace(
                question,
                prompt=prompt(*self._criterion_prompts, "review/criterion-second"),
                answer=CriterionVerification,
                context=self._facts,
                item=question.item + "\n\n" + fence("leads", "\n".join(first.evidence)),
            ),
        )

    def metric(self, text: str, is_spec: IsSpec) -> RequirementResult:
        question = Question(
            prompt=prompt("gate/metric"),
            answer=MetricAnswer,
            context=self._facts,
            item=fence("metric", text),
            sources=self._sources,
            check=lambda answer: answer.evidence_error(self._sources, is_spec),
        )
        verifier = replace(question, prompt=prompt("gate/metric", "gate/metric-verify"))
        return self._ask_twice(question, lambda _: verifier)

    def _ask_twice(self, question: Question[R], verifier: Callable[[R], Question[R]]) -> RequirementResult:
        verified = find_and_verify(
            self._model,
            [question],
            claims=lambda answers: [answer for answer in answers if answer.outcome != "cannot_tell"],
            verifiers=lambda answer: [verifier(answer)],
        )
        [first] = verified.answers
        if isinstance(first, Undecided):
            return _cannot_tell(first.reason, first)
        if verified.errors:
            [error] = verified.errors
            return _cannot_tell(f"A first reading could not be confirmed. {error.reason}", error)
        if verified.confirmed:
            return RequirementResult(first.outcome, _summary(first), "; ".join(first.evidence[:_SHOWN_EVIDENCE]))
        if verified.unsettled:
            [answers] = verified.unsettled
            both = (f"{answer.outcome.replace('_', ' ').capitalize()}: {_summary(answer)}" for answer in answers)
            return _cannot_tell("Two independent readings did not agree. " + " ".join(both))
        return _cannot_tell(f"The model could not tell. {_summary(first)}")


def _cannot_tell(reason: str, error: Undecided | None = None) -> RequirementResult:
    return RequirementResult("cannot_tell", reason, error=error)


def _can_show_met(citation: Citation, sources: Sources, is_spec: IsSpec) -> bool:
    if citation.origin == "base":
        return sources.change is not None and citation.is_removed(sources.change)
    return not is_spec(citation.path)


def _summary(answer: CriterionAnswer | MetricAnswer) -> str:
    return shorten(answer.summary, _SUMMARY_CHARACTERS)


def _diagnosis_document(diagnosis: Diagnosis) -> Document:
    fields = diagnosis.model_dump(mode="json", exclude_none=True)
    return Document("diagnosis", yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=math.inf))
