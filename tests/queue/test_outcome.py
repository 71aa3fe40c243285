"""What comes in after a review has ended: other apps' checks, and plan reviews."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.policy_file import parse_policy
from jobs.context.commands import PlannedCommand
from jobs.context.runs import run_with_retries
from jobs.contracts.plan import DesignReview, PlanReview, QuestionAnswer
from jobs.contracts.requirements import ExternalCheck
from jobs.contracts.verdict import CommandRun, ReviewVerdict
from jobs.github.gather import Target
from jobs.queue.agenda import ClaimLostError
from jobs.queue.checkpoints import BusyError, Checkpoints
from jobs.queue.notes import Person
from jobs.queue.outcome import outcome_of
from jobs.queue.plans import PlanOrder, Scored, Wish, wishes_after, with_wish
from jobs.queue.records import Case, Result, Run
from jobs.queue.tasks import RECOVERY
from jobs.verdict.external_checks import WAITING, ReportedCheck, awaited_in, without_result

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
TARGET = Target(head="a", head_ref="refs/pull/1/head", base_branch="main", default_branch="main")
APPROVED = ReviewVerdict(verdict="approve", base="b", head="a", policy_commit="b")
POLICY = parse_policy("verify: [{check: e2e, timeout: 60}]")
UNREAD = run_with_retries(PlannedCommand(ExternalCheck(POLICY.verify[0], "policy")), None).run

wishes = st.builds(
    Wish,
    path=st.sampled_from(["a.md", "b.md"]),
    focus=st.sampled_from([None, "speed", "cost"]),
    last=st.sampled_from(["new", "passed", "open"]),
)


@given(
    conclusion=st.sampled_from([None, "success", "failure", "timed_out", "neutral", "skipped", "cancelled", "stale"]),
    started=st.none() | st.integers(-100, 100),
    now=st.integers(0, 200),
)
def test_only_success_passes_an_awaited_check_and_the_wait_has_an_end(conclusion, started, now):
    verdict = APPROVED.model_copy(update={"verification": (UNREAD,), "undecided": (without_result(UNREAD),)})
    result = Result(verdict=verdict, awaited=awaited_in(verdict, POLICY), ended_at=NOON)
    report = ReportedCheck(
        conclusion=conclusion, started_at=None if started is None else NOON + timedelta(seconds=started)
    )
    case = Case(reported={UNREAD.command: report})
    settled = outcome_of(case, result, None, NOON + timedelta(seconds=now)).verdict

    expected = {"success": "approve", "failure": "changes_requested", "timed_out": "changes_requested"}
    assert settled.verdict == expected.get(conclusion, "inconclusive")
    is_awaited = conclusion is None and now < max(started or 0, 0) + 60
    assert any(each.code == WAITING for each in settled.undecided) == is_awaited


def test_a_command_with_the_name_of_an_awaited_check_is_not_settled_by_it():
    namesake = CommandRun(command=UNREAD.command, exit=None, result="undecided", note="it timed out")
    assert awaited_in(APPROVED.model_copy(update={"verification": (namesake,)}), POLICY) == ()


def scored(wish, result):
    review = PlanReview(
        path=wish.path,
        result=result,
        revised_result="pass",
        design=DesignReview(rounds=1, outcome="passed"),
        organisation=QuestionAnswer(status="N/A"),
    )
    return Scored(wish=wish, review=review)


@given(
    results=st.dictionaries(wishes, st.sampled_from(["pass", "fail", "inconclusive"]), min_size=1, max_size=3),
    required=st.sampled_from([(), ("a.md",)]),
    ending=st.sampled_from(["ended", "running", "cancelled", "failed", "absent"]),
)
def test_the_check_is_green_only_if_every_plan_owed_has_passed_and_each_required_one_whole(results, required, ending):
    order = PlanOrder(wishes=tuple(results), author=Person(login="contributor"))
    by = "maintainer" if ending == "cancelled" else None
    run = Run(id="1-a", subject=RECOVERY, target=TARGET, mode="enforce", plan=order, cancelled_by=by)
    ended = Result(plans=tuple(scored(*each) for each in results.items()))
    of_plan = {"running": None, "absent": None, "failed": Result(failure="It broke.")}.get(ending, ended)
    case = Case(wishes=tuple(results), plan_run=None if ending == "absent" else run)
    verdict = outcome_of(case, Result(verdict=APPROVED, required_plans=required), of_plan, NOON).verdict.verdict

    is_whole = set(required) <= {each.path for each in results if each.focus is None}
    assert (verdict == "approve") == (ending == "ended" and is_whole and set(results.values()) == {"pass"})


@given(failed=wishes, later=st.lists(wishes))
def test_no_later_wish_takes_the_place_of_one_that_failed(failed, later):
    owed = wishes_after([scored(failed, "fail")])
    for wish in later:
        owed = with_wish(owed, wish)
    assert failed.model_copy(update={"last": "open"}) in owed


def test_one_task_at_a_time_has_a_plan_and_a_dropped_task_has_none(agenda):
    for name in "ab":
        agenda.put(RECOVERY.beside("plan", name))
    first, second = agenda.claim("plans"), agenda.claim("plans")
    mine, theirs = Checkpoints(first, None), Checkpoints(second, "speed")
    with mine.alone_with("key"):
        mine.put("key", b"whole")
        with pytest.raises(BusyError), theirs.alone_with("key"):
            pass

    with pytest.raises(ClaimLostError), theirs.alone_with("key"):  # noqa: PT012
        assert theirs.get("key") is None
        agenda.drop(second.task)
        with mine.alone_with("key"):
            assert mine.get("key") == b"whole"
