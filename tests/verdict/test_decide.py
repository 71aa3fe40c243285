from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from config.policy import Policy
from config.rules import DEFAULT_SEVERITY, REJECTING_RULES
from jobs.contracts.findings import Decision, Decisions, Finding, Undecided
from jobs.contracts.verdict import AcceptanceCheck, CommandRun, GateCheck, ReviewVerdict
from jobs.verdict.decide import apply_decisions, apply_severities
from jobs.verdict.gate import CHECK_IDS, gate_table

DECISION = Decision(by="maintainer", reason="checked", at=datetime(2026, 1, 1, tzinfo=UTC))
GATE = gate_table((GateCheck(id=row, result="not_applicable", notes=("Checked.",)) for row in CHECK_IDS), Policy())

findings = st.builds(
    Finding.of, st.sampled_from(sorted(DEFAULT_SEVERITY)), st.just("issue"), anchor=st.sampled_from("ab")
)
criteria = st.builds(
    AcceptanceCheck,
    id=st.sampled_from("xyz"),
    criterion=st.just("text"),
    met=st.sampled_from([True, True, False, None]),
    evidence=st.just(""),
    source=st.just(""),
    story=st.none(),
    confirmed=st.none(),
)
runs = st.sampled_from([(0, "pass"), (0, "pass"), (1, "fail"), (None, "undecided")]).map(
    lambda ending: CommandRun(command="make", exit=ending[0], result=ending[1])
)


@st.composite
def reviews(draw):
    return ReviewVerdict(
        verdict=draw(st.sampled_from(["approve", "reject"])),
        base="b",
        head="h",
        policy_commit="p",
        fail_on=draw(st.sampled_from(["blocker", "major"])),
        findings=apply_severities(draw(st.lists(findings, max_size=3)), Policy()),
        acceptance_check=draw(st.lists(criteria, max_size=2)),
        verification=draw(st.lists(runs, max_size=2)),
        undecided=draw(st.sampled_from([(), (), (Undecided(code="no-sandbox", reason=""),)])),
        gate=GATE,
    )


def verdict_of(review, **decisions):
    return apply_decisions(review, Decisions(**decisions)).verdict


@given(reviews())
def test_approval_means_that_everything_was_checked_and_nothing_blocks(review):
    is_clean = (
        not any(finding.severity in ("blocker", review.fail_on) for finding in review.findings)
        and all(check.met for check in review.acceptance_check)
        and all(run.exit == 0 for run in review.verification)
        and not review.undecided
    )
    assert (verdict_of(review) == "approve") == is_clean


@given(reviews())
def test_only_the_rejecting_rules_reject(review):
    assert (verdict_of(review) == "reject") == any(finding.rule in REJECTING_RULES for finding in review.findings)


@given(reviews())
def test_nits_never_change_the_verdict(review):
    noisier = review.model_copy(update={"findings": (*review.findings, Finding.of("todo", "issue", anchor="c"))})
    assert verdict_of(noisier) == verdict_of(review)


@given(reviews())
def test_waivers_and_confirmations_pass_nothing_unrun_or_refuted(review):
    waivers = {finding.id: DECISION for finding in review.findings}
    if verdict_of(review, waivers=waivers, confirmations=dict.fromkeys("xyz", DECISION)) == "approve":
        assert not review.undecided
        assert all(check.met is not False for check in review.acceptance_check)
        assert all(run.exit is not None for run in review.verification)


@given(reviews())
def test_deciding_again_changes_nothing(review):
    decisions = Decisions(waivers={finding.id: DECISION for finding in review.findings[:1]})
    once = apply_decisions(review, decisions)
    assert apply_decisions(once, decisions) == once


@given(reviews())
def test_an_override_approves_and_is_on_record(review):
    overridden = apply_decisions(review, Decisions(override=DECISION))
    assert (overridden.verdict, overridden.override, overridden.findings) == ("approve", DECISION, review.findings)


@given(st.lists(findings))
def test_every_finding_keeps_an_id_of_its_own(found):
    assert len({finding.id for finding in apply_severities(found, Policy())}) == len(found)


def test_a_waived_failure_does_not_cover_a_command_that_never_ended():
    failure = Finding.of("verification-failed", "issue", anchor="make")
    review = ReviewVerdict(
        verdict="changes_requested",
        base="b",
        head="h",
        policy_commit="p",
        findings=(failure,),
        verification=(CommandRun(command="make", exit=1, result="fail"),),
        gate=GATE,
    )
    assert verdict_of(review, waivers={failure.id: DECISION}) == "approve"
    hung = CommandRun(command="hang", exit=None, result="undecided")
    review = review.model_copy(update={"verification": (*review.verification, hung)})
    assert verdict_of(review, waivers={failure.id: DECISION}) == "inconclusive"
