import asyncio
import json
import zlib

import pytest

from config.settings.service import ServiceSettings
from jobs.queue.agenda import Agenda, ClaimLostError
from jobs.queue.intake import Intake
from jobs.queue.notes import Changed
from jobs.queue.records import Case
from jobs.queue.spend import reserve
from jobs.queue.store import Store
from jobs.queue.sweeper import sweep
from jobs.queue.tasks import RECOVERY, Repo, Task
from tests.support.service import wait_until


def task(number=1, repository=7, kind="pull"):
    return Task(kind=kind, repo=Repo(installation=1, id=repository, name=f"acme/shop-{repository}"), ref=str(number))


def test_notes_for_one_task_are_handed_over_together_and_a_repeated_delivery_counts_once(agenda, redis_url):
    def accept(note):
        return asyncio.run(Intake(redis_url).accept(task(), note))

    first, second = Changed(delivery="a"), Changed(delivery="b")
    assert [accept(note) for note in (first, second, first)] == [True, False, False]

    claim = agenda.claim("desk")
    assert (claim.task, claim.notes) == (task(), (first, second))
    claim.finish()
    assert not accept(first)
    assert agenda.claim("desk") is None


def test_a_note_that_comes_during_the_work_waits_for_it_and_is_not_lost(agenda):
    agenda.put(task(), Changed(delivery="a"))
    claim = agenda.claim("desk")
    agenda.put(task(), Changed(delivery="b"))
    assert agenda.claim("desk") is None

    claim.finish()
    assert agenda.claim("desk").notes == (Changed(delivery="b"),)


def test_a_dead_workers_task_comes_due_again_and_its_late_writes_are_refused(agenda):
    hasty, store = Agenda(agenda.redis, ServiceSettings(lease_seconds=0.001)), Store(agenda.redis, 1)
    agenda.put(task(), Changed())
    dead = hasty.claim("desk")
    heir = wait_until(lambda: agenda.claim("desk"))
    store.save(heir, task(), Case(head="new"))

    assert (heir.notes, heir.faults) == (dead.notes, 1)
    for late in (lambda: store.save(dead, task(), Case(head="old")), dead.renew, dead.finish):
        with pytest.raises(ClaimLostError):
            late()
    assert store.load(Case, task()).head == "new"


def test_a_dropped_task_is_lost_to_its_worker(agenda):
    agenda.put(task(kind="review"))
    claim = agenda.claim("reviews")
    agenda.drop(claim.task)
    with pytest.raises(ClaimLostError):
        claim.renew()
    assert agenda.tasks_of(claim.task.repo) == []


def test_a_postponed_task_keeps_its_notes_and_a_new_one_brings_it_forward(agenda):
    agenda.put(task(), Changed(delivery="a"))
    agenda.claim("desk").postpone(3600, fault=True)
    agenda.put(task())
    assert agenda.claim("desk") is None

    agenda.put(task(), Changed(delivery="b"))
    claim = agenda.claim("desk")
    assert (len(claim.notes), claim.faults) == (2, 1)


def test_repositories_take_turns_however_much_one_has_queued(agenda):
    for repository, count in ((1, 20), (2, 2), (3, 1)):
        for number in range(count):
            agenda.put(task(number, repository, "review"))
    assert [agenda.claim("reviews").task.repo.id for _ in range(7)] == [1, 2, 3, 1, 2, 1, 1]


def test_the_sweeper_replaces_lost_jobs_and_adds_no_more(agenda):
    for number in range(3):
        agenda.put(task(number, kind="review"))
    agenda.queue("reviews").empty()
    sweep(agenda)
    sweep(agenda)

    jobs = agenda.queue("reviews").jobs
    assert [json.loads(zlib.decompress(agenda.redis.hget(job.key, "data")))[2] for job in jobs] == [["reviews"]] * 3
    assert agenda.claim("desk").task == RECOVERY


def test_records_expire_and_are_forgotten_by_repository(agenda):
    store = Store(agenda.redis, 2)
    for repository in (7, 77):
        agenda.put(task(repository=repository))
        claim = agenda.claim("desk")
        store.save(claim, claim.task, Case())
    store.forget(task().repo)

    (kept,) = agenda.redis.keys("*record*")
    assert 0 < agenda.redis.ttl(kept) <= 2 * 24 * 3600
    assert (store.load(Case, task()), store.load(Case, task(repository=77))) == (None, Case())


def test_reviews_side_by_side_cannot_pass_an_accounts_cap_and_what_is_unspent_comes_back(agenda):
    first, second, third = (reserve(agenda, "acme", name, wanted=2, cap=3) for name in "abc")
    assert (first.dollars, second.dollars, third.dollars) == (2, 1, 0)

    first.settle(0.5)
    assert reserve(agenda, "acme", "d", wanted=2, cap=3).dollars == 1.5
    assert reserve(agenda, "other", "e", wanted=2, cap=3).dollars == 2


def test_a_refusal_after_an_outage_is_only_the_first(agenda):
    agenda.put(task())
    for refused in (True, False, False, True):
        agenda.claim("desk").postpone(0, fault=True, refused=refused)
    claim = agenda.claim("desk")
    assert (claim.faults, claim.refusals) == (4, 1)
