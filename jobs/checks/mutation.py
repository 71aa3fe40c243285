"""Which mutants of the changed lines the tests let pass."""

from collections.abc import Iterable, Sequence

from config.text import name_some, normalize_spaces, plural
from jobs.checks.tests.changed_tests import ChangedTests
from jobs.checks.tests.claims import read_claims
from jobs.checks.tests.messages import title_of
from jobs.context.context import ReviewContext
from jobs.context.mutation.trial import MutantResult
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.contracts.verdict import Mutation
from jobs.languages.mutants import WRONG, Mutant
from jobs.languages.testing import TestDefinition
from jobs.runners.base import TestId

_MAX_DIFFS = 3
_MAX_DIFF_LINES = 8
_MAX_LINE_CHARACTERS = 300
_EDITS = {
    "condition": "this condition is negated",
    "operator": "`{old}` becomes `{new}`",
    "value": "this line gives a wrong value",
    "statement": "this statement is dropped",
    "fallback": "this line returns `{new}`",
}


def diff_of(mutant: Mutant) -> str:
    before, after = mutant.changed_lines
    lines = [
        f"{sign}{line[:_MAX_LINE_CHARACTERS]}"
        for sign, side in (("-", before), ("+", after))
        for line in (*side[:_MAX_DIFF_LINES], *["..."] * (len(side) > _MAX_DIFF_LINES))
    ]
    key = [f"{WRONG}() stands for another value of the same type"] * (mutant.replacement != mutant.code)
    return "\n".join([f"@@ {mutant.path}:{mutant.line} @@", *lines, *key])


def _survivor(survivor: MutantResult) -> Finding:
    mutant, count = survivor.mutant, len(survivor.tests)
    edit = _EDITS[mutant.kind].format(old=mutant.node.text(), new=mutant.replacement)
    tests = f"The {count} tests that run it still pass" if count > 1 else "The test that runs it still passes"
    return Finding.of(
        "surviving-mutant",
        f"No test notices when {edit}. {tests}.",
        anchor=normalize_spaces(" ".join([mutant.function, *mutant.changed_lines[0]])),
        path=mutant.path,
        line=mutant.line,
        evidence=diff_of(mutant),
        suggestion=f"If the difference matters, assert on it, for example in `{title_of(survivor.tests[0])}`.",
    )


def _weak_tests(tests: Sequence[TestDefinition], missed: Sequence[Mutant]) -> Finding:
    return Finding.of(
        "weak-test",
        f"{_names(tests)} caught 0 of {plural(len(missed), 'mutant')}: "
        f"{'it still passes' if len(tests) == 1 else 'they still pass'} when the changed code is made wrong.",
        anchor=" ".join(test.name for test in tests),
        path=tests[0].path,
        line=tests[0].line,
        evidence="\n".join(map(diff_of, missed[:_MAX_DIFFS])),
        suggestion="Assert on the values that the changed code gives, or on what it does.",
    )


def _names(tests: Sequence[TestDefinition]) -> str:
    return f"The {plural(len(tests), 'new test').removeprefix('1 ')} {name_some([test.name for test in tests], 3)}"


def _added(changed: ChangedTests, test_ids: Iterable[TestId]) -> list[TestDefinition]:
    """Without those that are only moved or renamed."""
    found = set(map(changed.new.find, test_ids))
    return [test for test in changed.added if test in found]


def run(context: ReviewContext) -> CheckResult:
    mutants = context.mutants
    notes = (f"Some mutants were not tried, because {mutants.why_incomplete}.",) if mutants.why_incomplete else ()
    if not (mutants.results or mutants.weak_tests):
        return CheckResult(notes=notes)
    changed = ChangedTests(context.change, lambda _: True)
    weak = _added(changed, mutants.weak_tests)
    claims = read_claims(context.request.title, context.request.description, context.inputs.commits)
    if not (claims.fix or claims.new_behaviour or set(weak).intersection(changed.written_anew)):
        weak = []  # old tests, edited in passing
    findings = [_weak_tests(weak, mutants.missed)] if weak else list(map(_survivor, mutants.survivors))
    tried = len(mutants.results)
    return CheckResult(
        findings=tuple(findings),
        notes=notes,
        mutation=Mutation(tried=tried, caught=tried - len(mutants.survivors)) if tried else None,
    )
