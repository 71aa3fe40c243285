"""Find, then verify: one model makes claims, and a claim counts only once a second model confirms it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

from pydantic import Field

from config.text import plural, shorten
from jobs.contracts.base import Progress, silent
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.model.citations import Citation, citation_errors
from jobs.model.model import Model
from jobs.model.question import A, ModelAnswer, Question
from jobs.model.sources import Sources

TEXT_CHARACTERS = 400  # how much of a model's sentence is passed on


class Assessment(ModelAnswer):
    """An answer that picks one of several outcomes. Subclasses list the choices."""

    outcome: str


class Verification(Assessment):
    """A verifier's answer about a claim that it was shown."""

    outcome: Literal["cannot_tell", "confirmed", "rejected"]
    citations: list[Citation] = Field(description="What you relied on. `confirmed` needs at least one.")

    def evidence_error(self, sources: Sources) -> str | None:
        """A rejection is checked too: an invented reason to drop a claim is as bad as an invented claim."""
        if self.outcome == "confirmed" and not self.citations:
            return "`confirmed` needs a citation"
        return citation_errors(self.citations, sources)


C = TypeVar("C", bound=ModelAnswer)
V = TypeVar("V", bound=Assessment)


@dataclass(frozen=True)
class VerifiedClaims(Generic[A, C, V]):
    """Each claim comes with its first verifier's answer. Those that every verifier rejected are left out."""

    answers: list[A | Undecided]  # to the first questions, in their order
    confirmed: list[tuple[C, V]]
    unsettled: list[tuple[C, V]]  # a verifier could not tell, or disagreed. To be shown, never dropped
    errors: tuple[Undecided, ...]  # of the model, at either step

    def result(self, findings: Iterable[Finding], describe: Callable[[C], tuple[str, str]]) -> CheckResult:
        """For a check in which an unsettled claim is only a note. `describe` gives a claim's place and its issue."""
        unsettled = (describe(claim) for claim, _ in self.unsettled)
        notes = (f"Suspected at {at}, and not confirmed: {shorten(issue, TEXT_CHARACTERS)}" for at, issue in unsettled)
        return CheckResult(tuple(findings), self.errors, tuple(notes))


def find_and_verify(
    model: Model,
    questions: Iterable[Question[A]],
    *,
    claims: Callable[[list[A]], Sequence[C]],
    verifiers: Callable[[C], Iterable[Question[V]]],
    rejection: str = "rejected",
    progress: Progress = silent,
) -> VerifiedClaims[A, C, V]:
    """Asks the questions, takes the `claims` from their answers, and asks the verifier model about each.

    A claim is confirmed when all its `verifiers` answer `confirmed` or, for a claim that is itself an `Assessment`,
    reach the same outcome. It is dropped when they all answer `rejection`.
    """

    def verify(claim: C) -> list[V | Undecided]:
        return model.ask_all(replace(question, role="verifier") for question in verifiers(claim))

    answers = model.ask_all(questions)
    found = claims([answer for answer in answers if not isinstance(answer, Undecided)])
    if found:
        progress(f"Verifying {plural(len(found), 'suspected problem')}")
    confirmed, unsettled, errors = [], [], [answer for answer in answers if isinstance(answer, Undecided)]
    for claim, replies in zip(found, model.map(verify, found), strict=True):
        verifications = [reply for reply in replies if not isinstance(reply, Undecided)]
        outcomes = {verification.outcome for verification in verifications}
        if failures := [reply for reply in replies if isinstance(reply, Undecided)]:
            errors.append(failures[0])
        elif outcomes == {claim.outcome if isinstance(claim, Assessment) else "confirmed"}:
            confirmed.append((claim, verifications[0]))
        elif outcomes != {rejection}:
            unsettled.append((claim, verifications[0]))
    return VerifiedClaims(answers, confirmed, unsettled, tuple(dict.fromkeys(errors)))
