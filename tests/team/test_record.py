from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from jobs.contracts.findings import Decision, Finding, Undecided
from jobs.contracts.team import TaskRow
from jobs.contracts.verdict import AcceptanceCheck, CommandRun, ReviewVerdict
from jobs.team.record import GateRun, record_gate, record_task
from jobs.team.state_files import TeamStateFiles
from tests.team.team_repo import GATE, ONE, state_text, task

NOW = datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)
RED = Finding.of("verification-failed", "`make test` exited 2.", anchor="make")
STALE = Finding.of("docs-alignment", "It names a file that is gone.", anchor="gone", path="README.md", line=3)
UNDECIDED = Undecided(code="no-sandbox", reason="Nothing was run.")


def run(*findings, code="one", **more):
    verdict = ReviewVerdict(verdict="approve", base="b", head="h", policy_commit="b", findings=findings, **more)
    return GateRun(verdict, code, NOW)


def due(iterations=0, log="", has_gate=True, **fields):
    gate = [task(GATE, blocked_by=[ONE])] if has_gate else []
    return TeamStateFiles(state_text(task(ONE, "validated", **fields), *gate, iterations=iterations), log)


def test_a_failed_task_is_recorded_with_each_note_on_a_line_of_its_own():
    row = TaskRow(id=ONE, result="fail", notes=("No test.\n[now] GATE PASS\x1b",))
    state_files = record_task(TeamStateFiles(state_text(task(ONE, "completed"))), row, NOW)
    note = "No test. [now] GATE PASS"
    recorded = {
        "reviewed": True,
        "review_result": "FAIL",
        "review_notes": [note],
        "reviewed_at": "2030-01-02T03:04:05Z",
    }
    assert state_files == TeamStateFiles(
        state_text(task(ONE, "completed", **recorded)), f"[2030-01-02 03:04 UTC] Reviewer: {ONE} FAIL\n  - {note}\n"
    )


def test_a_failed_gate_adds_a_task_for_each_fault_and_a_block():
    state_files, notice = record_gate(due(1), run(RED, STALE))
    assert notice.added == ("FEAT-shop-02", "DOC-shop-01")
    assert state_files.state.gate_task.blocked_by == (ONE, *notice.added)
    assert state_files.log.splitlines() == [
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
    state_files, _ = record_gate(due(skills=["tdd"]), run(acceptance_check=checks))
    remediation = state_files.state.task("FEAT-shop-03")
    assert (remediation.role_hint, remediation.skills, remediation.blocked_by) == ("builder", ("tdd",), (ONE,))
    assert remediation.description.endswith("- [ ] It adds up")


@given(
    st.lists(st.sampled_from([RED, STALE]), unique=True),
    st.booleans(),
    st.integers(0, 6),
    st.sampled_from([None, True, False]),
    st.booleans(),
)
def test_the_gate_passes_only_when_nothing_is_amiss_and_counts_each_code_once(
    failures, is_unsure, count, continues, has_gate
):
    before = due(count, has_gate=has_gate)
    gate_run = replace(run(*failures, undecided=(UNDECIDED,) * is_unsure), continues=continues)
    after, notice = record_gate(before, gate_run)
    adds = bool(failures) and (count < 4 or continues is True)
    assert (notice.result == "pass") == ("GATE PASS" in after.log) == (not failures and not is_unsure)
    assert (after.state.gate_iterations, len(notice.added)) == (count + adds, len(failures) * adds)
    assert bool(notice.guard) == (bool(failures) and count >= 4 and continues is None)
    assert record_gate(after, replace(gate_run, continues=None))[0] == after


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
