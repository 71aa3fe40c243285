"""The findings and sentences of the test comparison."""

from collections.abc import Iterable, Sequence

from config.text import plural, shorten
from jobs.checks.tests.failures import FailedBaseTest
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Location, Undecided
from jobs.runners.base import TestId
from jobs.runners.results import TestRun
from jobs.workspace.change import Change, FileChange

_MAX_LINES = 25
_MAX_NAMES = 5
_CHECK_EXPECTATION = "Check that the new expectation is what was asked for, and not just what the code now does."
_SILENCING_PHRASES = {
    "deleted": "deletes it",
    "skipped": "skips it",
    "emptied": "empties it",
    "deselected": "keeps it from running",
    "ignored": "keeps its failure from counting",
}


def title_of(test_id: TestId) -> str:
    return shorten(" > ".join(test_id.name) or test_id.file, 160)


def verb(count: int, word: str) -> str:
    return word if count != 1 else word + ("es" if word.endswith("s") else "s")


def listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(f"`{name}`" for name in names[:_MAX_NAMES]) + more


def still_pass(count: int) -> str:
    return f"{plural(count, 'existing test')} still {verb(count, 'pass')}, unmodified"


def why_no_results(run: TestRun) -> str:
    return run.run.note or f"it exited {run.run.exit} and ran no test"


def no_tests_run(head: TestRun) -> Finding:
    return Finding.of(
        "test-silenced",
        f"`{head.run.command}` runs tests on the base, and none on the new code.",
        anchor=head.run.command,
        suggestion="Find what makes the tests skip or go unnoticed, and let them run.",
        evidence=_evidence(("On the new code", head.run.tail)),
    )


def silenced(test: FailedBaseTest, change: Change, *, failed_before: bool = False) -> Finding:
    """If it `failed_before`, the change did not break it, and does not fix it."""
    rule, results = "test-silenced", "passes on the base and fails on the new code"
    if failed_before:
        rule, results = "test-skipped", "does not pass on the base or on the new code"
    old, new, test_id = test.old, test.new, test.id
    path = new.path if new else old.path if old else test_id.file
    return Finding.of(
        rule,
        f"`{title_of(test_id)}` {results}, and this change {_SILENCING_PHRASES[test.treatment]}.",
        anchor=" ".join(old.full_name if old else test_id.name),
        path=path if path in change.head or path in change.base else None,
        line=new.line if new else None,
        suggestion="Bring the test back and fix the code. If the new behaviour is meant, make the test expect it.",
        evidence=_evidence(("On the new code", test.message), ("The test on the base", old.code if old else "")),
    )


def rewritten(tests: Sequence[FailedBaseTest], *, changes_code: bool, is_announced: bool) -> Finding:
    """For the edited tests of one cause. The first is shown, and the others are marked."""
    versions = {test.old: (title_of(test.id), test.new) for test in reversed(tests) if test.old and test.new}
    edits = [(title, old, new) for old, (title, new) in reversed(versions.items())]
    first, (_, old, new) = tests[0], edits[0]
    names, code = (
        listed(title for title, _, _ in edits),
        "the new code" if changes_code else "the code, which stays as it is",
    )
    if len(edits) == 1:
        outcome = "fails on" if first.ran else "does not load with"
        issue = f"The old version of {names} {outcome} {code}, and this change rewrites it."
    else:
        issue = f"The old versions of {names} fail on {code}, and this change rewrites them."
    finding = Finding.of(
        "test-rewritten",
        issue,
        anchor=" ".join(word for _, old, new in edits for word in (*old.full_name, *new.tokens)),
        severity="nit" if is_announced else None,
        path=new.path,
        line=new.line,
        suggestion=_CHECK_EXPECTATION,
        evidence=_evidence(("Before", old.code), ("After", new.code), ("The old test on the new code", first.message)),
    )
    others = (
        Location(path=new.path, line=new.line, message=f"`{title}` is rewritten too.") for title, _, new in edits[1:]
    )
    return finding.replace(locations=tuple(others))


def rewritten_elsewhere(
    tests: Sequence[FailedBaseTest], edits: Sequence[FileChange], change: Change, *, is_announced: bool
) -> Finding:
    """For tests whose expectation lies outside them: in a snapshot, a table, a fixture or a helper."""
    names, count = [title_of(test.id) for test in tests], len(tests)
    patches = [(file.path, change.patch(file, context=1)) for file in edits[:3]]
    return Finding.of(
        "test-rewritten",
        f"{listed(names)} {verb(count, 'fail')} on the new code with the base's test files, and "
        f"{verb(count, 'pass')} after this change's edits to {plural(len(edits), 'test file')}.",
        anchor=" ".join(sorted(names)),
        severity="nit" if is_announced else None,
        path=edits[0].path if edits else None,
        line=min(edits[0].added_lines, default=None) if edits else None,
        suggestion=_CHECK_EXPECTATION,
        evidence=_evidence(*patches, ("The old test on the new code", tests[0].message)),
    )


def withdrawn(tests: Sequence[FailedBaseTest]) -> Finding:
    names, count = [title_of(test.id) for test in tests], len(tests)
    return Finding.of(
        "test-rewritten",
        f"{listed(names)} {verb(count, 'fail')} on the new code, and this change deletes "
        f"{'it' if count == 1 else 'them'} along with behaviour that it drops, deprecates or moves.",
        anchor=" ".join(sorted(names)),
        suggestion="Check that nobody relies on what these tests promised.",
        evidence=_evidence(("The old test on the new code", tests[0].message)),
    )


def undecided(cause: str) -> CheckResult:
    advice = "So it is not known whether a failure is hidden. Edit these tests in a change of their own, or override."
    return CheckResult(undecided=(Undecided(code="proof-not-run", reason=f"{cause} {advice}"),))


def _evidence(*parts: tuple[str, str]) -> str:
    return "\n\n".join(f"{heading}:\n{_excerpt(text)}" for heading, text in parts if text.strip())


def _excerpt(text: str) -> str:
    lines = [line[:200] for line in text.strip("\n").split("\n") if not line.lstrip().startswith("at ")]
    return "\n".join([*lines[:_MAX_LINES], "…"] if len(lines) > _MAX_LINES else lines).rstrip()
