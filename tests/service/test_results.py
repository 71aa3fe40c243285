"""What comes in after a review has ended: other apps' checks, and plan reviews."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.policy import parse_policy
from jobs.context.inputs import PlannedCommand
from jobs.context.runs import run_with_retries
from jobs.contracts.plan import DesignReview, PlanReview, QuestionAnswer
from jobs.contracts.requirements import ExternalCheck
from jobs.contracts.verdict import CommandRun, ReviewVerdict
from jobs.github.fetch import ReviewTarget
from jobs.queue.task_queue import LeaseLostError
from jobs.service.handlers.maintenance import RECOVERY_TASK
from jobs.service.messages import Actor
from jobs.service.plan_checkpoints import PlanLockedError, RedisCheckpoints
from jobs.service.plan_requests import PlanReviewRequest, PlanRunSpec, ReviewedPlan, add_request, requests_after
from jobs.service.records import PullRequestState, RunRecord, RunResult
from jobs.service.results import combine_results
from jobs.verdict.external_checks import WAITING, ReportedCheck, awaited_in
from jobs.verdict.gate import without_result

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
TARGET = ReviewTarget(head="a", head_ref="refs/pull/1/head", base_branch="main", default_branch="main")
APPROVED = ReviewVerdict(verdict="approve", base="b", head="a", policy_commit="b")
POLICY = parse_policy("verify: [{check: e2e, timeout: 60}]")
UNREAD = run_with_retries(PlannedCommand(ExternalCheck(POLICY.verify[0], "policy")), None).run

plan_requests = st.builds(
    PlanReviewRequest,
    path=st.sampled_from(["a.md", "b.md"]),
    focus=st.sampled_from([None, "speed", "cost"]),
    status=st.sampled_from(["new", "passed", "open"]),
)


@given(
    conclusion=st.sampled_from([None, "success", "failure", "timed_out", "neutral", "skipped", "cancelled", "stale"]),
    started=st.none() | st.integers(-100, 100),
    now=st.integers(0, 200),
)
def test_only_success_passes_an_awaited_check_and_the_wait_has_an_end(conclusion, started, now):
    verdict = APPROVED.model_copy(update={"verification": (UNREAD,), "undecided": (without_result(UNREAD),)})
    result = RunResult(verdict=verdict, awaited=awaited_in(verdict, POLICY), ended_at=NOON)
    report = ReportedCheck(
        conclusion=conclusion, started_at=None if started is None else NOON + timedelta(seconds=started)
    )
    state = PullRequestState(external_checks={UNREAD.command: report})
    combined = combine_results(state, result, None, NOON + timedelta(seconds=now)).verdict

    expected = {"success": "approve", "failure": "changes_requested", "timed_out": "changes_requested"}
    assert combined.verdict == expected.get(conclusion, "inconclusive")
    is_awaited = conclusion is None and now < max(started or 0, 0) + 60
    assert any(undecided.code == WAITING for undecided in combined.undecided) == is_awaited


def test_a_command_with_the_name_of_an_awaited_check_is_not_combined_by_it():
    namesake = CommandRun(command=UNREAD.command, exit=None, result="undecided", note="it timed out")
    assert awaited_in(APPROVED.model_copy(update={"verification": (namesake,)}), POLICY) == ()


def reviewed(request, result):
    review = PlanReview(
        path=request.path,
        result=result,
        revised_result="pass",
        design=DesignReview(rounds=1, outcome="passed"),
        organisation=QuestionAnswer(status="N/A"),
    )
    return ReviewedPlan(request=request, review=review)


@given(
    results=st.dictionaries(plan_requests, st.sampled_from(["pass", "fail", "inconclusive"]), min_size=1, max_size=3),
    required=st.sampled_from([(), ("a.md",)]),
    ending=st.sampled_from(["ended", "running", "cancelled", "failed", "absent"]),
)
def test_the_check_is_green_only_if_every_plan_has_passed_and_each_required_one_in_full(results, required, ending):
    spec = PlanRunSpec(requests=tuple(results), author=Actor(login="contributor"))
    by = "maintainer" if ending == "cancelled" else None
    run = RunRecord(id="1-a", subject=RECOVERY_TASK, target=TARGET, mode="enforce", plan=spec, cancelled_by=by)
    ended = RunResult(plans=tuple(reviewed(request, result) for request, result in results.items()))
    plan_result = {"running": None, "absent": None, "failed": RunResult(failure="It broke.")}.get(ending, ended)
    state = PullRequestState(plan_requests=tuple(results), plan_run=None if ending == "absent" else run)
    verdict = combine_results(
        state, RunResult(verdict=APPROVED, required_plans=required), plan_result, NOON
    ).verdict.verdict

    has_full_review = set(required) <= {request.path for request in results if request.focus is None}
    assert (verdict == "approve") == (ending == "ended" and has_full_review and set(results.values()) == {"pass"})


@given(failed=plan_requests, later=st.lists(plan_requests))
def test_no_later_request_takes_the_place_of_one_that_failed(failed, later):
    requests = requests_after([reviewed(failed, "fail")])
    for request in later:
        requests = add_request(requests, request)
    assert failed.updated(status="open") in requests


def test_one_task_at_a_time_locks_a_plan_and_a_dropped_task_loses_its_lock(queue):
    for name in "ab":
        queue.put(RECOVERY_TASK.sibling("plan", name))
    first, second = queue.lease("plans"), queue.lease("plans")
    mine, theirs = RedisCheckpoints(first, None), RedisCheckpoints(second, "speed")
    with mine.locked("key"):
        mine.put("key", b"whole")
        with pytest.raises(PlanLockedError), theirs.locked("key"):
            pass

    with pytest.raises(LeaseLostError), theirs.locked("key"):  # noqa: PT012
        assert theirs.get("key") is None
        queue.drop(second.task)
        with mine.locked("key"):
            assert mine.get("key") == b"whole"
