"""What each account has spent on the model today, by UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime

from jobs.queue.agenda import Agenda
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
    key: str
    review: str
    dollars: float

    def settle(self, spent: float) -> None:
        self.agenda.redis.hset(self.key, self.review, str(spent))


def reserve(agenda: Agenda, account: str, review: str, wanted: float, cap: float) -> Allowance:
    key = f"{PREFIX}spend:{account}:{datetime.now(UTC):%F}"
    return Allowance(agenda, key, review, float(agenda.run(_RESERVE, [key], review, wanted, cap)))
