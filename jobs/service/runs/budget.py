"""The daily cap on what each account spends on the model. A day starts at 00:00 UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime

from jobs.queue.connection import PREFIX
from jobs.queue.task_queue import Lease

# KEYS: the day's spending by lease. ARGV: lease owner, wanted, cap.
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
class BudgetReservation:
    """Made before a review, so that parallel reviews cannot exceed the cap. A killed review never gives it back."""

    lease: Lease
    key: str | None  # None for an account with no cap
    wanted: float
    dollars: float

    @property
    def notes(self) -> tuple[str, ...]:
        left = f"The operator's daily cap for this account left ${self.dollars:.2f} for this review."
        return (f"{left} It resets at 00:00 UTC.",) if self.dollars < self.wanted else ()

    def record_spend(self, spent: float) -> None:
        if self.key:
            self.lease.queue.redis.hset(self.key, self.lease.owner, str(spent))


def reserve_budget(lease: Lease, wanted: float) -> BudgetReservation:
    account = lease.task.repo.account
    if (cap := lease.queue.settings.daily_cap(account)) is None:
        return BudgetReservation(lease, None, wanted, wanted)
    key = f"{PREFIX}spend:{account}:{datetime.now(UTC):%F}"
    granted = lease.queue.run_script(_RESERVE, [key], lease.owner, wanted, cap)
    return BudgetReservation(lease, key, wanted, float(granted))
