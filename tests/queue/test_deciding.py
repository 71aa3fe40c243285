"""The pure decisions: which run fits, whose decisions hold, what a check may show, and which deliveries to ask for."""

from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from jobs.contracts.findings import Decision, Decisions, Finding, Undecided
from jobs.contracts.verdict import CommandRun, ReviewVerdict
from jobs.github.api.models import Delivery, Pull
from jobs.github.gather import Target
from jobs.github.placing import Placing
from jobs.github.views import linker
from jobs.queue.acts import carried, in_force
from jobs.queue.following import follow, saw_head
from jobs.queue.handlers.upkeep import is_due, missed_deliveries
from jobs.queue.notes import Changed, Commented, Person
from jobs.queue.records import Act, Case, Result, Run
from jobs.queue.standing import view_of
from jobs.queue.tasks import RECOVERY

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
DECISION = Decision(by="maintainer", reason="Why not", at=NOON)
TARGET = Target(head="a", head_ref="refs/pull/1/head", base_branch="main", default_branch="main")


def at(second):
    return NOON + timedelta(seconds=second)


def verdict(outcome="approve", **fields):
    return ReviewVerdict(verdict=outcome, base="b", head="a", policy_commit="b", **fields)


def ran(result):
    return verdict(verification=(CommandRun(command="test", exit=0, result=result),))


@given(
    pushed=st.integers(0, 4),
    commented=st.integers(0, 4),
    touched=st.integers(0, 4),
    was=st.sampled_from([("old", "main"), ("new", "elsewhere")]),
    arrival=st.sampled_from(["before", "after", "never"]),
)
def test_a_comment_never_counts_for_a_head_that_was_pushed_or_retargeted_after_it(
    pushed, commented, touched, arrival, was
):
    pull = Pull.model_construct(head_sha="new", base_ref="main", updated_at=at(max(pushed, commented, touched)))
    comment = Commented(id=1, by=Person(login="maintainer"), body="/review", at=at(commented))
    push, before = (
        Changed(head="new", base_branch="main", at=at(pushed)),
        Case(head=was[0], base_branch=was[1], since=at(-9)),
    )
    notes = {"before": [push, comment], "after": [comment, push], "never": [comment]}[arrival]
    counts = saw_head(comment, before, follow(before, pull, notes), notes)

    if pushed > commented or (pushed == commented and arrival != "before"):
        assert not counts
    elif arrival != "never":
        assert counts


@given(st.sampled_from("ab"), st.sampled_from(["main", "next"]), st.sampled_from(["same", "other"]))
def test_each_decision_holds_exactly_as_long_as_what_it_was_given_for(head, base_branch, code):
    acts = [
        Act(verb="override", about="", bound_to="a:main", decision=DECISION),
        Act(verb="confirm", about="c1", bound_to="a", decision=DECISION),
        Act(verb="waive", about="f1", bound_to="same", decision=DECISION),
    ]
    target = TARGET.model_copy(update={"head": head, "base_branch": base_branch})
    held = in_force(acts, target, Result(placing=Placing(code={"f1": code})))

    assert bool(held.override) == ((head, base_branch) == ("a", "main"))
    assert bool(held.confirmations) == (head == "a")
    assert bool(held.waivers) == (code == "same")


def test_an_override_is_carried_unless_combining_broke_or_skipped_what_had_passed():
    def survives(alone, combined):
        return carried(Decisions(override=DECISION), alone, combined).override is not None

    assert all([survives(ran("fail"), ran("fail")), survives(ran("pass"), ran("pass")), survives(None, None)])
    assert not any(survives(ran("pass"), combined) for combined in (ran("fail"), ran("undecided"), verdict(), None))


UNAPPROVED = [
    None,
    verdict("inconclusive", undecided=(Undecided(code="model-unavailable", reason="Overloaded."),)),
    verdict("changes_requested", findings=(Finding.of("vacuous-test", "It asserts nothing.", anchor="x"),)),
]


@given(
    result=st.none()
    | st.builds(Result, verdict=st.sampled_from(UNAPPROVED), provisional=st.booleans(), retry_at=st.just(NOON)),
    changes=st.fixed_dictionaries(
        {"overdue": st.booleans(), "cancelled_by": st.none() | st.just("x"), "started_at": st.none() | st.just(NOON)}
    ),
    override=st.none() | st.just(DECISION),
)
def test_without_an_approval_only_an_override_is_green(result, changes, override):
    run = Run(id="1-a", subject=RECOVERY, target=TARGET, mode="enforce", **changes)
    view = view_of(run, result, Decisions(override=override), linker("https://example.invalid", "acme/shop", "a"))
    assert (view.state == "success") == (override is not None)


def attempts(guid, *statuses):
    return [
        Delivery(id=number, guid=guid, event="ping", delivered_at=at(number), status_code=status, redelivery=number > 0)
        for number, status in enumerate(statuses)
    ]


def test_only_deliveries_that_could_still_arrive_are_asked_for_and_ever_more_slowly():
    statuses = {"lost": [0], "down": [503, 502], "mended": [0, 202], "refused": [403], "hopeless": [0] * 12}
    found = missed_deliveries(each for guid, codes in statuses.items() for each in attempts(guid, *codes))

    assert {each[0].guid for each in found} == {"lost", "down"}
    assert [is_due(attempts("x", *[0] * count), at(100), 60) for count in (1, 2, 3, 4)] == [True, True, True, False]


def test_a_comment_on_another_commit_does_not_count_for_an_old_head_that_was_pushed_back():
    pull = Pull.model_construct(head_sha="old", base_ref="main", updated_at=at(3))
    comment = Commented(id=1, by=Person(login="maintainer"), body="/review override Fine", at=at(2))
    notes = [Changed(head="new", base_branch="main", at=at(1)), comment]
    before = Case(head="old", base_branch="main", since=at(0))
    assert not saw_head(comment, before, follow(before, pull, notes), notes)
