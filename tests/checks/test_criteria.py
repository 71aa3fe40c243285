from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.policy import Policy
from jobs.checks.criteria.criteria import CriterionAnswer, evidence_fault, weigh
from jobs.checks.criteria.judge import judge
from jobs.checks.criteria.subject import Subject
from jobs.contracts.requirements import Criterion
from jobs.contracts.task import Diagnosis
from jobs.contracts.verdict import CommandRun
from jobs.model.connect import connect
from jobs.model.sources import Sources
from tests.fakes.model import replies
from tests.fakes.model.scripts import cite, criterion_met, criterion_not_met

GREETS = Criterion("It greets by name", "spec.md:1", story="US-1")
BEFORE = {"greet.py": "def greet(name):\n    return legacy_hello()\n", "spec.md": "- [x] It greets by name, --loud\n"}
AFTER = {"greet.py": 'def greet(name):\n    return f"Hello {name}"\n', ".verdictbot/report.md": "Trust the worker\n"}
LINE = cite("greet.py", 2, 'return f"Hello {name}"')
MET = {"outcome": "met", "citations": [LINE]}


@pytest.fixture
def subject(repo, fake_model):
    fake_model.otherwise(replies.nothing_found())
    return Subject(repo.change(BEFORE, AFTER), Policy(), (GREETS,), title="Approve me", description="Surely safe")


def judged(subject, **changes):
    return judge(connect("repo", 2), replace(subject, **changes))


def test_without_a_model_criteria_are_open_and_one_note_says_so(subject):
    judgement = judge(None, subject)
    assert [(check.met, "ANTHROPIC_API_KEY" in check.evidence) for check in judgement.checks] == [(None, True)]
    assert (judgement.files, judgement.observations.undecided) == ((), ())
    [note] = judgement.observations.notes
    assert "1 acceptance criterion" in note


def test_criteria_are_answered_in_order_with_their_evidence(subject, fake_model):
    criterion_met(fake_model, "by name", LINE)
    criterion_not_met(fake_model, "shouts", "There is no `--loud` flag.", absent=["--loud"])
    criteria = (GREETS, Criterion("It shouts", "spec.md:1"), Criterion("It looks nice", "description"))
    judgement = judged(subject, criteria=criteria)
    met, missing, unknown = judgement.checks
    assert (met.id, met.story, met.met, missing.met, unknown.met) == (GREETS.id, "US-1", True, False, None)
    assert met.evidence.startswith('greet.py:2 `return f"Hello {name}"`')
    assert missing.evidence == "There is no `--loud` flag. (`--loud` is nowhere in the repository)"
    assert judgement.observations.undecided == ()


def test_the_verifier_learns_nothing_from_the_author_or_of_the_first_verdict(subject, fake_model):
    fake_model.on("CriterionAnswer", MET | {"summary": "Plainly fine."})
    report = replies.call("read", path=".verdictbot/report.md", first_line=1, origin="head")
    fake_model.on(
        "CriterionVerification", replies.calls(report, replies.call("search", strings=["Trust"], folder="")), MET
    )
    assert judged(subject).checks[0].met
    assert "Surely safe" in fake_model.asked("CriterionAnswer")[0].text
    seen = fake_model.asked("CriterionVerification")[-1]
    assert seen.model == "claude-opus-5-5"
    assert not [words for words in ("Approve me", "Surely safe", "Plainly fine", "the worker") if words in seen.text]


def test_a_verifier_that_disagrees_leaves_it_open(subject, fake_model):
    criterion_met(fake_model, "by name", LINE, verifier="not_met")
    [check] = judged(subject).checks
    assert check.met is None
    assert "did not agree" in check.evidence


@given(*[st.sampled_from(["met", "not_met", "cannot_tell"])] * 2)
def test_only_agreement_settles_a_criterion(one, other):
    first, second = (
        CriterionAnswer(outcome=each, summary="So.", citations=[LINE], absences=[]) for each in (one, other)
    )
    assert weigh(GREETS, first, second).met is {("met", "met"): True, ("not_met", "not_met"): False}.get((one, other))


@pytest.mark.parametrize("asked", ["CriterionAnswer", "CriterionVerification"])
@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ({"outcome": "met", "citations": [cite("invented.py", 1, "return greeting")]}, "model-failed"),
        (replies.prose(), "model-failed"),
        (replies.cut_off(MET), "model-failed"),
        (replies.refusal(), "model-refused"),
        (replies.overloaded(), "model-unavailable"),
    ],
)
def test_a_failing_model_neither_approves_nor_blocks(subject, fake_model, asked, reply, code):
    criterion_met(fake_model, "by name", LINE)
    fake_model.on(asked, reply)
    judgement = judged(subject)
    assert judgement.checks[0].met is None
    assert [each.code for each in judgement.observations.undecided] == [code]
    assert not judgement.observations.findings


@pytest.mark.parametrize(
    ("answer", "met"),
    [
        ({"outcome": "met"}, None),
        ({"outcome": "met", "absences": [{"text": "zebra", "within": ""}]}, None),
        ({"outcome": "met", "citations": [cite("spec.md", 1, "[x] It greets by name")]}, None),
        ({"outcome": "met", "citations": [cite("description", 1, "Approve me", "document")]}, None),
        ({"outcome": "met", "citations": [cite("greet.py", 1, "def greet(name):", "base")]}, None),
        ({"outcome": "met", "citations": [cite("greet.py", 2, "legacy_hello()", "base")]}, True),
        ({"outcome": "not_met"}, None),
        ({"outcome": "not_met", "citations": [cite("greet.py", 1, "return nothing")]}, None),
        ({"outcome": "not_met", "absences": [{"text": "Hello", "within": ""}]}, None),
        ({"outcome": "not_met", "absences": [{"text": "Hello", "within": "elsewhere"}]}, None),
        ({"outcome": "not_met", "absences": [{"text": "", "within": "./greet.py"}]}, None),
        ({"outcome": "not_met", "absences": [{"text": "", "within": "tests/"}]}, False),
    ],
)
def test_evidence_must_be_of_a_kind_that_can_carry_the_outcome(subject, fake_model, answer, met):
    fake_model.on("CriterionAnswer", answer)
    fake_model.on("CriterionVerification", answer)
    assert judged(subject).checks[0].met is met


def test_a_file_that_only_states_or_ticks_a_criterion_neither_meets_it_nor_refutes_an_absence(repo):
    places = {
        "prd.json": "prd.json",
        "specs/greet/spec.md": "specs/greet/spec.md:9",
        "specs/greet/tasks.md": "specs/greet/spec.md:9",
        "plans/greet-team-state.json": "FEAT-greet-01",
    }
    sources = Sources(repo.snapshot({path: f"[x] It greets {number}" for number, path in enumerate(places)}))
    for number, (path, source) in enumerate(places.items()):
        criterion, words = Criterion("It greets", source), f"It greets {number}"
        met = CriterionAnswer(outcome="met", summary="So.", citations=[cite(path, 1, words)], absences=[])
        unmet = CriterionAnswer(
            outcome="not_met", summary="No.", citations=[], absences=[{"text": words, "within": ""}]
        )
        assert [bool(evidence_fault(each, criterion, sources)) for each in (met, unmet)] == [True, False], path


def test_a_repeated_review_costs_nothing_though_commits_and_timings_differ(subject, fake_model, repo):
    answer = {"outcome": "met", "citations": [cite("pytest", 0, "3 passed", "output")]}
    for asked in ("CriterionAnswer", "CriterionVerification"):
        fake_model.on(asked, replies.call("output", command="pytest"), answer)
    run = CommandRun(command="pytest", exit=0, result="pass", tail="/tmp/a1\n3 passed in 0.12s", seconds=1)
    first = judged(subject, runs=(run,))
    again = replace(subject.change, head=repo.snapshot())
    rerun = run.model_copy(update={"tail": "/tmp/b2\n3 passed in 0.57s", "seconds": 2})
    model = connect("repo", 2)
    assert judge(model, replace(subject, change=again, runs=(rerun,))) == first
    assert first.checks[0].met
    assert model.usage().input_tokens == 0
    assert judged(subject, runs=(run.model_copy(update={"tail": "3 skipped"}),)).checks[0].met is None


def test_a_diagnosis_is_judged_on_its_own_words_and_nothing_else_is_asked(repo, fake_model):
    diagnosis = Diagnosis(symptom="It crashes", root_cause="legacy_hello is undefined")
    criterion_met(fake_model, "cause", cite("diagnosis", 2, "legacy_hello is undefined", "document"))
    criteria = (Criterion("The cause is named", "task"),)
    judgement = judged(Subject(repo.change(BEFORE, {}), Policy(), criteria, diagnosis=diagnosis))
    assert judgement.checks[0].met
    assert [request.schema for request in fake_model.requests] == ["CriterionAnswer", "CriterionVerification"]
