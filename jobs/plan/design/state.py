"""The design review's decisions, as a pure function of its rounds so far. Checkpoints store these by field name."""

from collections.abc import Sequence

from jobs.contracts.base import Value
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import MAX_ROUNDS, DesignOutcome, PlanFinding


class DesignRound(Value):
    findings: tuple[PlanFinding, ...] = ()
    decisions: tuple[str, ...] = ()
    too_elaborate: tuple[str, ...] = ()  # each proposal that was replaced by a simpler fix, for the next critic
    is_revised: bool = False
    fault: Undecided | None = None  # the critic, a verifier or the reviser did not answer

    @property
    def criticals(self) -> list[PlanFinding]:
        return [finding for finding in self.findings if finding.severity == "Critical"]

    @property
    def has_confirmed_critical(self) -> bool:
        return any(finding.is_confirmed for finding in self.criticals)


def outcome_of(rounds: Sequence[DesignRound]) -> DesignOutcome | None:
    """None while another round is due."""
    if not rounds:
        return None
    last = rounds[-1]
    if last.fault or any(finding.is_confirmed and not finding.fixed for finding in last.criticals):
        return "inconclusive"
    if last.has_confirmed_critical:
        return None if len(rounds) < MAX_ROUNDS else "round_limit"
    if undecided_criticals(rounds):
        return "inconclusive"
    if any(done.is_revised for done in rounds):
        return "revised_and_passed"
    return "criticals_rejected" if last.criticals else "passed"


def undecided_criticals(rounds: Sequence[DesignRound]) -> list[PlanFinding]:
    """Critical findings that were neither confirmed nor rejected."""
    criticals = (finding for done in rounds for finding in done.criticals)
    return [finding for finding in criticals if not finding.is_confirmed and finding.verification != "rejected"]
