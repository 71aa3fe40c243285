"""Whether the changed statements that no test ran are worth asking for a test."""

import re
from collections.abc import Container, Iterable, Sequence

from jobs.checks.tests.changed_tests import ChangedTests
from jobs.checks.tests.claims import Claims
from jobs.contracts.verdict import Coverage
from jobs.languages.nodes import FUNCTIONS, enclosing, parent_kind, parts
from jobs.languages.source import Source
from jobs.languages.statements import Statement, statements_of
from jobs.runners.results import TestRun
from jobs.runners.trace import Trace
from jobs.workspace.change import Change

_WELL_TESTED, _NEARLY_ALL = 2 / 3, 0.9
_ENOUGH_FOR_A_FIRST_TEST = 3  # new statements
_GIVES_UP = re.compile(
    r"(?s)(?:raise|throw) .*|continue|break"
    r'|return(?: (?:None|null|undefined|nil|[tT]rue|[fF]alse|NotImplemented|\[ \]|\{ \}|""))?'
    r"|(?:new )?\w*(?:Error|Exception) \(.*"  # made and never raised, which `missing-error-return` reports
)
_RETURNS_A_TEXT = re.compile(r'return (?:"[^"]*"|null|None)')


def is_worth_a_test(
    missed: Sequence[Statement],
    coverage: Coverage,
    changed: Sequence[Statement],
    trace: Trace,
    edits: Container[Statement],
    claims: Claims,
) -> bool:
    """A small change need not bring the first test of a file."""
    wanting = [item for item in missed if _needs_a_test(item, coverage, claims, is_edit=item in edits)]
    is_large = sum(item not in edits for item in wanting) >= _ENOUGH_FOR_A_FIRST_TEST
    if is_large or _promises_a_test(claims, coverage):
        return bool(wanting)
    return not all(_is_untested(source, changed, trace) for source in _sources(wanting))


def _needs_a_test(missed: Statement, coverage: Coverage, claims: Claims, *, is_edit: bool) -> bool:
    """Not an edit in passing, and not an exit of a well tested change, which has no result to get wrong."""
    if coverage.run > _NEARLY_ALL * coverage.changed:
        return False
    if is_edit and not (claims.fix or (claims.new_behaviour and not coverage.run)):
        return False
    if _only_states_a_text(missed) and not (claims.new_behaviour and not coverage.run):
        return False
    is_well_tested = coverage.run >= _WELL_TESTED * coverage.changed
    return not (is_well_tested and _GIVES_UP.fullmatch(" ".join(missed.tokens)))


def _only_states_a_text(statement: Statement) -> bool:
    """As a function of a translation does. A test could only repeat it."""
    body = statement.node.parent()
    is_alone = body is not None and len(parts(body)) == 1 and parent_kind(body) in FUNCTIONS
    return is_alone and _RETURNS_A_TEXT.fullmatch(" ".join(statement.tokens)) is not None


def _promises_a_test(claims: Claims, coverage: Coverage) -> bool:
    return bool(claims.tests_pass or claims.adds_tests or (claims.new_behaviour and not coverage.run))


def _sources(statements: Iterable[Statement]) -> Iterable[Source]:
    return {statement.path: statement.source for statement in statements}.values()


def _is_untested(source: Source, changed: Iterable[Statement], trace: Trace) -> bool:
    """Whether the file has other logic than the change's, and no test runs a function of it."""
    logic = [item for item in statements_of(source) if item.is_logic and enclosing(item.node, FUNCTIONS)]
    own = {item.line for item in changed if item.path == source.path}
    has_run = any(trace.tests_at(item.path, item.lines) for item in logic)
    return not has_run and any(item.line not in own for item in logic)


def tests_for_elsewhere(change: Change, runs: Sequence[TestRun]) -> list[str]:
    """The new and edited tests that a condition skips here, or whose file the command leaves out by name."""
    tests = ChangedTests(change, lambda _: True)
    skipped = {tests.new.find(test_id) for run in runs for test_id in run.having("skipped")}
    files = {test_id.file for run in runs for test_id in run.having("skipped") if not test_id.name}
    files |= {path for path in tests.new.paths if any(run.leaves_out(path) for run in runs)}
    meant_to_run = (test for test in tests.added if not test.is_skipped_outright)
    return [test.name for test in meant_to_run if test in skipped or test.path in files]
