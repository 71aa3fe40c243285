"""Sets what a change says of itself beside what was measured."""

from collections.abc import Iterator, Sequence

from config.text import plural
from jobs.checks.tests.claims import Claims
from jobs.checks.tests.inventory import Inventory
from jobs.checks.tests.sides import is_settings, is_test_side
from jobs.checks.tests.wording import listed, title_of
from jobs.contracts.findings import Finding, Phrase
from jobs.languages.nodes import FUNCTIONS, line_of
from jobs.languages.registry import dialect_of
from jobs.languages.roles import role_of
from jobs.languages.source import read_source
from jobs.runners.results import TestRun
from jobs.workspace.change import Change, FileChange

_DOCTEST_SIGNS = (">>> ", "/// ```")


def mismatches(
    claims: Claims, change: Change, heads: Sequence[TestRun], changed_behaviour: str | None
) -> list[Finding]:
    contradictions = [
        (Phrase(key="the tests pass"), claims.tests_pass, _against_passing(heads)),
        (
            Phrase(key="it adds tests"),
            claims.adds_tests,
            claims.adds_tests and not _adds_tests(change) and "it adds none",
        ),
        (
            Phrase(key="behaviour stays the same"),
            claims.same_behaviour,
            changed_behaviour and f"`{changed_behaviour}`, as the base has it, fails on the new code",
        ),
    ]
    return [
        Finding.of(
            "report-mismatch",
            f"The change says that {claim.text}, but {measured}.",
            anchor=claim.key,
            suggestion="Make the change do what it says, or correct what it says.",
            evidence=f"Claimed: {sentence}",
        )
        for claim, sentence, measured in contradictions
        if sentence and measured
    ]


def untested(claims: Claims, change: Change) -> list[Finding]:
    """Only for an announced feature with new public code, where the project tests that language and no test changes."""
    if not claims.new_behaviour or _adds_tests(change):
        return []
    tested = {dialect_of(path) for path in change.base.entries if role_of(path) == "test"}
    sources = [file for file in change.files if role_of(file.path) == "source" and dialect_of(file.path) in tested]
    if not (new := [(file.path, *each) for file in sources for each in _new_functions(change, file)]):
        return []
    finding = Finding.of(
        "untested-change",
        f"The change adds {listed(name for _, name, _ in new)}, and no test.",
        anchor="untested",
        path=new[0][0],
        line=new[0][2],
        suggestion="Add a test that fails without this change.",
        evidence=f"Claimed: {claims.new_behaviour}",
    )
    return [finding]


def _against_passing(heads: Sequence[TestRun]) -> str | None:
    for trial in heads:
        if failed := trial.having("failed", "broken"):
            return f"`{trial.run.command}` has {plural(len(failed), 'failure')}: {listed(map(title_of, failed))}"
        if trial.run.exit and not trial.having("passed"):
            return f"`{trial.run.command}` exits {trial.run.exit}"
    if heads and all(trial.ran_nothing and trial.run.exit == 0 for trial in heads):
        return f"`{heads[0].run.command}` runs none"
    return None


def _adds_tests(change: Change) -> bool:
    """In the widest sense: a new case or assertion will do."""
    for file in change.files:
        if is_test_side(file.path) and not is_settings(file.path):
            if file.added_lines or (file.status != "deleted" and file.content != "text"):
                return True
        elif file.added_lines:
            lines = change.new_text(file).split("\n")
            if any(sign in lines[number - 1] for number in file.added_lines for sign in _DOCTEST_SIGNS):
                return True
    return bool(Inventory(change, lambda path: path.endswith(".rs")).fresh)


def _new_functions(change: Change, file: FileChange) -> Iterator[tuple[str, int]]:
    source = read_source(change.head, file.path)
    exports = (
        [each for each in source.language.syntax.exports(source) if line_of(each.name_node) in file.added_lines]
        if source
        else []
    )
    for export in exports:
        value = export.definition.field("value") or export.definition
        is_code = value.kind() in FUNCTIONS or value.kind().startswith("class")
        if is_code and not any(export.name in change.old_text(each) for each in change.files):
            yield export.name, line_of(export.name_node)
