import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from jobs import api
from jobs.context.request import IterationCount
from jobs.contracts.findings import Decision, Decisions, Undecided
from jobs.contracts.requirements import Criterion, Document
from jobs.sandbox.unconfined import Unconfined
from jobs.team.outcome import ReviewOutcome
from jobs.verdict.decide import apply_decisions
from tests.team.squad import GATE, LOG, ONE, PRD, STATE, TWO, feature, state_text, task

QUIET = {"policy": "verify: []", "ignored": False}


def review(request, last=None, **more):
    iterations = replace(last.iterations if last else IterationCount(), **more)
    return api.review(replace(request, iterations=iterations), sandbox=Unconfined())


def results(reviewed):
    return {row.id: row.result for row in reviewed.tasks}


def gaps(reviewed):
    return [each.code for each in reviewed.verdict.undecided]


def apply(squad, reviewed):
    (squad.repo.path.parent / "update.patch").write_bytes(reviewed.patch.encode())
    squad.repo.git("apply", "../update.patch")
    assert {path: (squad.repo.path / path).read_bytes().decode() for path in reviewed.update} == reviewed.update


def test_a_pull_request_with_no_team_gets_the_ordinary_review(squad):
    squad.begin(**QUIET)
    squad.repo.write({STATE: None, "src/cart.py": "x = 1  # TODO: name it\n"})
    reviewed = review(squad.request())
    assert reviewed == ReviewOutcome(reviewed.verdict)
    assert [finding.rule for finding in reviewed.verdict.findings] == ["todo"]


def test_the_command_line_and_the_service_agree_on_a_committed_team(squad, verdictbot):
    squad.begin(task(ONE, criteria=()), **QUIET)
    printed = verdictbot("review", "--repo", squad.repo.path, "--format", "json")
    assert (printed.exit, printed.gaps) == (4, gaps(review(squad.request())))


def test_applying_each_update_converges_through_a_failed_gate_to_a_pass(squad):
    squad.begin(task(ONE, criteria=()), task(GATE), **QUIET)
    squad.work(ONE, {**feature("cart"), "src/legacy.py": None})
    squad.repo.write({STATE: b"\xef\xbb\xbf" + squad.books[0].replace(b"\n", b"\r\n").rstrip()})
    failed = review(squad.request())
    assert (failed.gate, failed.iterations.count, results(failed), list(failed.update)) == (
        "fail",
        1,
        {ONE: "pass"},
        [STATE, LOG],
    )
    again = review(squad.request(), failed)
    assert (again.iterations.count, json.loads(again.update[STATE][1:])["gate_iterations"]) == (1, 1)

    apply(squad, failed)
    applied = review(squad.request(), failed)
    assert (applied.gate, applied.update, applied.iterations.count, gaps(applied)) == ("open", {}, 1, ["gate-not-due"])

    squad.repo.write({STATE: squad.books[0][3:]})
    squad.work("DOC-shop-01", {"README.md": "Start anywhere.\n"})
    passed = review(squad.request(), applied)
    assert (passed.verdict.verdict, passed.gate) == ("approve", "pass")
    apply(squad, passed)
    done = review(squad.request(), passed)
    assert (done.verdict.verdict, done.update, done.patch, done.iterations.count) == ("approve", {}, "", 1)


def test_an_open_task_holds_the_verdict_and_a_failed_one_is_recorded_once(squad):
    squad.begin(task(ONE, criteria=()), task(TWO, criteria=()), **QUIET)
    held = review(squad.request())
    assert (held.verdict.verdict, held.update, gaps(held)) == ("inconclusive", {}, ["gate-not-due"])
    assert f"{ONE} (pending), {TWO} (pending)" in held.verdict.undecided[0].reason

    squad.work(ONE, {"src/cart.py": "CART = 1\n"})
    failed = review(squad.request())
    assert (failed.verdict.verdict, results(failed)) == ("changes_requested", {ONE: "fail", TWO: "open"})
    apply(squad, failed)
    assert (squad.task(ONE)["review_result"], review(squad.request()).update) == ("FAIL", {})


def test_a_task_marked_validated_is_reviewed_anyway_and_its_fault_can_be_waived(squad):
    squad.begin(task(ONE, "validated", criteria=()), task(GATE, "validated"), **QUIET)
    reviewed = review(squad.request())
    assert (reviewed.verdict.verdict, results(reviewed), reviewed.gate) == ("changes_requested", {ONE: "fail"}, "fail")
    waiver = {reviewed.verdict.findings[0].id: Decision(by="maintainer", reason="Squashed", at=datetime.now(UTC))}
    assert apply_decisions(reviewed.verdict, Decisions(waiver)).verdict == "approve"
    apply(squad, reviewed)
    assert (squad.task(GATE)["status"], review(squad.request(), reviewed).update) == ("pending", {})


def test_neither_a_dropped_task_nor_another_spec_path_drops_a_criterion(squad):
    prd = f"### {TWO}: Till\n\nAcceptance Criteria:\n\n- The till rings\n"
    squad.begin(task(ONE, criteria=()), base={PRD: prd}, prd_path="plans/none.md", **QUIET)
    squad.work(ONE, feature("cart"), status="validated")
    reviewed = review(squad.request())
    assert [each.criterion for each in reviewed.verdict.acceptance_check] == ["The till rings"]
    assert (reviewed.verdict.verdict, reviewed.gate, reviewed.update) == ("inconclusive", "undecided", {})


@pytest.mark.parametrize(("in_file", "kept"), [(4, 0), (0, 4)])
def test_the_guard_goes_by_the_larger_count_and_is_lifted_for_one_round(squad, in_file, kept):
    squad.begin(task(ONE, criteria=()), iterations=in_file, **QUIET)
    squad.work(ONE, {**feature("cart"), "src/legacy.py": None}, status="validated")
    guarded = review(squad.request(), count=kept)
    assert (guarded.update, guarded.iterations.count) == ({}, 4)
    assert "has failed 4 times" in guarded.guard
    lifted = review(squad.request(), guarded, limit_lifted=True)
    assert (lifted.guard, lifted.iterations.count, json.loads(lifted.update[STATE])["gate_iterations"]) == (None, 5, 5)
    squad.repo.write({"src/cart.py": "NAME = 2\n"})
    assert review(squad.request(), lifted).guard


def test_a_broken_state_file_does_not_pass(squad):
    squad.begin(task(ONE, "done"), **QUIET)
    reviewed = review(squad.request())
    assert (reviewed.verdict.verdict, reviewed.update, gaps(reviewed)) == ("inconclusive", {}, ["broken-team-state"])
    assert "`tasks[0].status`" in reviewed.verdict.undecided[0].reason


def test_a_held_commit_gets_no_update(squad):
    squad.begin(task(ONE, "completed"), **QUIET)
    assert review(squad.request(awaiting_approval=Undecided(code="fork", reason="A fork."))).update == {}


def test_merged_work_needs_no_commits_and_another_branchs_state_is_history(squad):
    merged = state_text(task(ONE, "validated", criteria=()))
    squad.begin(task(ONE, "validated", criteria=()), base={STATE: merged}, **QUIET)
    squad.repo.write({"notes.txt": "More"})
    ours = Criterion("Tests cover the new behaviour", "task review")
    assert review(squad.request(earlier_criteria=(ours,))).verdict.verdict == "approve"
    assert review(squad.request(branch="other")).tasks == ()


def test_tagged_commits_with_no_state_file_are_grouped_by_story(squad):
    prd = "".join(f"### {each}: A\n\nAcceptance Criteria:\n\n- `test -e {each}` passes\n\n" for each in (ONE, TWO))
    squad.begin(base={PRD: prd}, policy=f"verify: [test -e {ONE}]\nrules: {{todo: blocker}}", ignored=False)
    squad.repo.write({STATE: None})
    first = squad.repo.commit({ONE: ""}, f"[{ONE}] - The cart")
    squad.repo.commit({"src/till.py": "# TODO: ring\n"}, f"{TWO}: The till")
    cart, till = review(squad.request()).tasks
    assert (cart.title, cart.result, cart.commits, cart.met) == ("The cart", "pass", (first,), 1)
    assert (till.id, till.result, till.met, till.criteria) == (TWO, "fail", 0, 1)


def test_a_task_specs_max_iterations_is_a_guard(squad):
    squad.begin(**QUIET)
    squad.repo.write({STATE: None, "a.txt": "a\n"})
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
    handed = {
        "spec": Document("spec", json.dumps(spec)),
        "report": Document("report", json.dumps(report | {"verification": []})),
    }
    first = review(request := squad.request(**handed))
    assert (first.guard, first.iterations.count) == (None, 1)
    second = replace(request, head=squad.repo.commit({"a.txt": "b\n"}))
    assert "T-1 allows 1 iteration" in review(second, first).guard
    lifted = review(second, first, limit_lifted=True)
    assert (lifted.guard, lifted.iterations.count) == (None, 2)
