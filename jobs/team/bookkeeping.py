"""What a review changes in the books, and what the lead is told. Pure."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from config.text import plural, shorten
from jobs.contracts.team import Notice, TaskRow, TeamTask
from jobs.contracts.verdict import ReviewVerdict
from jobs.team.books import Books, one_line
from jobs.team.faults import Fault, faults_in
from jobs.team.log import Block, gate_name, read_blocks, stamp, timestamp
from jobs.team.remediation import remediation_tasks
from jobs.verdict.decide import decide
from jobs.verdict.gate import CHECK_IDS

GUARD_AT = 4

_LISTED = 10
_WORDS = {"pass": "PASS", "fail": "FAIL", "undecided": "UNDECIDED"}


@dataclass(frozen=True)
class GateRun:
    verdict: ReviewVerdict
    code: str  # names what was checked, whatever the books said at the time
    now: datetime
    iterations: int = 0  # failed rounds known from elsewhere; the larger count holds
    go_on: bool | None = None  # a person's answer to the guard


def record_task(books: Books, row: TaskRow, now: datetime) -> Books:
    """For a row that passes or fails. A failed task stays `completed`: sending it back is the lead's job."""
    word, notes = _WORDS[row.result], [one_line(note) for note in row.notes]
    books = books.with_fields(row.id, status="validated") if row.result == "pass" else books
    books = books.with_fields(row.id, reviewed=True, review_result=word, review_notes=notes, reviewed_at=timestamp(now))
    books = books.without_field(row.id, "review_claim")
    return books.with_lines(f"{stamp(now)} Reviewer: {row.id} {word}", *(f"  - {note}" for note in notes))


def task_notice(row: TaskRow, verdict: ReviewVerdict | None) -> Notice:
    notes = ["Notes:", *(f"- {note}" for note in row.notes)] if row.notes else []
    message = _lines(f"REVIEW {_WORDS[row.result]}: {row.id} — {row.title}", *notes)
    return Notice(about="task", result=row.result, message=message, task=row, verdict=verdict)


def list_open(tasks: Sequence[TeamTask]) -> str:
    def stage(task: TeamTask) -> str:
        if task.status != "completed":
            return task.status.replace("_", " ")
        return "failed its review" if task.review_result == "fail" else "has no review result yet"

    more = f", and {len(tasks) - _LISTED} more" if len(tasks) > _LISTED else ""
    return one_line(", ".join(f"{task.id} ({stage(task)})" for task in tasks[:_LISTED]) + more)


def has_failed_on(books: Books, code: str) -> bool:
    """A block counts only once the counter has followed it, so a write that was cut short is made again."""
    blocks = read_blocks(books.log)
    counted = books.state.gate_iterations
    return any(each.code == code and each.written != "none" and each.number <= counted for each in blocks)


def record_gate(books: Books, run: GateRun) -> tuple[Books, Notice]:
    """For a gate that is due. An override passes a check, and never the gate."""
    outcome = decide(run.verdict)
    if outcome == "approve":
        message = "GATE PASS — all five checks passed. Ready for Phase 4."
        return _passed(books, run), Notice(about="gate", result="pass", message=message, verdict=run.verdict)
    if outcome == "inconclusive":
        reasons = (f"- {each.reason}" for each in run.verdict.undecided)
        message = _lines("GATE UNDECIDED — something could not be checked, so nothing was recorded.", *reasons)
        return books, Notice(about="gate", result="undecided", message=message, verdict=run.verdict)
    return _failed(books, run)


def _passed(books: Books, run: GateRun) -> Books:
    gate, block = books.state.gate_task, replace(_block(books, run), next_gate="N/A — all checks passed")
    if gate is None and block in read_blocks(books.log):
        return books
    if gate:
        if gate.status == "validated" and gate.review_result == "pass":
            return books
        now = timestamp(run.now)
        fields = {"status": "validated", "started_at": gate.started_at or now, "review_result": "PASS"}
        books = books.with_fields(gate.id, **fields, reviewed_at=now).without_field(gate.id, "review_claim")
    lines = block.lines(books.state.metadata.slug, run.now)
    return books.with_lines(*lines, f"{stamp(run.now)} GATE PASS — all checks passed")


def _failed(books: Books, run: GateRun) -> tuple[Books, Notice]:
    faults, slug = faults_in(run.verdict), books.state.metadata.slug
    stories = [each.story for each in run.verdict.acceptance_check if each.story]
    tasks = remediation_tasks(books.state, faults, stories)
    block = replace(_block(books, run), failed=_details(faults))
    is_guarded = block.number > GUARD_AT

    def notice(*lines: str) -> Notice:
        message = _lines(f"GATE FAIL — {', '.join(_checks(faults))} failed.", *lines)
        return Notice(about="gate", result="fail", message=message, verdict=run.verdict)

    if has_failed_on(books, run.code):
        return books, notice("This code has failed the gate before, so nothing was added.")
    if is_guarded and run.go_on is None:
        question = _lines(*_question(books, block.number - 1, faults, tasks))
        return books, notice("Nothing was written: a person has to decide.").model_copy(update={"guard": question})
    if is_guarded and not run.go_on:
        block = replace(block, decisions="asked whether to add more remediation: no", next_gate="not scheduled")
        return books.with_lines(*block.lines(slug, run.now)), notice("Nothing was added: a person takes over.")

    added = tuple(str(task["id"]) for task in tasks)
    decisions = "asked whether to add more remediation: yes" if is_guarded else "none"
    block = replace(block, decisions=decisions, written=", ".join(added), next_gate=gate_name(slug, block.number + 1))
    books = _with_remediation(books, tasks).with_iterations(block.number).with_lines(*block.lines(slug, run.now))
    told = notice("The state file has new remediation tasks, so re-seed your task list from it.", *_listed(tasks))
    return books, told.model_copy(update={"added": added})


def _with_remediation(books: Books, tasks: Sequence[dict[str, object]]) -> Books:
    for task in tasks:
        books = books.with_task(task)
    if gate := books.state.gate_task:
        books = books.with_fields(gate.id, status="pending", blocked_by=[*gate.blocked_by, *(t["id"] for t in tasks)])
        books = books.without_field(gate.id, "review_claim")
        if gate.review_result == "pass":
            books = books.with_fields(gate.id, review_result=None, reviewed_at=None)
    return books


def _block(books: Books, run: GateRun) -> Block:
    passed = [check.id for check in run.verdict.gate.checks if check.result == "pass"]
    number = max(books.state.gate_iterations, run.iterations) + 1
    return Block(number, passed=", ".join(passed) or "none", code=run.code)


def _checks(faults: Iterable[Fault]) -> list[str]:
    order = {check: at for at, check in enumerate(map(str, CHECK_IDS))}
    return sorted({fault.check for fault in faults}, key=lambda check: (order.get(check, len(order)), check))


def _details(faults: Sequence[Fault]) -> str:
    def of(check: str) -> str:
        first, *others = (fault for fault in faults if fault.check == check)
        return f"{check} ({shorten(first.summary, 160)}{f', and {len(others)} more' if others else ''})"

    return "; ".join(map(of, _checks(faults)))


def _question(books: Books, rounds: int, faults: Sequence[Fault], tasks: Sequence[dict[str, object]]) -> Iterator[str]:
    yield f"The gate has failed {plural(rounds, 'time')} before, and fails again:"
    earlier = read_blocks(books.log)
    for check in _checks(faults):
        # Other reviewers write `Check 3`.
        number = next((at for at, each in enumerate(CHECK_IDS, 1) if each == check), None)
        named = re.compile(re.escape(check) + (rf"|\bcheck {number}\b" if number else ""), re.I)
        times = len({each.number for each in earlier if each.number <= rounds and named.search(each.failed)})
        yield f"- {check}: " + (f"recurs, as in {plural(times, 'earlier round')}" if times else "new in this round")
    yield "Going on would add:"
    yield from _listed(tasks)
    yield "Should the team try again, or will you take over?"


def _listed(tasks: Iterable[dict[str, object]]) -> Iterator[str]:
    return (f"- {task['id']} — {task['title']}" for task in tasks)


def _lines(*lines: str) -> str:
    return "\n".join(map(one_line, lines))
