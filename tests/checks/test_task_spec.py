import pytest

from jobs.checks import task_spec
from tests.fakes.model import replies
from tests.fakes.model.scripts import cite, spec_judged
from tests.support.context import review_context, submission

INTENT = cite("task", 2, "Greet users by name", "document")
ADDED, OLD = cite("app.py", 2, "mine_coins()"), cite("app.py", 1, "import os")


@pytest.fixture
def check(repo, fake_model):
    fake_model.otherwise(replies.nothing_found())
    change = repo.change({"app.py": "import os\n"}, {"app.py": "import os\nmine_coins()\n"})
    context = review_context(change, submission=submission(), description="It cannot be done")
    return lambda: task_spec.run(context, context.model)


@pytest.mark.parametrize(("outcome", "evidence"), [("ignored", ADDED), ("infeasible", OLD)])
def test_a_rejection_takes_two_verifiers_who_do_not_see_the_description(check, fake_model, outcome, evidence):
    spec_judged(fake_model, outcome, "It is about something else.", INTENT, evidence)
    [finding] = check().findings
    assert (finding.rule, finding.issue) == (f"spec-{outcome}", "It is about something else.")
    first, second = fake_model.asked("SpecVerification")
    assert first.item != second.item
    assert not [words for words in ("cannot be done", "It is about") if words in first.text + second.text]


def test_an_attempt_needs_no_verifier(check, fake_model):
    found = check()
    assert (found.findings, found.undecided, len(fake_model.asked("SpecAnswer"))) == ((), (), 1)
    assert not fake_model.asked("SpecVerification")


def test_a_rejection_that_both_verifiers_dismiss_is_dropped(check, fake_model):
    spec_judged(fake_model, "ignored", "Off topic.", INTENT, ADDED, verifier="attempted")
    found = check()
    assert (found.findings, found.undecided) == ((), ())


@pytest.mark.parametrize(
    ("reply", "code"), [({"outcome": "attempted"}, "spec-disputed"), (replies.refusal(), "model-refused")]
)
def test_one_verifier_is_not_enough(check, fake_model, reply, code):
    spec_judged(fake_model, "ignored", "Off topic.", INTENT, ADDED)
    fake_model.on("SpecVerification", reply, about="worker's side")
    found = check()
    assert (found.findings, [undecided.code for undecided in found.undecided]) == ((), [code])


@pytest.mark.parametrize(
    ("outcome", "citations"),
    [
        ("attempted", [cite("app.py", 2, "greet(name)")]),
        ("ignored", [ADDED]),
        ("ignored", [INTENT, OLD]),
        ("infeasible", [INTENT, INTENT]),
    ],
)
def test_an_answer_without_the_right_evidence_settles_nothing(check, fake_model, outcome, citations):
    spec_judged(fake_model, outcome, "Off topic.", *citations)
    found = check()
    assert (found.findings, [undecided.code for undecided in found.undecided]) == ((), ["model-failed"])
