"""The design review's decisions, as a pure function of its rounds so far."""

from collections.abc import Sequence

from jobs.contracts.base import Value
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import MAX_ROUNDS, DesignOutcome, PlanFinding


class Round(Value):
    findings: tuple[PlanFinding, ...] = ()
    decisions: tuple[str, ...] = ()
    too_elaborate: tuple[str, ...] = ()  # each proposal that gave way to a simpler fix, for the next critic
    is_revised: bool = False
    fault: Undecided | None = None  # the critic, a verifier or the reviser did not answer

    @property
    def criticals(self) -> list[PlanFinding]:
        return [each for each in self.findings if each.severity == "Critical"]

    @property
    def has_confirmed_critical(self) -> bool:
        return any(each.is_confirmed for each in self.criticals)


def outcome_of(rounds: Sequence[Round]) -> DesignOutcome | None:
    """None while another round is due."""
    if not rounds:
        return None
    last = rounds[-1]
    if last.fault or any(each.is_confirmed and not each.fixed for each in last.criticals):
        return "inconclusive"
    if last.has_confirmed_critical:
        return None if len(rounds) < MAX_ROUNDS else "round_limit"
    if unsettled(rounds):
        return "inconclusive"
    if any(each.is_revised for each in rounds):
        return "revised_and_passed"
    return "criticals_rejected" if last.criticals else "passed"


def unsettled(rounds: Sequence[Round]) -> list[PlanFinding]:
    """Critical findings that were neither confirmed nor rejected."""
    criticals = (finding for each in rounds for finding in each.criticals)
    return [each for each in criticals if not each.is_confirmed and each.verification != "rejected"]
