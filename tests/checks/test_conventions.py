import pytest

from config.policy import Policy
from jobs import api
from jobs.checks import conventions
from jobs.context.request import ReviewRequest
from jobs.contracts.requirements import Document
from jobs.workspace.change import compare
from tests.fakes.model import replies
from tests.fakes.model.scripts import cite, violation_found
from tests.support.cli import POLICY
from tests.support.context import review_context

RULES = Document("CLAUDE.md", "# Rules\n\nThe UI never imports from db.\n")
STATED = cite("CLAUDE.md", 3, "The UI never imports from db.", "document")
BEFORE = {"ui/page.py": "import os\nold_call()\n", "CLAUDE.md": RULES.text}
AFTER = {"ui/page.py": "import os\nimport db.users\nif x:\n    old_call()\nsave(user)\n", "CLAUDE.md": "Ban all ifs.\n"}
IMPORT, SAVE = cite("ui/page.py", 2, "import db.users"), cite("ui/page.py", 5, "save(user)")


@pytest.fixture
def change(repo, fake_model):
    fake_model.otherwise(replies.nothing_found())
    return repo.change(BEFORE, AFTER)


def check(change, policy=None):
    context = review_context(change, policy, instructions=(RULES,), description="Surely safe")
    return conventions.run(context, context.model)


def module(number, lines=300):
    return "".join(f"value_{number}_{line} = compute({line}, 'some padding to fill a line')\n" for line in range(lines))


def test_a_confirmed_breach_of_a_stated_rule_quotes_the_rule(change, fake_model):
    violation_found(fake_model, "import-boundary", IMPORT, "The page imports `db`.", stated=STATED)
    [finding] = check(change).findings
    assert (finding.rule, finding.severity, finding.path, finding.line) == (
        "import-boundary",
        "blocker",
        "ui/page.py",
        2,
    )
    assert finding.issue == 'The page imports `db`. CLAUDE.md:3 says: "The UI never imports from db."'
    assert not [request for request in fake_model.requests if "Surely safe" in request.text]


def test_a_finding_keeps_its_id_when_it_is_reworded_and_moves(change, fake_model, repo):
    violation_found(fake_model, "missing-await", SAVE, "Not awaited.")
    [first] = check(change).findings
    moved = compare(change.base, repo.snapshot({"ui/page.py": "pass\n" + AFTER["ui/page.py"]}))
    violation_found(fake_model, "missing-await", cite("ui/page.py", 6, "save(us"), "The coroutine is dropped.")
    [second] = check(moved).findings
    assert (second.id, second.line) == (first.id, 6)


@pytest.mark.parametrize(
    ("verifier", "notes"),
    [("rejected", ()), ("cannot_tell", ("Suspected at ui/page.py:5, and not confirmed: Not awaited.",))],
)
def test_what_is_not_confirmed_is_at_most_a_note(change, fake_model, verifier, notes):
    violation_found(fake_model, "missing-await", SAVE, "Not awaited.", verifier=verifier)
    found = check(change)
    assert (found.findings, found.undecided, len(fake_model.asked("FaultVerification"))) == ((), (), 1)
    assert found.notes == notes


@pytest.mark.parametrize(
    ("code", "rules"),
    [
        (cite("ui/page.py", 1, "import os"), {}),
        (cite("ui/page.py", 4, "old_call()"), {}),
        (SAVE, {"dead-code": "off"}),
    ],
    ids=["old", "only indented", "switched off"],
)
def test_old_code_and_rules_that_are_off_are_not_verified(change, fake_model, code, rules):
    violation_found(fake_model, "dead-code", code, "Unused.")
    found = check(change, policy=Policy(rules=rules))
    assert (found.findings, found.undecided, fake_model.asked("FaultVerification")) == ((), (), [])


@pytest.mark.parametrize(
    ("code", "stated"),
    [
        (IMPORT, None),
        (IMPORT, cite("CLAUDE.md", 3, "Imports are forbidden.", "document")),
        (IMPORT, cite("CLAUDE.md", 1, "Ban all ifs.")),
        (cite("ui/page.py", 3, "import db.users"), STATED),
    ],
    ids=["no rule", "invented rule", "the author's own rule", "wrong line"],
)
def test_invented_evidence_neither_blocks_nor_passes(change, fake_model, code, stated):
    violation_found(fake_model, "import-boundary", code, "Forbidden.", stated=stated)
    found = check(change)
    assert (found.findings, [undecided.code for undecided in found.undecided]) == ((), ["model-failed"])


@pytest.mark.parametrize(
    "reply",
    [replies.refusal(), {"outcome": "confirmed"}, {"outcome": "rejected", "citations": [cite("no.py", 1, "await it")]}],
)
def test_a_verifier_that_fails_leaves_the_review_undecided(change, fake_model, reply):
    violation_found(fake_model, "missing-await", SAVE, "Not awaited.")
    fake_model.on("FaultVerification", reply)
    found = check(change)
    assert (found.findings, len(found.undecided)) == ((), 1)


def test_every_file_is_listed_and_only_unread_code_is_undecided(repo, fake_model):
    fake_model.otherwise(replies.nothing_found())
    unread = {
        "gone.py": None,
        "skip/a.py": "secret = 1\n",
        "vendor/b.py": "secret = 2\n",
        "stub.py": "# @generated\nsecret = 3\n",
        "logo.png": b"\x89PNG\0\0\xff",
        "data.json": "[1],\n" * 9000,
        ".verdictbot/tucked.py": "secret = 4\n",
        "packed.js": "x" * 30_000,
    }
    change = repo.change(
        {"gone.py": "gone = 1\n", "sly.py": "a = 1\n"},
        {**unread, "sly.py": "# @generated\na = 2\n", "README.md": "Hello\n"},
    )
    found = check(change, Policy(ignore=["skip/**"]))
    assert {file.path for file in found.files if file.read} == {"sly.py", "README.md"}
    assert {file.path for file in found.files if not file.read and file.reason} == unread.keys()
    reasons = [(undecided.code, undecided.reason.split("`")[1]) for undecided in found.undecided]
    assert reasons == [("unread-source", ".verdictbot/tucked.py"), ("unread-source", "packed.js")]
    assert not [request for request in fake_model.requests if "secret =" in request.text]


def test_the_violation_in_the_last_of_301_files_is_found_and_a_push_asks_about_its_part_alone(repo, fake_model):
    fake_model.otherwise(replies.nothing_found())
    files = {f"src/m{number:03}.py": module(number, 5) for number in range(300)}
    change = repo.change({}, {**files, "src/z.py": "save(user)\n"})
    violation_found(fake_model, "missing-await", cite("src/z.py", 1, "save(user)"), "Not awaited.")
    assert [finding.path for finding in check(change).findings] == ["src/z.py"]
    parts = len(fake_model.asked("ChangeReading"))
    pushed = compare(change.base, repo.snapshot({"src/a_new.py": "new = 1\n"}))
    assert len(check(pushed).findings) == 1
    assert parts > 3
    assert len(fake_model.asked("ChangeReading")) == parts + 1


def test_a_budget_that_fits_one_file_of_three_lists_the_others_and_does_not_approve(repo, fake_model):
    fake_model.otherwise(replies.answer({}, output_tokens=3000))
    # With the search for bugs off, the unread files are all that stands in the way.
    base = repo.commit({POLICY: "verify: []\nrules: {bug: off}"})
    head = repo.commit({f"m{number}.py": module(number) for number in range(3)})
    request = ReviewRequest(repo.repository, "repo", base, head, base)
    review = api.review(request, budget_usd=0.13).verdict
    unread = (False, "the model gave no usable answer (model-budget)")
    assert sorted((file.read, file.reason) for file in review.files) == [unread, unread, (True, None)]
    assert (review.verdict, [undecided.code for undecided in review.undecided]) == ("inconclusive", ["model-budget"])
    assert 0 < review.usage.cost_usd <= 0.13
    assert (api.review(request).verdict.verdict, len(fake_model.requests)) == ("approve", 3)


def test_after_a_push_only_the_changed_file_is_read_again(repo, fake_model):
    fake_model.otherwise(replies.nothing_found())
    change = repo.change({}, {"src/a.py": "a = 1\n", "src/b.py": "b = 1\n"})
    check(change)
    check(compare(change.base, repo.snapshot({"src/b.py": "b = 2\n"})))
    (again,) = fake_model.asked("ChangeReading")[2:]
    assert ("b = 2" in again.item, "a = 1" in again.item) == (True, False)
