"""What each account has spent on the model today, by UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime

from jobs.queue.agenda import Agenda, Claim
from jobs.queue.connection import PREFIX

# KEYS: the day's spending by review. ARGV: review, wanted, cap.
_RESERVE = """
local left = tonumber(ARGV[3])
redis.call('HDEL', KEYS[1], ARGV[1])
for _, spent in ipairs(redis.call('HVALS', KEYS[1])) do left = left - tonumber(spent) end
local granted = tostring(math.max(0, math.min(tonumber(ARGV[2]), left)))
redis.call('HSET', KEYS[1], ARGV[1], granted)
redis.call('EXPIRE', KEYS[1], 172800)
return granted
"""


@dataclass(frozen=True)
class Allowance:
    """Set aside before a review, so that reviews side by side cannot pass the cap. A killed one keeps it all."""

    agenda: Agenda
    key: str | None  # None for an account with no cap
    review: str
    wanted: float
    dollars: float

    @property
    def notes(self) -> tuple[str, ...]:
        left = f"The operator's daily cap for this account left ${self.dollars:.2f} for this review."
        return (f"{left} It starts afresh at 00:00 UTC.",) if self.dollars < self.wanted else ()

    def settle(self, spent: float) -> None:
        if self.key:
            self.agenda.redis.hset(self.key, self.review, str(spent))


def allowance_for(claim: Claim, wanted: float) -> Allowance:
    account = claim.task.repo.account
    if (cap := claim.agenda.settings.daily_cap(account)) is None:
        return Allowance(claim.agenda, None, claim.owner, wanted, wanted)
    return reserve(claim.agenda, account, claim.owner, wanted, cap)


def reserve(agenda: Agenda, account: str, review: str, wanted: float, cap: float) -> Allowance:
    key = f"{PREFIX}spend:{account}:{datetime.now(UTC):%F}"
    return Allowance(agenda, key, review, wanted, float(agenda.run(_RESERVE, [key], review, wanted, cap)))
