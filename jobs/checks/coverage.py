"""Which of the changed statements the tests ran."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from config.text import name_some, shorten, split_lines
from jobs.checks.base import Check
from jobs.checks.tests.claims import Claims, read_claims
from jobs.checks.uncovered import is_worth_a_test, tests_for_elsewhere
from jobs.context.changed_code import edited_statements
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Location, Undecided
from jobs.contracts.verdict import Coverage, DiffLine, FileDiff, FileLines
from jobs.languages.statements import Statement
from jobs.runners.trace import Trace
from jobs.workspace.change import Change, diff_rows

_MAX_LOCATIONS = 50
_MAX_QUOTED = 10
_MAX_DIFF_LINES = 3000
_MAX_LINE_CHARACTERS = 300
_STATEMENTS_A_TEST = 10  # what one test that is skipped here may be taken to run elsewhere
_NO_CLAIMS = Claims()


def measure(
    statements: Sequence[Statement],
    trace: Trace,
    minimum: float,
    edits: Container[Statement] = (),
    claims: Claims = _NO_CLAIMS,
    skipped: Sequence[str] = (),
) -> CheckResult:
    """`minimum` is the percentage that has to run. `edits` are the statements that are not new, but reworded.

    `skipped` are the names of the change's own tests that were skipped here.
    """
    logic = [statement for statement in statements if statement.is_logic]
    unmeasured = _not_measured((statement for statement in logic if not statement.is_optional), trace, minimum)
    counted = _counted(logic, trace)
    if not counted:
        return unmeasured
    missed = [statement for statement, has_run in counted.items() if not has_run]
    by_file = groupby(missed, key=lambda statement: statement.path)
    coverage = Coverage(
        changed=len(counted),
        run=len(counted) - len(missed),
        missed=tuple(FileLines(path=path, lines=tuple(item.line for item in items)) for path, items in by_file),
    )
    is_minor = not is_worth_a_test(missed, coverage, logic, trace, edits, claims)
    is_minor |= len(missed) <= _STATEMENTS_A_TEST * len(skipped)
    findings = (_finding(coverage, missed, minimum, skipped, is_minor=is_minor),) if missed else ()
    return replace(unmeasured, coverage=coverage, findings=findings)


def _counted(logic: Iterable[Statement], trace: Trace) -> dict[Statement, bool]:
    """Whether each ran. Tracers see lines, so the first statement of a line stands for all."""
    first: dict[tuple[str, int], Statement] = {}
    for statement in logic:
        if trace.can_see(statement.path, statement.lines):
            first.setdefault((statement.path, statement.line), statement)
    has_run = {statement: bool(trace.tests_at(statement.path, statement.lines)) for statement in first.values()}
    return {statement: ran for statement, ran in has_run.items() if ran or _is_for_this_machine(statement, trace)}


def _is_for_this_machine(statement: Statement, trace: Trace) -> bool:
    return statement.optional_from is None or bool(trace.tests_at(statement.path, [statement.optional_from]))


def _not_measured(logic: Iterable[Statement], trace: Trace, minimum: float) -> CheckResult:
    paths = list(dict.fromkeys(statement.path for statement in logic if not trace.measures(statement.path)))
    if not paths:
        return CheckResult()
    why = trace.why_unmeasured(paths)
    note = f"Coverage was not measured for {name_some(paths, 3)}: {shorten(why, 300).removesuffix('.')}."
    if not minimum:
        return CheckResult(notes=(note,))
    fix = "`coverage.min` needs it. In the policy, give the test command a `coverage` file, or `ignore` these paths."
    return CheckResult(undecided=(Undecided(code="coverage-not-measured", reason=f"{note} {fix}"),))


def _finding(
    coverage: Coverage, missed: Sequence[Statement], minimum: float, skipped: Sequence[str], *, is_minor: bool
) -> Finding:
    share = f"{len(missed) if coverage.run else 'any'} of the {coverage.changed} changed statements"
    issue = f"The tests never run {share if coverage.changed > 1 else 'the changed statement'}."
    if is_too_low := coverage.run * 100 < minimum * coverage.changed:
        issue += f" That leaves {coverage.run * 100 // coverage.changed}%, and `coverage.min` asks for {minimum:g}%."
    if skipped:
        issue += f" Tests that are skipped here may run that code elsewhere: {name_some(skipped, 3)}."
    quoted = [f"{item.path}:{item.line}  {shorten(item.source.lines[item.line - 1], 120)}" for item in missed]
    more = [f"and {len(missed) - _MAX_QUOTED} more"] * (len(missed) > _MAX_QUOTED)
    first, *others = islice(_stretches(missed), _MAX_LOCATIONS)
    finding = Finding.of(
        "uncovered-change",
        issue,
        anchor=" ".join(token for statement in missed for token in (statement.path, *statement.tokens)),
        severity="blocker" if is_too_low else "nit" if is_minor else None,
        path=first.path,
        line=first.line,
        evidence="\n".join([*quoted[:_MAX_QUOTED], *more]),
        suggestion="Add a test that runs this code, or remove it.",
    )
    return finding.replace(locations=tuple(others))


def _stretches(missed: Sequence[Statement]) -> Iterator[Location]:
    """One for each run of adjacent statements."""
    start = missed[0]
    for last, following in zip(missed, [*missed[1:], None], strict=True):
        if not following or following.path != last.path or following.line > last.lines[-1] + 2:
            lines = "this line" if start.line == last.lines[-1] else f"lines {start.line} to {last.lines[-1]}"
            yield Location(path=start.path, line=start.line, message=f"No test ran {lines}.")
            start = following or start


def marked_diff(change: Change, statements: Sequence[Statement], trace: Trace) -> Iterator[FileDiff]:
    """The diff of each file that has a counted statement, those with a missed one first."""
    counted = _counted((statement for statement in statements if statement.is_logic), trace)
    ran = {(statement.path, line): has_run for statement, has_run in counted.items() for line in statement.lines}
    room = _MAX_DIFF_LINES
    for path in dict.fromkeys(statement.path for statement in sorted(counted, key=counted.__getitem__)):
        file = change.by_path[path]
        rows = diff_rows(file.hunks, split_lines(change.old_text(file)), split_lines(change.new_text(file)))
        lines = [
            DiffLine(
                sign=sign,
                number=number,
                text=text[:_MAX_LINE_CHARACTERS],
                ran=ran.get((path, number)) if sign == "+" else None,
            )
            for sign, number, text in rows
        ]
        yield FileDiff(path=path, lines=tuple(lines[:room]), left_out=max(len(lines) - room, 0))
        room = max(room - len(lines), 0)


def _run(context: ReviewContext) -> CheckResult:
    commands, minimum = context.commands, context.policy.coverage.min
    # A suite that fails or stops may not have reached everything, and the verdict is not green anyway.
    is_cut_short = any(tests.run.result != "pass" for _, tests in commands.tests.values())
    if is_cut_short or not (commands.verification or minimum):
        return CheckResult()
    claims = read_claims(context.request.title, context.request.description, context.inputs.commits)
    edits = edited_statements(context.change, context.statements)
    skipped = tests_for_elsewhere(context.change, [run for _, run in commands.tests.values()])
    result = measure(context.statements, commands.trace, minimum, edits, claims, skipped)
    if not result.coverage:
        return result
    diff = tuple(marked_diff(context.change, context.statements, commands.trace))
    return replace(result, coverage=result.coverage.replace(diff=diff))


CHECK = Check("coverage", _run, needs=("sandbox",))
