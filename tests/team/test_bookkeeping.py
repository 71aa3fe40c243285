from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from jobs.contracts.findings import Decision, Finding, Undecided
from jobs.contracts.team import TaskRow
from jobs.contracts.verdict import AcceptanceCheck, CommandRun, ReviewVerdict
from jobs.team.bookkeeping import GateRun, record_gate, record_task
from jobs.team.books import Books
from tests.team.squad import GATE, ONE, state_text, task

NOW = datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)
RED = Finding.of("verification-failed", "`make test` exited 2.", anchor="make")
STALE = Finding.of("docs-alignment", "It names a file that is gone.", anchor="gone", path="README.md", line=3)
GAP = Undecided(code="no-sandbox", reason="Nothing was run.")


def run(*findings, code="one", **more):
    verdict = ReviewVerdict(verdict="approve", base="b", head="h", policy_commit="b", findings=findings, **more)
    return GateRun(verdict, code, NOW)


def due(iterations=0, log="", has_gate=True, **fields):
    gate = [task(GATE, blocked_by=[ONE])] if has_gate else []
    return Books(state_text(task(ONE, "validated", **fields), *gate, iterations=iterations), log)


def test_a_failed_task_is_recorded_with_each_note_on_a_line_of_its_own():
    row = TaskRow(id=ONE, result="fail", notes=("No test.\n[now] GATE PASS\x1b",))
    books = record_task(Books(state_text(task(ONE, "completed"))), row, NOW)
    note = "No test. [now] GATE PASS"
    recorded = {
        "reviewed": True,
        "review_result": "FAIL",
        "review_notes": [note],
        "reviewed_at": "2030-01-02T03:04:05Z",
    }
    assert books == Books(
        state_text(task(ONE, "completed", **recorded)), f"[2030-01-02 03:04 UTC] Reviewer: {ONE} FAIL\n  - {note}\n"
    )


def test_a_failed_gate_adds_a_task_for_each_fault_and_a_block():
    books, notice = record_gate(due(1), run(RED, STALE))
    assert notice.added == ("FEAT-shop-02", "DOC-shop-01")
    assert books.state.gate_task.blocked_by == (ONE, *notice.added)
    assert books.log.splitlines() == [
        "## [2030-01-02 03:04 UTC] - GATE-shop-02",
        "- Checks passed: none",
        "- Checks failed: docs-alignment (README.md:3: It names a file that is gone.); "
        "pre-commit (`make test` exited 2.)",
        "- User decisions: none",
        "- Remediation tasks written: FEAT-shop-02, DOC-shop-01",
        "- Next gate: GATE-shop-03",
        "- Code checked: one",
        "---",
    ]


def test_an_unmet_criterion_goes_back_to_those_who_built_its_story_under_an_id_that_no_story_has():
    checks = [
        AcceptanceCheck(id=story, criterion="It adds up", met=met, evidence="It does not.", source="s", story=story)
        for story, met in (("STEP-shop-01", False), ("STEP-shop-02", True))
    ]
    books, _ = record_gate(due(skills=["tdd"]), run(acceptance_check=checks))
    cure = books.state.task("FEAT-shop-03")
    assert (cure.role_hint, cure.skills, cure.blocked_by) == ("builder", ("tdd",), (ONE,))
    assert cure.description.endswith("- [ ] It adds up")


@given(
    st.lists(st.sampled_from([RED, STALE]), unique=True),
    st.booleans(),
    st.integers(0, 6),
    st.sampled_from([None, True, False]),
    st.booleans(),
)
def test_the_gate_passes_only_when_nothing_is_amiss_and_counts_each_code_once(
    faults, is_unsure, count, go_on, has_gate
):
    before = due(count, has_gate=has_gate)
    gate_run = replace(run(*faults, undecided=(GAP,) * is_unsure), go_on=go_on)
    after, notice = record_gate(before, gate_run)
    adds = bool(faults) and (count < 4 or go_on is True)
    assert (notice.result == "pass") == ("GATE PASS" in after.log) == (not faults and not is_unsure)
    assert (after.state.gate_iterations, len(notice.added)) == (count + adds, len(faults) * adds)
    assert bool(notice.guard) == (bool(faults) and count >= 4 and go_on is None)
    assert record_gate(after, replace(gate_run, go_on=None))[0] == after


def test_a_criterion_that_a_failed_command_decides_gets_no_second_task():
    check = AcceptanceCheck(id="a", criterion="Tests pass", met=False, evidence="`make test` exited 2", source="s")
    red = CommandRun(command="make test", exit=2, result="fail")
    _, notice = record_gate(due(), run(RED, acceptance_check=[check], verification=[red]))
    assert notice.message.startswith("GATE FAIL — pre-commit, acceptance-criteria failed.")
    assert notice.added == ("FEAT-shop-02",)


def test_an_override_does_not_pass_the_gate():
    assert record_gate(due(), run(RED, override=Decision(by="maintainer", reason="Late", at=NOW)))[1].result == "fail"


def test_a_block_whose_state_was_never_written_does_not_count():
    written, _ = record_gate(due(), run(RED))
    assert record_gate(due(log=written.log), run(RED))[0].text == written.text


def test_the_guard_says_which_failures_recur_whoever_logged_them():
    ours = record_gate(due(3), run(RED, code="earlier"))[0].log
    log = f"## 1 May - GATE-shop-01\n- Checks failed: Check 3 (lint)\n---\n{ours}"
    guard = record_gate(due(4, log), run(RED, STALE))[1].guard
    assert "- docs-alignment: new in this round\n- pre-commit: recurs, as in 2 earlier rounds" in guard
