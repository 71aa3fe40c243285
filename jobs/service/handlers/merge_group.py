"""A merge group: the repository's commands on the combined commit, under its pull request's decisions."""

from jobs.github.check_views import CheckView
from jobs.github.fetch import ReviewTarget
from jobs.service.check_status import run_view, waiting_view
from jobs.service.context import TaskContext
from jobs.service.messages import ButtonPressed, GroupDequeued, GroupEnqueued, Message
from jobs.service.reconciler import PullRequestReconciler
from jobs.service.records import RunRecord, RunResult
from jobs.service.results import combine_results, load_decisions
from jobs.verdict.external_checks import WAITING, ReportedCheck


def reconcile(context: TaskContext) -> float | None:
    reconciler = PullRequestReconciler(context)
    with reconciler.reporting_failures():
        for message in context.messages:
            _handle_message(reconciler, message)
        reconciler.read_external_checks()
        again_in = reconciler.sync_runs()
        view = _view(reconciler, reconciler.state.run) if reconciler.state.run else None
    reconciler.show(view)
    return again_in


def _handle_message(reconciler: PullRequestReconciler, message: Message) -> None:
    run = reconciler.state.run
    if isinstance(message, GroupDequeued):
        reconciler.update(run=None)
    elif isinstance(message, GroupEnqueued) and run is None:
        target = ReviewTarget(
            head=reconciler.context.task.ref,
            head_ref=message.branch,
            base=message.base,
            base_branch=message.base_branch,
            default_branch=message.default_branch,
        )
        reconciler.start_review(target)
    elif isinstance(message, ButtonPressed) and run and reconciler.handle_once(f"press/{message.delivery}"):
        if not reconciler.context.can_write(message.by.login):
            return
        if message.button != "cancel":
            reconciler.start_review(run.target)
        elif reconciler.is_running():
            reconciler.cancel_run(message.by.login)


def _view(reconciler: PullRequestReconciler, run: RunRecord) -> CheckView:
    """An override is carried over only once the awaited checks have passed. Failing before that would end the group."""
    store, result = reconciler.context.store, reconciler.combined_result
    decisions = load_decisions(store, run, result)
    verdict = result.verdict if result else None
    if verdict and not decisions.override:
        is_waiting = any(undecided.code == WAITING for undecided in verdict.undecided)
        if is_waiting and load_decisions(store, run, _result_if_pending_checks_pass(reconciler)).override:
            return waiting_view(run, verdict)
    return run_view(run, result, decisions, reconciler.link)


def _result_if_pending_checks_pass(reconciler: PullRequestReconciler) -> RunResult | None:
    """Hypothetical: never to be saved or shown."""
    state, result = reconciler.state, reconciler.result
    passed = {awaited.name: ReportedCheck(conclusion="success") for awaited in (result.awaited if result else ())}
    ended = {name: check for name, check in state.external_checks.items() if check.conclusion}
    return combine_results(state.updated(external_checks=passed | ended), result, None, reconciler.now)
