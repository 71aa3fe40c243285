"""Whether the changed statements that no test ran are worth asking for a test."""

import re
from collections.abc import Container, Iterable, Sequence
from functools import cache

from jobs.checks.tests.changed_tests import ChangedTests
from jobs.checks.tests.claims import Claims
from jobs.contracts.verdict import Coverage
from jobs.languages.nodes import FUNCTIONS, enclosing, parent_kind, parts
from jobs.languages.source import Source
from jobs.languages.statements import Statement, statements_of
from jobs.runners.results import TestRun
from jobs.runners.trace import Trace
from jobs.workspace.change import Change

_HALF, _WELL_TESTED, _NEARLY_ALL = 1 / 2, 2 / 3, 0.9  # shares of the changed statements
_TESTED_FILE = 1 / 3  # the share of a file's other statements
_A_STRETCH, _A_PROMISED_STRETCH = 3, 2  # new statements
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
    """Either a stretch of new logic never runs, or most of what the change is for does not."""
    share = coverage.run / coverage.changed
    if share > _NEARLY_ALL:
        return False
    wanting = [item for item in missed if _can_be_wrong(item, share, claims)]
    promises_tests = bool(claims.tests_pass or claims.adds_tests)
    is_tested = cache(lambda source: _is_tested(source, changed, trace))
    expected = [item for item in wanting if promises_tests or is_tested(item.source)]
    new = [item for item in (wanting if claims.new_behaviour else expected) if item not in edits]
    if len(new) >= (_A_PROMISED_STRETCH if promises_tests else _A_STRETCH):
        return True
    if claims.fix or claims.new_behaviour or promises_tests:
        # A feature edits lines in passing, while a fix may be nothing but an edit.
        return share <= _HALF and any(item not in edits or claims.fix or not share for item in expected)
    return bool(new) and not (share or claims.tidying or claims.same_behaviour)


def _can_be_wrong(missed: Statement, share: float, claims: Claims) -> bool:
    """A test could only repeat a text, or the exit of an otherwise well tested change."""
    if _only_states_a_text(missed):
        return bool(claims.new_behaviour and not share)
    return not (share >= _WELL_TESTED and _GIVES_UP.fullmatch(" ".join(missed.tokens)))


def _only_states_a_text(statement: Statement) -> bool:
    """As a function of a translation does."""
    body = statement.node.parent()
    is_alone = body is not None and len(parts(body)) == 1 and parent_kind(body) in FUNCTIONS
    return is_alone and _RETURNS_A_TEXT.fullmatch(" ".join(statement.tokens)) is not None


def _is_tested(source: Source, changed: Iterable[Statement], trace: Trace) -> bool:
    """Whether the tests run much of the file's other functions. If not, the project checks it in another way."""
    own = {item.line for item in changed if item.path == source.path}
    logic = (item for item in statements_of(source) if item.is_logic and enclosing(item.node, FUNCTIONS))
    have_run = [bool(trace.tests_at(item.path, item.lines)) for item in logic if item.line not in own]
    return sum(have_run) >= _TESTED_FILE * len(have_run)


def tests_for_elsewhere(change: Change, runs: Sequence[TestRun]) -> list[str]:
    """The new and edited tests that a condition skips here, or whose file the command leaves out by name."""
    tests = ChangedTests(change, lambda _: True)
    skipped = {tests.new.find(test_id) for run in runs for test_id in run.having("skipped")}
    files = {test_id.file for run in runs for test_id in run.having("skipped") if not test_id.name}
    files |= {path for path in tests.new.paths if any(run.leaves_out(path) for run in runs)}
    meant_to_run = (test for test in tests.added if not test.is_skipped_outright)
    return [test.name for test in meant_to_run if test in skipped or test.path in files]
