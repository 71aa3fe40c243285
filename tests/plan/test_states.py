"""Both state machines, under whatever the models and people may answer."""

from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.contracts.findings import Decision, Undecided
from jobs.contracts.plan import PlanFinding, QuestionAnswer, QuestionLabel
from jobs.plan.state import (
    ChecklistState,
    DesignRound,
    PassEvaluation,
    after_pass,
    after_reply,
    outcome_of,
    question_raised,
)
from jobs.plan.summary import score_of
from tests.plan.support import reply

OWNERS = {"A1": (1, "a"), "B1": (1, "b"), "A2": (2, "a"), "B2": (2, "b"), "B3": (3, "b")}
QUESTIONS = tuple(QuestionLabel(id=name, title=name, gate=gate, owners=(by,)) for name, (gate, by) in OWNERS.items())
START = ChecklistState(name="test", questions=QUESTIONS, probed=("A1",))
DOWN = Undecided(code="model-unavailable", reason="Down.")
OVERRIDE = Decision(by="maintainer", reason="Known.", at=reply("pass").at)
MAX_STEPS = 6 * 3 + 1  # each pass may be read, asked about and read again; and one reply at the cap

statuses = st.sampled_from(["PASS", "PASS", "PASS", "N/A", "NEEDS_UPDATE", "NEEDS_UPDATE", "UNDECIDED"])
events = st.tuples(
    st.tuples(*[statuses] * len(OWNERS)), st.sampled_from(["", "", "", "a", "b", "ab"]), st.sampled_from("aop")
)
scripts = st.lists(events, min_size=1, max_size=6).map(lambda some: (some * MAX_STEPS)[:MAX_STEPS])


def step(loop, event):
    given, silent, response = event
    if loop.is_asking:
        return after_reply(loop, is_answer=response == "a", override=OVERRIDE if response == "o" else None)
    answered = {name: status for name, status in zip(OWNERS, given, strict=True) if OWNERS[name][1] not in silent}
    reading = PassEvaluation(
        evaluators={name: "silent" if name in silent else "answered" for name in "ab"},
        answers={name: QuestionAnswer(status=status) for name, status in answered.items() if name not in loop.memo},
        faults=dict.fromkeys(silent, DOWN),
    )
    return question_raised(loop, reading) or after_pass(loop, reading)


def states(loop, script):
    seen = [loop]
    for event in script:
        if seen[-1].state == "running" or seen[-1].is_asking:
            seen.append(step(seen[-1], event))
    return seen


@settings(max_examples=200)
@given(scripts)
def test_the_checklist_loop_always_ends_and_never_clean_with_gate_one_open_or_unanswered(script):
    seen = states(START, script)
    end = seen[-1]
    asked_at_the_cap = [loop.state for loop in seen].count("asking_gate")
    assert end.state != "running"
    assert not end.is_asking
    assert asked_at_the_cap <= 1
    assert len(end.passes) <= 5 + asked_at_the_cap
    assert "B1" not in end.memo
    if end.state in ("clean", "plateau", "pass_limit"):
        assert not end.with_status(end.latest, "NEEDS_UPDATE", 1)
        assert set(end.with_status(end.latest, "UNDECIDED", 1, 2)) <= set(end.overridden)
        assert all(any(done.reading.evaluators[name] == "answered" for done in end.passes[-2:]) for name in "ab")


@given(scripts)
def test_the_checklist_loop_resumes_to_the_same_end_from_any_checkpoint(script):
    seen = states(START, script)
    for at, loop in enumerate(seen):
        assert states(ChecklistState.model_validate_json(loop.model_dump_json()), script[at:])[-1] == seen[-1]


def finding(severity, verification, fixed):
    place = {"id": "f", "source": "design", "issue": "Wrong.", "path": "plan.md", "line": 1, "end_line": 1}
    return PlanFinding(**place, severity=severity, verification=verification, fixed=fixed)


findings = st.builds(
    finding,
    st.sampled_from(["Critical", "Critical", "Moderate"]),
    st.sampled_from(["confirmed", "partly_confirmed", "over_engineered", "rejected", "undecided"]),
    st.sampled_from([True, True, True, False]),
)
rounds = st.builds(
    DesignRound, findings=st.lists(findings, max_size=3).map(tuple), fault=st.sampled_from([None] * 5 + [DOWN])
)


@given(st.lists(rounds, min_size=5, max_size=5))
def test_the_design_review_always_ends_and_passes_only_with_no_open_critical(script):
    played = next(script[:count] for count in range(6) if outcome_of(script[:count]))
    assert all(done.has_confirmed_critical and not done.fault for done in played[:-1])
    assert outcome_of([DesignRound.model_validate_json(done.model_dump_json()) for done in played]) == outcome_of(
        played
    )
    if outcome_of(played) in ("passed", "criticals_rejected", "revised_and_passed"):
        assert not played[-1].fault
        assert all(finding.verification == "rejected" for finding in played[-1].criticals)


def test_the_score_leaves_out_what_does_not_apply():
    def score(*given):
        return score_of(
            QUESTIONS, {name: QuestionAnswer(status=status) for name, status in zip(OWNERS, given, strict=True)}
        )

    assert score("PASS", "N/A", "NEEDS_UPDATE", "PASS", "PASS").score == 75
    assert (score(*["N/A"] * 5).rating, score(*["N/A"] * 5).score) == ("READY", None)
    assert score("PASS", "PASS", "UNDECIDED", "PASS", "PASS").rating is None
