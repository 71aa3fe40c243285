"""Which run is current, which decisions apply, what a check may show, and which deliveries to ask for."""

from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from jobs.contracts.findings import Decision, Decisions, Finding, Undecided
from jobs.contracts.verdict import CommandRun, ReviewVerdict
from jobs.github.api.models import Delivery, Pull
from jobs.github.check_views import file_linker
from jobs.github.fetch import ReviewTarget
from jobs.github.findings import FindingLocations
from jobs.service.check_status import run_view
from jobs.service.handlers.maintenance import RECOVERY_TASK, is_due, missed_deliveries
from jobs.service.messages import Actor, CommentCreated, Refresh
from jobs.service.reconciler import follow_head, was_written_for_head
from jobs.service.records import MaintainerDecision, PullRequestState, RunRecord, RunResult
from jobs.service.results import active_decisions, carry_into_group

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
DECISION = Decision(by="maintainer", reason="Why not", at=NOON)
TARGET = ReviewTarget(head="a", head_ref="refs/pull/1/head", base_branch="main", default_branch="main")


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
    comment = CommentCreated(id=1, by=Actor(login="maintainer"), body="/review", at=at(commented))
    push, before = (
        Refresh(head="new", base_branch="main", at=at(pushed)),
        PullRequestState(head=was[0], base_branch=was[1], since=at(-9)),
    )
    messages = {"before": [push, comment], "after": [comment, push], "never": [comment]}[arrival]
    counts = was_written_for_head(comment, before, follow_head(before, pull, messages), messages)

    if pushed > commented or (pushed == commented and arrival != "before"):
        assert not counts
    elif arrival != "never":
        assert counts


@given(st.sampled_from("ab"), st.sampled_from(["main", "next"]), st.sampled_from(["same", "other"]))
def test_each_decision_holds_exactly_as_long_as_what_it_was_given_for(head, base_branch, code):
    decisions = [
        MaintainerDecision(verb="override", about="", bound_to="a:main", decision=DECISION),
        MaintainerDecision(verb="confirm", about="c1", bound_to="a", decision=DECISION),
        MaintainerDecision(verb="waive", about="f1", bound_to="same", decision=DECISION),
    ]
    target = TARGET.model_copy(update={"head": head, "base_branch": base_branch})
    active = active_decisions(decisions, target, RunResult(locations=FindingLocations(code_digests={"f1": code})))

    assert bool(active.override) == ((head, base_branch) == ("a", "main"))
    assert bool(active.confirmations) == (head == "a")
    assert bool(active.waivers) == (code == "same")


def test_an_override_is_carried_unless_combining_broke_or_skipped_what_had_passed():
    def survives(alone, combined):
        return carry_into_group(Decisions(override=DECISION), alone, combined).override is not None

    assert all([survives(ran("fail"), ran("fail")), survives(ran("pass"), ran("pass")), survives(None, None)])
    assert not any(survives(ran("pass"), combined) for combined in (ran("fail"), ran("undecided"), verdict(), None))


UNAPPROVED = [
    None,
    verdict("inconclusive", undecided=(Undecided(code="model-unavailable", reason="Overloaded."),)),
    verdict("changes_requested", findings=(Finding.of("vacuous-test", "It asserts nothing.", anchor="x"),)),
]


@given(
    result=st.none()
    | st.builds(RunResult, verdict=st.sampled_from(UNAPPROVED), provisional=st.booleans(), retry_at=st.just(NOON)),
    changes=st.fixed_dictionaries(
        {"timed_out": st.booleans(), "cancelled_by": st.none() | st.just("x"), "started_at": st.none() | st.just(NOON)}
    ),
    override=st.none() | st.just(DECISION),
)
def test_without_an_approval_only_an_override_is_green(result, changes, override):
    run = RunRecord(id="1-a", subject=RECOVERY_TASK, target=TARGET, mode="enforce", **changes)
    view = run_view(run, result, Decisions(override=override), file_linker("https://example.invalid", "acme/shop", "a"))
    assert (view.state == "success") == (override is not None)


def attempts(guid, *statuses):
    return [
        Delivery(id=number, guid=guid, event="ping", delivered_at=at(number), status_code=status, redelivery=number > 0)
        for number, status in enumerate(statuses)
    ]


def test_only_deliveries_that_could_still_arrive_are_asked_for_and_ever_more_slowly():
    statuses = {"lost": [0], "down": [503, 502], "recovered": [0, 202], "refused": [403], "hopeless": [0] * 12}
    found = missed_deliveries(attempt for guid, codes in statuses.items() for attempt in attempts(guid, *codes))

    assert {event[0].guid for event in found} == {"lost", "down"}
    assert [is_due(attempts("x", *[0] * count), at(100), 60) for count in (1, 2, 3, 4)] == [True, True, True, False]


def test_a_comment_on_another_commit_does_not_count_for_an_old_head_that_was_pushed_back():
    pull = Pull.model_construct(head_sha="old", base_ref="main", updated_at=at(3))
    comment = CommentCreated(id=1, by=Actor(login="maintainer"), body="/review override Fine", at=at(2))
    messages = [Refresh(head="new", base_branch="main", at=at(1)), comment]
    before = PullRequestState(head="old", base_branch="main", since=at(0))
    assert not was_written_for_head(comment, before, follow_head(before, pull, messages), messages)
