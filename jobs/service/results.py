"""Combines a run's result with what comes in later: other apps' checks, plan reviews and maintainers' decisions."""

import re
from datetime import UTC, datetime

from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Decisions
from jobs.queue.store import RecordStore
from jobs.service.decisions import active_decisions, carry_into_group
from jobs.service.plans import requests as plans
from jobs.service.records import PullRequestState, RunRecord, RunResult
from jobs.verdict.decide import apply_decisions
from jobs.verdict.external_checks import settle_checks

_MERGE_QUEUE_BRANCH = re.compile(r"/pr-(\d{1,10})-[0-9a-f]+$")


def combine_results(
    state: PullRequestState, result: RunResult | None, plan_result: RunResult | None, now: datetime
) -> RunResult | None:
    if result is None or (verdict := result.verdict) is None:
        return result
    if result.awaited:
        verdict = settle_checks(verdict, result.awaited, state.external_checks, result.ended_at or now, now)
    plan = _plan_blockers(state, result.required_plans, plan_result)
    added = {"findings": (*plan.findings, *verdict.findings), "undecided": (*verdict.undecided, *plan.undecided)}
    verdict = apply_decisions(verdict.model_copy(update=added), Decisions())
    # An added finding has no line, so its waiver is bound to the commit.
    digests = {finding.id: verdict.head for finding in verdict.findings} | result.locations.code_digests
    return result.updated(verdict=verdict, locations=result.locations.updated(code_digests=digests))


def load_combined_result(store: RecordStore, run: RunRecord) -> RunResult | None:
    """For readers other than the pull request's own task. A run that was replaced stays as it ended."""
    state, result = store.load(PullRequestState, run.subject), store.load(RunResult, run.id)
    if state is None or state.run is None or state.run.id != run.id:
        return result
    plan_result = store.load(RunResult, state.plan_run.id) if state.plan_run else None
    return combine_results(state, result, plan_result, datetime.now(UTC))


def load_decisions(store: RecordStore, run: RunRecord, result: RunResult | None) -> Decisions:
    if run.subject.kind == "group":
        return _load_group_decisions(store, run, result)
    state = store.load(PullRequestState, run.subject)
    return active_decisions(state.decisions if state else (), run.target, result)


def _load_group_decisions(store: RecordStore, run: RunRecord, result: RunResult | None) -> Decisions:
    """The event lists no pull requests, but the merge queue's branch is named after the one that the group adds."""
    named = _MERGE_QUEUE_BRANCH.search(run.target.head_ref)
    state = store.load(PullRequestState, run.subject.sibling("pull", named[1])) if named else None
    if result is None or state is None or state.run is None:
        return Decisions()
    alone = load_combined_result(store, state.run)
    decisions = active_decisions(state.decisions, state.run.target, alone)
    return carry_into_group(decisions, alone.verdict if alone else None, result.verdict)


def _plan_blockers(state: PullRequestState, required: tuple[str, ...], result: RunResult | None) -> CheckResult:
    if not state.plan_requests and not required:
        return CheckResult()
    run = state.plan_run
    reviewed = run.reviewed_plans(result) if run else ()
    if run is None or run.plan is None or run.is_pending(result) or not plans.covers(run.plan, reviewed, required):
        return CheckResult(undecided=(plans.WAITING,))
    return plans.blockers(reviewed) if reviewed else CheckResult(undecided=(plans.UNFINISHED,))
