"""Before a test blocks, it has to pass on the base and fail on the new code, every time."""

from collections.abc import Sequence

from jobs.checks.tests.fates import Casualty
from jobs.checks.tests.suite import Suite, why_not
from jobs.checks.tests.wording import buried, gap, listed, title_of
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.sandbox.overlay import Overlay

_MAX_NOTES = 10


def acquit(
    suite: Suite, suspects: Sequence[Casualty], overlay: Overlay, *, by_name: bool
) -> tuple[list[Casualty], CheckResult]:
    """Those that must not block, and what to say of them. `overlay` is the tree on which they failed."""
    files = {each.old.path if each.old else each.key.file for each in suspects}
    files = files if all(path in suite.inventory.change.base for path in files) else set()
    # Twice in a row on each tree, so that a test which fails every other time is seen. A whole suite costs too much.
    rounds = (True, True, False, False) if by_name else (True, False)
    standing, notes, findings = list(suspects), list[str](), list[Finding]()
    for on_base in rounds:
        if not standing:
            break
        trial = suite.trees.on_old_code({}, files) if on_base else suite.trees.on_new_code(overlay, files)
        if trial.run.exit is None or (by_name and not trial.outcomes):
            names = listed(title_of(each.key) for each in standing)
            unsure = gap(f"{names} failed on the new code, and could not be run again: {why_not(trial)}.")
            return list(suspects), CheckResult(undecided=(unsure,))
        passing = [each for each in standing if (trial.status(each.key) == "passed" if by_name else not trial.run.exit)]
        cleared = [each for each in standing if (each in passing) != on_base]
        excuse = "does not always pass on the base" if on_base else "is flaky"
        hidden = [each for each in cleared if on_base and _is_hidden(each, suite)]
        findings += [buried(each, suite.inventory.change) for each in hidden]
        notes += [f"`{title_of(each.key)}` {excuse}." for each in cleared if each not in hidden]
        standing = [each for each in standing if each not in cleared]
    checks = CheckResult(tuple(findings), notes=tuple(notes[:_MAX_NOTES]))
    return [each for each in suspects if each not in standing], checks


def _is_hidden(casualty: Casualty, suite: Suite) -> bool:
    """By this change: a failure that the command passes over may have been passed over before."""
    return casualty.is_silenced and (casualty.fate != "ignored" or casualty.old in suite.inventory.disturbed)
