import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from jobs import api
from jobs.context.request import IterationCount, ReviewOutcome
from jobs.contracts.findings import Decision, Decisions, Undecided
from jobs.contracts.requirements import Criterion, Document
from jobs.sandbox.unconfined import Unconfined
from jobs.verdict.decide import apply_decisions
from tests.team.team_repo import GATE, LOG, ONE, PRD, STATE, TWO, feature, state_text, task

QUIET = {"policy": "verify: []", "ignored": False}


def review(request, last=None, **more):
    iterations = replace(last.iterations if last else IterationCount(), **more)
    return api.review(replace(request, iterations=iterations), sandbox=Unconfined())


def results(reviewed):
    return {row.id: row.result for row in reviewed.tasks}


def undecided(reviewed):
    return [undecided.code for undecided in reviewed.verdict.undecided]


def apply(team_repo, reviewed):
    (team_repo.repo.path.parent / "update.patch").write_bytes(reviewed.patch.encode())
    team_repo.repo.git("apply", "../update.patch")
    assert {path: (team_repo.repo.path / path).read_bytes().decode() for path in reviewed.update} == reviewed.update


def test_a_pull_request_with_no_team_gets_the_ordinary_review(team_repo):
    team_repo.begin(**QUIET)
    team_repo.repo.write({STATE: None, "src/cart.py": "x = 1  # TODO: name it\n"})
    reviewed = review(team_repo.request())
    assert reviewed == ReviewOutcome(reviewed.verdict)
    assert [finding.rule for finding in reviewed.verdict.findings] == ["todo"]


def test_the_command_line_and_the_service_agree_on_a_committed_team(team_repo, verdictbot):
    team_repo.begin(task(ONE, criteria=()), **QUIET)
    printed = verdictbot("review", "--repo", team_repo.repo.path, "--format", "json")
    assert (printed.exit, printed.undecided) == (4, undecided(review(team_repo.request())))


def test_applying_each_update_converges_through_a_failed_gate_to_a_pass(team_repo):
    team_repo.begin(task(ONE, criteria=()), task(GATE), **QUIET)
    team_repo.work(ONE, {**feature("cart"), "src/legacy.py": None})
    team_repo.repo.write({STATE: b"\xef\xbb\xbf" + team_repo.state_files[0].replace(b"\n", b"\r\n").rstrip()})
    failed = review(team_repo.request())
    assert (failed.gate, failed.iterations.count, results(failed), list(failed.update)) == (
        "fail",
        1,
        {ONE: "pass"},
        [STATE, LOG],
    )
    again = review(team_repo.request(), failed)
    assert (again.iterations.count, json.loads(again.update[STATE][1:])["gate_iterations"]) == (1, 1)

    apply(team_repo, failed)
    applied = review(team_repo.request(), failed)
    assert (applied.gate, applied.update, applied.iterations.count, undecided(applied)) == (
        "open",
        {},
        1,
        ["gate-not-due"],
    )

    team_repo.repo.write({STATE: team_repo.state_files[0][3:]})
    team_repo.work("DOC-shop-01", {"README.md": "Start anywhere.\n"})
    passed = review(team_repo.request(), applied)
    assert (passed.verdict.verdict, passed.gate) == ("approve", "pass")
    apply(team_repo, passed)
    done = review(team_repo.request(), passed)
    assert (done.verdict.verdict, done.update, done.patch, done.iterations.count) == ("approve", {}, "", 1)


def test_an_open_task_holds_the_verdict_and_a_failed_one_is_recorded_once(team_repo):
    team_repo.begin(task(ONE, criteria=()), task(TWO, criteria=()), **QUIET)
    waiting = review(team_repo.request())
    assert (waiting.verdict.verdict, waiting.update, undecided(waiting)) == ("inconclusive", {}, ["gate-not-due"])
    assert f"{ONE} (pending), {TWO} (pending)" in waiting.verdict.undecided[0].reason

    team_repo.work(ONE, {"src/cart.py": "CART = 1\n"})
    failed = review(team_repo.request())
    assert (failed.verdict.verdict, results(failed)) == ("changes_requested", {ONE: "fail", TWO: "open"})
    apply(team_repo, failed)
    assert (team_repo.task(ONE)["review_result"], review(team_repo.request()).update) == ("FAIL", {})


def test_a_task_marked_validated_is_reviewed_anyway_and_its_fault_can_be_waived(team_repo):
    team_repo.begin(task(ONE, "validated", criteria=()), task(GATE, "validated"), **QUIET)
    reviewed = review(team_repo.request())
    assert (reviewed.verdict.verdict, results(reviewed), reviewed.gate) == ("changes_requested", {ONE: "fail"}, "fail")
    waiver = {reviewed.verdict.findings[0].id: Decision(by="maintainer", reason="Squashed", at=datetime.now(UTC))}
    assert apply_decisions(reviewed.verdict, Decisions(waiver)).verdict == "approve"
    apply(team_repo, reviewed)
    assert (team_repo.task(GATE)["status"], review(team_repo.request(), reviewed).update) == ("pending", {})


def test_neither_a_dropped_task_nor_another_spec_path_drops_a_criterion(team_repo):
    prd = f"### {TWO}: Till\n\nAcceptance Criteria:\n\n- The till rings\n"
    team_repo.begin(task(ONE, criteria=()), base={PRD: prd}, prd_path="plans/none.md", **QUIET)
    team_repo.work(ONE, feature("cart"), status="validated")
    reviewed = review(team_repo.request())
    assert [criterion.criterion for criterion in reviewed.verdict.acceptance_check] == ["The till rings"]
    assert (reviewed.verdict.verdict, reviewed.gate, reviewed.update) == ("inconclusive", "undecided", {})


@pytest.mark.parametrize(("in_file", "kept"), [(4, 0), (0, 4)])
def test_the_guard_goes_by_the_larger_count_and_is_lifted_for_one_round(team_repo, in_file, kept):
    team_repo.begin(task(ONE, criteria=()), iterations=in_file, **QUIET)
    team_repo.work(ONE, {**feature("cart"), "src/legacy.py": None}, status="validated")
    guarded = review(team_repo.request(), count=kept)
    assert (guarded.update, guarded.iterations.count) == ({}, 4)
    assert "has failed 4 times" in guarded.guard
    lifted = review(team_repo.request(), guarded, limit_lifted=True)
    assert (lifted.guard, lifted.iterations.count, json.loads(lifted.update[STATE])["gate_iterations"]) == (None, 5, 5)
    team_repo.repo.write({"src/cart.py": "NAME = 2\n"})
    assert review(team_repo.request(), lifted).guard


def test_a_broken_state_file_does_not_pass(team_repo):
    team_repo.begin(task(ONE, "done"), **QUIET)
    reviewed = review(team_repo.request())
    assert (reviewed.verdict.verdict, reviewed.update, undecided(reviewed)) == (
        "inconclusive",
        {},
        ["broken-team-state"],
    )
    assert "`tasks[0].status`" in reviewed.verdict.undecided[0].reason


def test_a_held_commit_gets_no_update(team_repo):
    team_repo.begin(task(ONE, "completed"), **QUIET)
    assert review(team_repo.request(awaiting_approval=Undecided(code="fork", reason="A fork."))).update == {}


def test_merged_work_needs_no_commits_and_another_branchs_state_is_history(team_repo):
    merged = state_text(task(ONE, "validated", criteria=()))
    team_repo.begin(task(ONE, "validated", criteria=()), base={STATE: merged}, **QUIET)
    team_repo.repo.write({"notes.txt": "More"})
    ours = Criterion("Tests cover the new behaviour", "task review")
    assert review(team_repo.request(earlier_criteria=(ours,))).verdict.verdict == "approve"
    assert review(team_repo.request(branch="other")).tasks == ()


def test_tagged_commits_with_no_state_file_are_grouped_by_story(team_repo):
    prd = "".join(
        f"### {task_id}: A\n\nAcceptance Criteria:\n\n- `test -e {task_id}` passes\n\n" for task_id in (ONE, TWO)
    )
    team_repo.begin(base={PRD: prd}, policy=f"verify: [test -e {ONE}]\nrules: {{todo: blocker}}", ignored=False)
    team_repo.repo.write({STATE: None})
    first = team_repo.repo.commit({ONE: ""}, f"[{ONE}] - The cart")
    team_repo.repo.commit({"src/till.py": "# TODO: ring\n"}, f"{TWO}: The till")
    cart, till = review(team_repo.request()).tasks
    assert (cart.title, cart.result, cart.commits, cart.met) == ("The cart", "pass", (first,), 1)
    assert (till.id, till.result, till.met, till.criteria) == (TWO, "fail", 0, 1)


def test_a_task_specs_max_iterations_is_a_guard(team_repo):
    team_repo.begin(**QUIET)
    team_repo.repo.write({STATE: None, "a.txt": "a\n"})
    spec = {
        **dict.fromkeys(("id", "title", "intent"), "T-1"),
        "allowed_paths": "a.txt",
        "acceptance_criteria": "`false` passes",
        "verification_commands": "false",
        "blast_radius": "small",
        "assignee": "worker",
        "max_iterations": 1,
    }
    report = {"status": "ready_for_review", "files_changed": "a.txt", "diff_stats": {"added": 1, "removed": 0}}
    submitted = {
        "spec": Document("spec", json.dumps(spec)),
        "report": Document("report", json.dumps(report | {"verification": []})),
    }
    first = review(request := team_repo.request(**submitted))
    assert (first.guard, first.iterations.count) == (None, 1)
    second = replace(request, head=team_repo.repo.commit({"a.txt": "b\n"}))
    assert "T-1 allows 1 iteration" in review(second, first).guard
    lifted = review(second, first, limit_lifted=True)
    assert (lifted.guard, lifted.iterations.count) == (None, 2)


def test_a_review_with_no_team_state_does_not_load_the_teams_modules(team_repo):
    team_repo.begin(**QUIET)
    team_repo.repo.write({STATE: None, "src/cart.py": "x = 1\n"})
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from bot.cli import main; main()"
    command = [sys.executable, "-I", "-c", code, "review", "--repo", team_repo.repo.path, "--sandbox", "none"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.startswith("jobs.team.")] == ["jobs.team.names"]
