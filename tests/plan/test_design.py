"""The design review from end to end, with a scripted model."""

import pytest

from jobs.contracts.requirements import Document
from jobs.plan.engine import known_outcome
from tests.fakes.model.replies import nothing_found, overloaded, refusal
from tests.plan.desk import SOUND, has, object_to, objection, revise_by, spot, verify_as

ROUTE = "`GET /export`"
CUTTING = SOUND + "\nRefunds are left out.\n"


def test_a_confirmed_critical_fails_the_plan_and_its_revision_passes(desk, model):
    object_to(model, ROUTE, "Anyone can download every order.")
    verify_as(model, "confirmed")
    revise_by(model, ROUTE, "`GET /admin/export`")
    review = desk.submit(SOUND).review()
    [finding] = review.standing_findings
    assert (review.result, review.revised_result) == ("fail", "pass")
    assert (review.design.outcome, review.design.rounds) == ("revised_and_passed", 2)
    assert (finding.line, finding.replacement) == (8, "2. Serve it from the route `GET /admin/export`.")
    assert finding.evidence == ("src/orders.ts:1 `export const orders`",)
    assert "Anyone can download every order." in model.asked("FindingVerdict")[0].item
    assert [has(each, ROUTE) for each in model.asked("Evaluation")] == [True, True, False, False]
    assert "Design review, round 2/5: the critic reads the plan" in desk.steps


def test_a_plan_whose_criticals_are_all_rejected_passes_unedited(desk, model):
    object_to(model, ROUTE, "There is no router.")
    verify_as(model, "rejected")
    review = desk.submit(SOUND).review()
    assert (review.result, review.design.outcome, review.patch) == ("pass", "criticals_rejected", "")
    assert (review.design.findings[0].reason, review.standing_findings) == ("So it is.", [])


def test_only_confirmed_findings_reach_the_reviser_and_a_moderate_one_earns_no_round(desk, model):
    points = [("Real.", "Moderate"), ("Imagined.", "Moderate"), ("Optional.", "Suggestion")]
    model.on("Critique", lambda request: {"objections": [objection(request, ROUTE, *each) for each in points]})
    verify_as(model, "partly_confirmed", about="Real.")
    verify_as(model, "rejected", about="Imagined.")
    revise_by(model, ROUTE, "`POST /export`")
    review = desk.submit(SOUND).review()
    assert (review.result, review.design.outcome, review.design.rounds) == ("pass", "revised_and_passed", 1)
    assert [issue in model.asked("Revision")[0].item for issue, _ in points] == [True, False, False]
    assert [sum(issue in each.text for issue, _ in points) for each in model.asked("FindingVerdict")] == [1, 1]


def test_the_simpler_fix_is_made_and_the_next_critic_is_told(desk, model):
    object_to(model, ROUTE, "It is open to all.")
    verify_as(model, "over_engineered", simpler_fix="Move the route.")
    revise_by(model, ROUTE, "`GET /admin/export`")
    desk.submit(SOUND).review()
    assert "Move the route." in model.asked("Revision")[0].item
    assert "Build a framework." not in model.asked("Revision")[0].item
    assert "Proposed: Build a framework.\nDone instead: Move the route." in model.asked("Critique")[1].item


def test_the_fifth_round_is_the_last_and_its_revision_inherits_nothing(desk, model):
    object_to(model, "Serve", "Still wrong.")
    verify_as(model, "confirmed")
    revise_by(model, "Serve", "Serve, better,")
    review = desk.submit(SOUND).review()
    assert (review.design.outcome, review.design.rounds) == ("round_limit", 5)
    assert (review.result, review.revised_result) == ("fail", "inconclusive")
    assert {each.line for each in review.design.findings} == {8}
    assert known_outcome(desk.submit(desk.revised).plan, desk.store) is None


@pytest.mark.parametrize(
    ("step", "fault", "result"),
    [
        ("Critique", refusal(), "inconclusive"),
        ("Critique", {"objections": [{"at": {"path": "x", "line": 1, "quote": "invented"}}]}, "inconclusive"),
        ("FindingVerdict", overloaded(), "inconclusive"),
        ("FindingVerdict", {"outcome": "undecided"}, "inconclusive"),
        ("FindingVerdict", {"outcome": "rejected", "citations": []}, "inconclusive"),
        ("FindingVerdict", {"outcome": "rejected", "citations": [{"path": "none.ts"}]}, "inconclusive"),
        ("Revision", nothing_found(), "fail"),
    ],
)
def test_a_step_that_fails_never_passes_and_nothing_is_edited(desk, model, step, fault, result):
    object_to(model, ROUTE, "It is open to all.")
    verify_as(model, "confirmed")
    model.on(step, fault)
    review = desk.submit(SOUND).review()
    assert (review.result, review.revised_result, review.design.outcome) == (result, result, "inconclusive")
    assert review.undecided
    assert not review.patch


def cut_scope(model, user_words):
    def critique(request):
        liberty = {"kind": "scope_cut", "choice": "No refunds.", "user_words": user_words}
        return {"liberties": [liberty | {"at": spot(request, "left out")}] if has(request, "left out") else []}

    model.on("Critique", critique)
    verify_as(model, "confirmed")
    revise_by(model, "left out", "exported too")


def test_a_cut_that_the_user_never_asked_for_is_undone_and_listed_for_decision(desk, model):
    cut_scope(model, "Leave refunds for later")
    review = desk.submit(CUTTING).review(user_words=(Document("issue", "Export orders and refunds."),))
    [finding] = review.standing_findings
    assert (review.result, review.revised_result, finding.severity) == ("fail", "pass", "Critical")
    assert finding.issue.startswith("Provenance: ")
    assert desk.revised.startswith(f"# Export orders\n\n## Needs the user's decision\n\n- {review.decisions[0]}\n")
    assert "Refunds are exported too." in desk.revised


def test_the_users_own_words_are_quoted_into_the_plan(desk, model):
    cut_scope(model, "Leave refunds for later")
    review = desk.submit(CUTTING).review(user_words=(Document("issue", "Orders first. Leave refunds for later."),))
    assert (review.result, review.decisions, model.asked("FindingVerdict")) == ("pass", (), [])
    assert '> Decided by the user (issue): "Leave refunds for later"' in desk.revised


def test_the_users_own_plan_needs_no_backing(desk, model):
    cut_scope(model, "")
    review = desk.submit(CUTTING).review(written_by_user=True)
    assert (review.result, review.design.outcome, review.patch) == ("pass", "criticals_rejected", "")


def test_a_focus_and_the_standards_reach_the_critic_and_a_new_focus_is_a_new_review(desk, model):
    desk.submit(SOUND, {"CLAUDE.md": "Never log an address.\n"}).review()
    assert desk.review(focus="Only the costs").design.focus == "Only the costs"
    assert all(each in model.asked("Critique")[1].text for each in ("Only the costs", "Never log an address."))
