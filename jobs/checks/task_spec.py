"""Whether the work ignored its TaskSpec, or the task cannot be done. Either rejects, so three readings must agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import Field

from config.policy import Policy
from config.prompts.loader import prompt
from config.text import shorten
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.requirements import Document
from jobs.contracts.task import TaskSpec
from jobs.model.citations import Citation, citations_fault, is_added, is_removed
from jobs.model.fence import fence, fence_document
from jobs.model.model import Model
from jobs.model.question import Answer, Question
from jobs.model.sources import Sources

_ANGLES = ("review/spec-angle-facts", "review/spec-angle-defence")
_SUGGESTIONS = {
    "ignored": "Dispatch the task again, or write a TaskSpec for the work that was done.",
    "infeasible": "Rewrite the TaskSpec so that it can be carried out, and dispatch it again.",
}


class SpecAnswer(Answer, title="SpecAnswer"):
    description = "How the work stands to its task."

    outcome: Literal["attempted", "ignored", "infeasible"]
    summary: str = Field(description="One or two sentences for whoever wrote the task.")
    citations: list[Citation]


class SpecVerification(SpecAnswer, title="SpecVerification"):
    description = "Your own finding on how the work stands to its task."


def judge_spec(
    model: Model, spec: TaskSpec, policy: Policy, sources: Sources, facts: tuple[str, ...], words: tuple[str, ...]
) -> CheckResult:
    task = task_document(spec)
    sources = replace(sources, documents=(task,))
    first = model.ask(
        Question(
            prompt=prompt("review/spec"),
            answer=SpecAnswer,
            context=(*facts, *words),
            item=fence_document("task", task),
            sources=sources,
            check=lambda answer: evidence_fault(answer, sources),
        )
    )
    if isinstance(first, Undecided):
        return CheckResult(undecided=(first,))
    if first.outcome == "attempted" or not policy.is_on(f"spec-{first.outcome}"):
        return CheckResult()
    leads = fence("leads", "\n".join(map(str, first.citations)))
    verifications = model.ask_all(
        Question(
            prompt=prompt("review/spec", "review/spec-verify"),
            answer=SpecVerification,
            context=(*facts, fence_document("task", task), leads),
            item=prompt(angle),
            role="verifier",
            sources=sources,
            check=lambda answer: evidence_fault(answer, sources),
            effort="high",
        )
        for angle in _ANGLES
    )
    return weigh(spec, first, verifications)


def weigh(spec: TaskSpec, first: SpecAnswer, verifications: Sequence[SpecAnswer | Undecided]) -> CheckResult:
    if failures := [each for each in verifications if isinstance(each, Undecided)]:
        return CheckResult(undecided=(failures[0],))
    outcomes = {each.outcome for each in verifications if isinstance(each, SpecAnswer)}
    summary = shorten(first.summary, 500)
    if outcomes == {"attempted"}:
        return CheckResult()
    if outcomes != {first.outcome}:
        reason = f"Independent readings disagree on whether the task is {first.outcome}, so a person has to look."
        return CheckResult(undecided=(Undecided(code="spec-disputed", reason=f"{reason} The first said: {summary}"),))
    evidence = "\n".join(map(str, first.citations[:5]))
    suggestion = _SUGGESTIONS[first.outcome]
    return CheckResult(
        (Finding.of(f"spec-{first.outcome}", summary, anchor=spec.id, evidence=evidence, suggestion=suggestion),)
    )


def evidence_fault(answer: SpecAnswer, sources: Sources) -> str | None:
    if fault := citations_fault(answer.citations, sources):
        return fault
    if answer.outcome == "attempted":
        return None
    if not any(each.origin == "document" for each in answer.citations):
        return f"`{answer.outcome}` needs a citation of the task"
    if answer.outcome == "infeasible":
        places = {each.place for each in answer.citations}
        return None if len(places) > 1 else "`infeasible` needs a citation of what the task conflicts with"
    change = sources.change
    assert change
    has_lines = any(file.hunks and sources.shows(file.path) for file in change.files)
    if has_lines and not any(is_added(each, change) or is_removed(each, change) for each in answer.citations):
        return "`ignored` needs a citation of a line that the change added or removed"
    return None


def task_document(spec: TaskSpec) -> Document:
    sections = {
        "Allowed paths": spec.allowed_paths,
        "Acceptance criteria": [each if isinstance(each, str) else each.text for each in spec.acceptance_criteria],
        "Verification commands": spec.verification_commands,
    }
    lists = (f"{name}:\n" + "\n".join(f"- {item}" for item in items) for name, items in sections.items())
    return Document("task", "\n".join(["Intent:", spec.intent, *lists]))
