from uuid import uuid4

from config.settings.service import ServiceSettings
from jobs.queue.task_queue import TaskQueue
from jobs.queue.tasks import RepositoryRef, Task
from jobs.service.handlers.runs import reserve_budget


def test_parallel_reviews_cannot_exceed_an_accounts_cap_and_what_is_unspent_comes_back(queue):
    capped = TaskQueue(queue.redis, ServiceSettings(daily_budget_usd="3"))

    def reserve(account):
        capped.put(
            Task(kind="review", repo=RepositoryRef(installation=1, id=7, name=f"{account}/shop"), ref=uuid4().hex)
        )
        return reserve_budget(capped.lease("reviews"), wanted=2)

    first, second, third = (reserve("acme") for _ in range(3))
    assert (first.dollars, second.dollars, third.dollars) == (2, 1, 0)

    first.record_spend(0.5)
    assert reserve("acme").dollars == 1.5
    assert reserve("other").dollars == 2
