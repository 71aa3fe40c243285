from jobs.report.plan_markdown import plan_comment, plan_scorecard
from tests.plan.support import SOUND, criticise, evaluate, revise_by, until_fixed, verify_as


def test_the_scorecard_keeps_others_text_inert_and_fits_any_limit(plans, model):
    criticise(model, "`GET /export`", "Ask @everyone <img src=x> 危险 </details>")
    verify_as(model, "confirmed")
    revise_by(model, "`GET /export`", "```")
    model.on("Evaluation", evaluate(until_fixed(N4="Type it.")))
    review = plans.submit(SOUND).review()
    whole = plan_scorecard(review)
    assert "| Rating | SOLID 97% | READY 100% |" in whole
    assert "| ts | N4 Type safety | PASS (fixed) |" in whole
    assert "@everyone" not in whole
    assert "<img" not in whole
    for limit in range(0, len(whole), 97):
        cut = plan_scorecard(review, limit)
        assert len(cut.encode()) <= limit
        assert cut.count("<details>") == cut.count("</details>")
    assert plan_scorecard(review, 400).startswith("## Plan review failed; the revision would pass")
    assert plan_comment(review.standing_findings[0]).endswith("````suggestion\n2. Serve it from the route ```.\n````")
