"""The design review from end to end, with a scripted model."""

import pytest

from jobs.contracts.requirements import Document
from jobs.plan.engine import stored_outcome
from tests.fakes.model.replies import nothing_found, overloaded, refusal
from tests.plan.support import SOUND, cite, critic_finding, criticise, has, revise_by, verify_as

ROUTE = "`GET /export`"
CUTTING = SOUND + "\nRefunds are left out.\n"


def test_a_confirmed_critical_fails_the_plan_and_its_revision_passes(plans, model):
    criticise(model, ROUTE, "Anyone can download every order.")
    verify_as(model, "confirmed")
    revise_by(model, ROUTE, "`GET /admin/export`")
    review = plans.submit(SOUND).review()
    [finding] = review.standing_findings
    assert (review.result, review.revised_result) == ("fail", "pass")
    assert (review.design.outcome, review.design.rounds) == ("revised_and_passed", 2)
    assert (finding.line, finding.replacement) == (8, "2. Serve it from the route `GET /admin/export`.")
    assert finding.evidence == ("src/orders.ts:1 `export const orders`",)
    assert "Anyone can download every order." in model.asked("FindingVerdict")[0].item
    assert [has(request, ROUTE) for request in model.asked("Evaluation")] == [True, True, False, False]
    assert "Design review, round 2/5: the critic reads the plan" in plans.steps


def test_a_plan_whose_criticals_are_all_rejected_passes_unedited(plans, model):
    criticise(model, ROUTE, "There is no router.")
    verify_as(model, "rejected")
    review = plans.submit(SOUND).review()
    assert (review.result, review.design.outcome, review.patch) == ("pass", "criticals_rejected", "")
    assert (review.design.findings[0].reason, review.standing_findings) == ("So it is.", [])


def test_only_confirmed_findings_reach_the_reviser_and_a_moderate_one_causes_no_new_round(plans, model):
    points = [("Real.", "Moderate"), ("Imagined.", "Moderate"), ("Optional.", "Suggestion")]
    model.on("Critique", lambda request: {"objections": [critic_finding(request, ROUTE, *point) for point in points]})
    verify_as(model, "partly_confirmed", about="Real.")
    verify_as(model, "rejected", about="Imagined.")
    revise_by(model, ROUTE, "`POST /export`")
    review = plans.submit(SOUND).review()
    assert (review.result, review.design.outcome, review.design.rounds) == ("pass", "revised_and_passed", 1)
    assert [issue in model.asked("Revision")[0].item for issue, _ in points] == [True, False, False]
    assert [sum(issue in request.text for issue, _ in points) for request in model.asked("FindingVerdict")] == [1, 1]


def test_the_simpler_fix_is_made_and_the_next_critic_is_told(plans, model):
    criticise(model, ROUTE, "It is open to all.")
    verify_as(model, "over_engineered", simpler_fix="Move the route.")
    revise_by(model, ROUTE, "`GET /admin/export`")
    plans.submit(SOUND).review()
    assert "Move the route." in model.asked("Revision")[0].item
    assert "Build a framework." not in model.asked("Revision")[0].item
    assert "Proposed: Build a framework.\nDone instead: Move the route." in model.asked("Critique")[1].item


def test_the_fifth_round_is_the_last_and_its_revision_inherits_nothing(plans, model):
    criticise(model, "Serve", "Still wrong.")
    verify_as(model, "confirmed")
    revise_by(model, "Serve", "Serve, better,")
    review = plans.submit(SOUND).review()
    assert (review.design.outcome, review.design.rounds) == ("round_limit", 5)
    assert (review.result, review.revised_result) == ("fail", "inconclusive")
    assert {finding.line for finding in review.design.findings} == {8}
    assert stored_outcome(plans.submit(plans.revised).plan, plans.store) is None


@pytest.mark.parametrize(
    ("step", "error", "result"),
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
def test_a_step_that_fails_never_passes_and_nothing_is_edited(plans, model, step, error, result):
    criticise(model, ROUTE, "It is open to all.")
    verify_as(model, "confirmed")
    model.on(step, error)
    review = plans.submit(SOUND).review()
    assert (review.result, review.revised_result, review.design.outcome) == (result, result, "inconclusive")
    assert review.undecided
    assert not review.patch


def cut_scope(model, user_words):
    def critique(request):
        choice = {"kind": "scope_cut", "choice": "No refunds.", "user_words": user_words}
        return {"liberties": [choice | {"at": cite(request, "left out")}] if has(request, "left out") else []}

    model.on("Critique", critique)
    verify_as(model, "confirmed")
    revise_by(model, "left out", "exported too")


def test_a_cut_that_the_user_never_asked_for_is_undone_and_listed_for_decision(plans, model):
    cut_scope(model, "Leave refunds for later")
    review = plans.submit(CUTTING).review(user_words=(Document("issue", "Export orders and refunds."),))
    [finding] = review.standing_findings
    assert (review.result, review.revised_result, finding.severity) == ("fail", "pass", "Critical")
    assert finding.issue.startswith("Provenance: ")
    assert plans.revised.startswith(f"# Export orders\n\n## Needs the user's decision\n\n- {review.decisions[0]}\n")
    assert "Refunds are exported too." in plans.revised


def test_the_users_own_words_are_quoted_into_the_plan(plans, model):
    cut_scope(model, "Leave refunds for later")
    review = plans.submit(CUTTING).review(user_words=(Document("issue", "Orders first. Leave refunds for later."),))
    assert (review.result, review.decisions, model.asked("FindingVerdict")) == ("pass", (), [])
    assert '> Decided by the user (issue): "Leave refunds for later"' in plans.revised


def test_the_users_own_plan_needs_no_quote(plans, model):
    cut_scope(model, "")
    review = plans.submit(CUTTING).review(written_by_user=True)
    assert (review.result, review.design.outcome, review.patch) == ("pass", "criticals_rejected", "")


def test_a_focus_and_the_standards_reach_the_critic_and_a_new_focus_is_a_new_review(plans, model):
    plans.submit(SOUND, {"CLAUDE.md": "Never log an address.\n"}).review()
    assert plans.review(focus="Only the costs").design.focus == "Only the costs"
    assert all(text in model.asked("Critique")[1].text for text in ("Only the costs", "Never log an address."))
