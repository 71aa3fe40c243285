"""Puts what the stages observed together as one ReviewVerdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from config.policy import GateCheckId
from jobs.context.inputs import Revisions
from jobs.context.validation import MalformedError
from jobs.contracts.findings import CheckResult, Finding, Undecided
from jobs.contracts.task import TaskSpec
from jobs.contracts.verdict import (
    AcceptanceCheck,
    CommandRun,
    Examined,
    FileReading,
    Gate,
    Proof,
    ReviewVerdict,
    Usage,
)
from jobs.verdict.decide import apply_decisions, tune
from jobs.verdict.gate import draw_up, level_of

_NOT_REVIEWED = Undecided(code="not-reviewed", reason="Nothing else was checked, since the contracts cannot be used.")


@dataclass
class Draft:
    revisions: Revisions
    observed: list[CheckResult] = field(default_factory=list)
    examined: Mapping[GateCheckId, Examined] | None = None  # None where the gate does not apply
    criteria: Sequence[AcceptanceCheck] = ()
    setup: Sequence[CommandRun] = ()
    verification: Sequence[CommandRun] = ()
    proof: Proof = field(default_factory=Proof)
    files: Sequence[FileReading] = ()
    usage: Usage = field(default_factory=Usage)
    fix: TaskSpec | None = None

    def conclude(self) -> ReviewVerdict:
        policy = self.revisions.policy
        gate, of_gate = Gate(result="not_applicable"), CheckResult()
        if self.examined is not None:
            gate, of_gate = draw_up(self.examined, policy)
        observed = CheckResult.join([*self.observed, of_gate])
        is_excused = self.examined is not None and level_of("pre-commit", policy) != "required"
        excused = [each for each in observed.undecided if is_excused and each.code == "command-undecided"]
        undecided = _bare(self.revisions).model_copy(
            update={
                "findings": tune(_once_a_line(observed.findings), policy),
                "acceptance_check": tuple(self.criteria),
                "setup": tuple(self.setup),
                "verification": tuple(self.verification),
                "gate": gate,
                "proof": self.proof,
                "undecided": tuple(each for each in observed.undecided if each not in excused),
                "notes": (*observed.notes, *(each.reason for each in excused)),
                "files": tuple(self.files),
                "usage": self.usage,
            }
        )
        verdict = apply_decisions(undecided, self.revisions.request.decisions)
        return verdict.model_copy(update={"next_task_spec": self.fix if verdict.verdict == "approve" else None})


def malformed(revisions: Revisions, error: MalformedError) -> ReviewVerdict:
    """Past the policy's `rules`, and undecided too, so that neither tuning nor a waiver can turn it green."""
    cure = "Hand in both, in the form that `verdictbot schema task-spec` and `verdictbot schema worker-report` show."
    finding = Finding.of("malformed-input", str(error), anchor=error.key, suggestion=cure)
    rejected = _bare(revisions).model_copy(update={"findings": (finding,), "undecided": (_NOT_REVIEWED,)})
    return apply_decisions(rejected, revisions.request.decisions)


def too_large(revisions: Revisions, reason: str) -> ReviewVerdict:
    gap = Undecided(code="change-too-large", reason=f"Nothing was checked. {reason} Split it.")
    return Draft(revisions, [CheckResult(undecided=(gap,))]).conclude()


def _bare(revisions: Revisions) -> ReviewVerdict:
    return ReviewVerdict(
        verdict="inconclusive",
        base=revisions.base.commit,
        head=revisions.head.commit,
        policy_commit=revisions.trusted.commit,
        fail_on=revisions.policy.fail_on,
        criteria=revisions.policy.criteria,
    )


def _once_a_line(findings: Sequence[Finding]) -> list[Finding]:
    """Two stages may see one fault. The earlier stage, which is the mechanical one, keeps it."""
    first: dict[object, Finding] = {}
    for at, finding in enumerate(findings):
        is_one_fault = finding.line and finding.rule not in ("bug", "convention", "docs-alignment", "adr-sync")
        first.setdefault((finding.rule, finding.path, finding.line) if is_one_fault else at, finding)
    return list(first.values())
