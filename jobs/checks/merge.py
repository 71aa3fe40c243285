"""Runs the commands that passed on the branch once more, on its merge with a target that has moved on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from config.text import name_some, plural, shorten, split_lines
from jobs.checks.base import Check
from jobs.context.context import ReviewContext
from jobs.context.inputs import PlannedCommand
from jobs.context.runs import CommandResult, run_commands
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.languages.registry import language_of
from jobs.languages.roles import folder_of_tests, is_test_data, role_of
from jobs.verdict.blame import Blame, name_of
from jobs.verdict.gate import command_anchor, command_name, level_of
from jobs.workspace.change import compare
from jobs.workspace.git import GitError
from jobs.workspace.merge import merge
from jobs.workspace.snapshot import Snapshot

_RULE = "fails-when-merged"
_QUOTED_TESTS = 4
_QUOTED_LINES = 4
_UPDATE = "Merge the target branch in, or rebase onto it"


def _run(context: ReviewContext) -> CheckResult:
    revisions, policy = context.inputs.revisions, context.policy
    target, head = revisions.target, revisions.head
    is_wanted = policy.merge_check and policy.is_on(_RULE) and level_of("pre-commit", policy) == "required"
    if not is_wanted or revisions.base.commit in (target.commit, head.commit):
        return CheckResult()
    name = f"the target branch at `{target.commit[:7]}`"
    try:
        merged, conflicts = merge(target, head)
    except GitError as error:
        return _not_verified(name, f"Git cannot make it: {shorten(str(error), 300)}.")
    if merged is None:
        files = f" in {name_some(conflicts, 10)}" if conflicts else ""
        note = f"This branch conflicts with {name}{files}, so their merge was not checked."
        return CheckResult(notes=(note,), conflicts_with_target=True)
    passed = [result.planned for result in context.commands.results if _has_verified(result)]
    if not passed or all(map(_is_only_for_readers, _differing_paths(head, merged))):
        return CheckResult()
    # The merge is reviewed as a change to the target, which gives it retries and the comparison test by test.
    change = compare(target, merged)
    commands = tuple(PlannedCommand(planned.entry) for planned in passed)
    inputs = replace(
        context.inputs, revisions=replace(revisions, base=target, head=merged), change=change, commands=commands
    )
    context.progress("Checking the merge with the target branch")
    with context.checkout.sibling(merged, name="the merge") as checkout:
        results = run_commands(inputs, checkout).results
        setup_error = checkout.setup_error
    return CheckResult.join(_judge(results, name, setup_error))


def _has_verified(result: CommandResult) -> bool:
    return result.planned.verifies and result.planned.will_run and result.run.result == "pass"


def _differing_paths(first: Snapshot, other: Snapshot) -> set[str]:
    return {path for path, _ in first.entries.items() ^ other.entries.items()}


def _is_only_for_readers(path: str) -> bool:
    if is_test_data(path) or folder_of_tests(path):
        return False
    return role_of(path) == "docs" or (path.startswith(("doc/", "docs/")) and not language_of(path))


def _judge(results: Sequence[CommandResult], target: str, setup_error: Undecided | None) -> Iterator[CheckResult]:
    for result in results:
        run, blame, name = result.run, result.blame, command_name(result.run)
        if run.result == "fail" and blame:
            yield CheckResult((_finding(result, blame, target),))
        elif run.fails_on_base and blame and (difference := _difference(blame)):
            yield _not_verified(target, f"{name} fails there, and on the target alone in another way: {difference}.")
        elif run.fails_on_base:
            note = f"{name} fails on the merge, as it does on {target} alone, so that is not held against this change."
            yield CheckResult(notes=(note,))
        elif run.result != "pass":
            yield _not_verified(target, setup_error.reason if setup_error else f"{name} gave no result; {run.note}.")
    if passed := sum(result.run.result == "pass" for result in results):
        outcome = f"{passed} of {plural(len(results), 'command')} passed"
        yield CheckResult(notes=(f"The branch is behind, so its merge with {target} was checked too: {outcome}.",))


def _difference(blame: Blame) -> str | None:
    """Why the target's own failure may not be all that is wrong with the merge."""
    return blame.unexplained or (
        f"only the merge prints {name_some(blame.new_output, 2)}" if blame.new_output else None
    )


def _finding(result: CommandResult, blame: Blame, target: str) -> Finding:
    run = result.run
    issue = f"{command_name(run)} passes on this branch, and exits {run.exit} on its merge with {target}."
    if blame.new:
        issue += f" Failing: {name_some([name_of(test) for test in blame.new])}."
    alone = {"change": "It passes on the target alone.", "unknown": "It could not be tried on the target alone."}
    issue += " " + alone.get(blame.cause, "On the target alone it fails in another way.")
    fix = f"{_UPDATE}, and fix what fails."
    evidence = "\n".join(_messages(result, blame)) or run.tail or None
    return Finding.of(_RULE, issue, anchor=command_anchor(run), suggestion=fix, evidence=evidence)


def _messages(result: CommandResult, blame: Blame) -> Iterator[str]:
    """The end of the output is often only a runner's totals."""
    for test in blame.new[:_QUOTED_TESTS]:
        if lines := split_lines(result.messages.get(test, "").strip()):
            yield shorten(name_of(test), 200)
            yield from (f"  {shorten(line, 200)}" for line in [*filter(str.strip, lines)][:_QUOTED_LINES])


def _not_verified(target: str, cause: str) -> CheckResult:
    reason = f"The merge with {target} could not be verified. {cause} {_UPDATE}, so that there is no merge to check."
    return CheckResult(undecided=(Undecided(code="merge-unverified", reason=reason),))


CHECK = Check("merge", _run, needs=("sandbox",))
