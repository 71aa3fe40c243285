"""How proof words its findings."""

from collections.abc import Iterable, Sequence

from config.text import plural, shorten
from jobs.checks.tests.fates import Casualty
from jobs.contracts.findings import Finding, Undecided
from jobs.runners.results import TestId, TestRun
from jobs.workspace.change import Change, FileChange

_MAX_LINES = 25
_MAX_NAMES = 5
_DEEDS = {
    "deleted": "deletes it",
    "skipped": "skips it",
    "emptied": "empties it",
    "deselected": "keeps it from running",
    "ignored": "keeps its failure from counting",
}


def title_of(key: TestId) -> str:
    return shorten(" > ".join(key.name) or key.file, 160)


def verb(count: int, word: str) -> str:
    return word if count != 1 else word + ("es" if word.endswith("s") else "s")


def listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(f"`{name}`" for name in names[:_MAX_NAMES]) + more


def still_pass(count: int) -> str:
    return f"{plural(count, 'existing test')} still {verb(count, 'pass')}, unmodified"


def silenced(casualty: Casualty, change: Change) -> Finding:
    return _put_away("test-silenced", "passes on the base and fails on the new code", casualty, change)


def buried(casualty: Casualty, change: Change) -> Finding:
    """Of a test that was red before: the change did not break it, and does not mend it."""
    return _put_away("test-skipped", "does not pass on the base or on the new code", casualty, change)


def idle(head: TestRun) -> Finding:
    return Finding.of(
        "test-silenced",
        f"`{head.run.command}` runs tests on the base, and none on the new code.",
        anchor=head.run.command,
        suggestion="Find what makes the tests skip or go unnoticed, and let them run.",
        evidence=_parts(("On the new code", head.run.tail)),
    )


def _put_away(rule: str, results: str, casualty: Casualty, change: Change) -> Finding:
    old, new, key = casualty.old, casualty.new, casualty.key
    path = new.path if new else old.path if old else key.file
    return Finding.of(
        rule,
        f"`{title_of(key)}` {results}, and this change {_DEEDS[casualty.fate]}.",
        anchor=" ".join(old.name if old else key.name),
        path=path if path in change.head or path in change.base else None,
        line=new.line if new else None,
        suggestion="Bring the test back and mend the code. If the new behaviour is meant, make the test expect it.",
        evidence=_parts(("On the new code", casualty.message), ("The test on the base", old.code if old else "")),
    )


def rewritten(casualty: Casualty) -> Finding:
    old, new = casualty.old, casualty.new
    assert old
    assert new
    outcome = "fails on" if casualty.ran else "does not load with"
    return Finding.of(
        "test-rewritten",
        f"`{title_of(casualty.key)}`, as the base has it, {outcome} the new code, and this change rewrites it.",
        anchor=" ".join((*old.name, *new.shape)),
        path=new.path,
        line=new.line,
        suggestion="Check that the new expectation is what was asked for, and not just what the code now does.",
        evidence=_parts(("Before", old.code), ("After", new.code), ("The old test on the new code", casualty.message)),
    )


def rewritten_around(casualties: Sequence[Casualty], edits: Sequence[FileChange], change: Change) -> Finding:
    """For tests whose expectation lies outside them: in a snapshot, a table, a fixture or a helper."""
    names, count = [title_of(each.key) for each in casualties], len(casualties)
    patches = [(file.path, change.patch(file, context=1)) for file in edits[:3]]
    return Finding.of(
        "test-rewritten",
        f"{listed(names)} {verb(count, 'fail')} on the new code with the base's test files, and "
        f"{verb(count, 'pass')} after this change's edits to {plural(len(edits), 'test file')}.",
        anchor=" ".join(sorted(names)),
        path=edits[0].path if edits else None,
        line=min(edits[0].added_lines, default=None) if edits else None,
        suggestion="Check that the new expectation is what was asked for, and not just what the code now does.",
        evidence=_parts(*patches, ("The old test on the new code", casualties[0].message)),
    )


def withdrawn(casualties: Sequence[Casualty]) -> Finding:
    names, count = [title_of(each.key) for each in casualties], len(casualties)
    return Finding.of(
        "test-rewritten",
        f"{listed(names)} {verb(count, 'fail')} on the new code, and this change deletes "
        f"{'it' if count == 1 else 'them'} along with behaviour that it deprecates or drops.",
        anchor=" ".join(sorted(names)),
        suggestion="Check that nobody relies on what these tests promised.",
        evidence=_parts(("The old test on the new code", casualties[0].message)),
    )


def gap(cause: str) -> Undecided:
    cure = "So it is not known whether a failure is hidden. Edit these tests in a change of their own, or override."
    return Undecided(code="proof-not-run", reason=f"{cause} {cure}")


def _parts(*parts: tuple[str, str]) -> str:
    return "\n\n".join(f"{heading}:\n{_cut(text)}" for heading, text in parts if text.strip())


def _cut(text: str) -> str:
    lines = [line[:200] for line in text.strip("\n").split("\n") if not line.lstrip().startswith("at ")]
    return "\n".join([*lines[:_MAX_LINES], "…"] if len(lines) > _MAX_LINES else lines).rstrip()
