import pytest

from config.policy import Policy
from jobs.checks.criteria.judge import judge
from jobs.checks.criteria.subject import Subject
from jobs.contracts.task import TaskSpec
from jobs.model.connect import connect
from tests.fakes.model import replies
from tests.fakes.model.scripts import cite, spec_judged

SPEC = TaskSpec(
    id="T-1",
    title="Greeting",
    intent="Greet users by name",
    allowed_paths=["app.py"],
    acceptance_criteria=["It greets"],
    verification_commands=["pytest"],
    blast_radius="small",
    assignee="worker",
    max_iterations=2,
)
INTENT = cite("task", 2, "Greet users by name", "document")
ADDED, OLD = cite("app.py", 2, "mine_coins()"), cite("app.py", 1, "import os")


@pytest.fixture
def observe(repo, fake_model):
    fake_model.otherwise(replies.nothing_found())
    change = repo.change({"app.py": "import os\n"}, {"app.py": "import os\nmine_coins()\n"})
    subject = Subject(change, Policy(), spec=SPEC, description="It cannot be done")
    return lambda: judge(connect("repo", 2), subject).observations


@pytest.mark.parametrize(("outcome", "evidence"), [("ignored", ADDED), ("infeasible", OLD)])
def test_a_rejection_takes_two_verifiers_who_do_not_see_the_description(observe, fake_model, outcome, evidence):
    spec_judged(fake_model, outcome, "It is about something else.", INTENT, evidence)
    [finding] = observe().findings
    assert (finding.rule, finding.issue) == (f"spec-{outcome}", "It is about something else.")
    one, other = fake_model.asked("SpecVerification")
    assert one.item != other.item
    assert not [words for words in ("cannot be done", "It is about") if words in one.text + other.text]


def test_an_attempt_needs_no_verifier(observe, fake_model):
    found = observe()
    assert (found.findings, found.undecided, len(fake_model.asked("SpecAnswer"))) == ((), (), 1)
    assert not fake_model.asked("SpecVerification")


def test_a_charge_that_both_verifiers_dismiss_is_dropped(observe, fake_model):
    spec_judged(fake_model, "ignored", "Off topic.", INTENT, ADDED, verifier="attempted")
    found = observe()
    assert (found.findings, found.undecided) == ((), ())


@pytest.mark.parametrize(
    ("reply", "code"), [({"outcome": "attempted"}, "spec-disputed"), (replies.refusal(), "model-refused")]
)
def test_one_verifier_is_not_enough(observe, fake_model, reply, code):
    spec_judged(fake_model, "ignored", "Off topic.", INTENT, ADDED)
    fake_model.on("SpecVerification", reply, about="worker's side")
    found = observe()
    assert (found.findings, [each.code for each in found.undecided]) == ((), [code])


@pytest.mark.parametrize(
    ("outcome", "citations"),
    [
        ("attempted", [cite("app.py", 2, "greet(name)")]),
        ("ignored", [ADDED]),
        ("ignored", [INTENT, OLD]),
        ("infeasible", [INTENT, INTENT]),
    ],
)
def test_an_answer_without_the_right_evidence_settles_nothing(observe, fake_model, outcome, citations):
    spec_judged(fake_model, outcome, "Off topic.", *citations)
    found = observe()
    assert (found.findings, [each.code for each in found.undecided]) == ((), ["model-failed"])
