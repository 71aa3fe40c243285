"""The hunt from end to end, with the fake model and the real sandbox."""

import sys
from pathlib import Path

import pytest

from config.policy import Policy, Step
from jobs.checks.bugs.hunt import hunt_bugs
from jobs.contracts.requirements import Command
from jobs.model.connect import connect
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig
from jobs.workspace.change import compare
from tests.checks.tests.proving import make_sandbox
from tests.fakes.model import replies
from tests.fakes.model.scripts import cite

PACKAGES = Path(__file__).parents[2] / "node_modules"
SOUND = 'def fee(cents):\n    """Free from 50 on."""\n    return 0 if cents >= 50 else 5\n'
FAULTY = SOUND.replace(">=", ">")
LINE = cite("shop.py", 3, "return 0 if cents > 50 else 5")
PROMISE = cite("shop.py", 2, "Free from 50 on.")
CHECK = 'from shop import fee\nassert fee(50) == 0, f"REPRODUCED: expected 0, got {fee(50)}"\n'


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    return make_sandbox(tmp_path_factory.mktemp("data"), sys.prefix, PACKAGES)


@pytest.fixture
def hunt(repo, fake_model, sandbox):
    fake_model.otherwise(replies.nothing_found())

    def run(before=SOUND, after=FAULTY, *, path="shop.py", setup=(), **policy):
        change = repo.change({path: before} if before else {}, {path: after})
        policy = Policy.model_validate(policy | {"sandbox": {"env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}})
        steps = [f"mkdir -p ~/venv && ln -s {Path(sys.prefix) / 'bin'} ~/venv/bin", *setup]
        recipe = SandboxConfig(
            lambda: sandbox, policy.sandbox, [Command(Step(run=it), "") for it in steps], change.base.commit
        )
        with SandboxCheckout(recipe, change.head) as checkout:
            found = hunt_bugs(connect("repo", 2), change, policy, instructions=(), checkout=checkout)
            if checkout.setup_runs:
                assert checkout.run(Command(Step(run="ls checks/*.py || ls *.test.ts"), "")).result == "fail"
        return found

    return run


def suspect(fake, code=LINE, *, test=None, runner="python", path="checks/test_bug.py", **verdict):
    fake.on("BugSearch", {"suspects": [{"code": code, "trigger": "Exactly 50.", "consequence": "A fee is charged."}]})
    reproduction = test and {"runner": runner, "path": path, "code": test}
    confirmed = {"outcome": "confirmed", "citations": [code], "issue": "50 is charged.", "reproduction": reproduction}
    fake.on("BugVerification", confirmed | verdict)


def severities(found):
    assert not found.undecided
    return [finding.severity for finding in found.findings]


def test_a_reproduced_bug_blocks_and_shows_its_test(hunt, fake_model):
    suspect(fake_model, test=CHECK, replacement="return 0 if cents >= 50 else 5")
    [finding] = hunt().findings
    assert (finding.rule, finding.severity, finding.path, finding.line) == ("bug", "blocker", "shop.py", 3)
    assert CHECK.strip() in finding.evidence
    assert finding.evidence.endswith("AssertionError: REPRODUCED: expected 0, got 5")
    assert finding.replacement == "    return 0 if cents >= 50 else 5"
    assert len(fake_model.asked("BugVerification")) == 1


def test_vitest_can_reproduce_a_bug(hunt, fake_model):
    code = "export const fee = (cents: number) => (cents > 50 ? 0 : 5)\n"
    test = "import { expect, it } from 'vitest'\nimport { fee } from './shop'\n"
    test += "it('is free', () => { expect(fee(50), 'REPRODUCED: fee').toBe(0) })\n"
    suspect(fake_model, cite("shop.ts", 1, "cents > 50"), test=test, runner="vitest", path="bug.test.ts")
    link = f"mkdir node_modules && ln -s {PACKAGES}/* {PACKAGES}/.bin node_modules"
    assert severities(hunt(code.replace("> 50", ">= 50"), code, path="shop.ts", setup=[link])) == ["blocker"]


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (CHECK.replace("from shop", "from absent"), ["major"]),
        (CHECK.replace("fee(50) == 0", "fee(50) === 0"), ["major"]),
        (CHECK.replace("fee(50) == 0", "fee(None) == 0"), ["major"]),
        (CHECK.replace("fee(50) == 0", "fee(1) == 0"), ["nit"]),
        (CHECK.replace("fee(50) == 0", "fee(99) == 0"), []),
    ],
    ids=["import error", "syntax error", "another exception", "fails on the base too", "passes on the head"],
)
def test_a_test_that_does_not_show_a_regression_never_blocks(hunt, fake_model, test, expected):
    suspect(fake_model, test=test)
    assert severities(hunt()) == expected


@pytest.mark.parametrize(("promise", "expected"), [(PROMISE, ["blocker"]), (None, ["major"]), (LINE, ["major"])])
def test_new_code_blocks_only_for_breaking_the_projects_own_word(hunt, fake_model, promise, expected):
    suspect(fake_model, test=CHECK, promise=promise)
    assert severities(hunt(before=None)) == expected


def test_where_nothing_can_run_a_confirmed_bug_is_major(hunt, fake_model, repo):
    suspect(fake_model, test=CHECK)
    change = repo.change({"shop.py": SOUND}, {"shop.py": FAULTY})
    assert severities(hunt_bugs(connect("repo", 2), change, Policy(), instructions=(), checkout=None)) == ["major"]


@pytest.mark.parametrize("outcome", ["rejected", "cannot_tell"])
def test_what_the_verifier_does_not_confirm_is_dropped(hunt, fake_model, outcome):
    suspect(fake_model, outcome=outcome)
    assert severities(hunt()) == []


def test_a_suspect_far_from_every_edit_is_not_verified(hunt, fake_model):
    suspect(fake_model)
    assert severities(hunt(FAULTY + "\n" * 9, FAULTY + "\n" * 9 + "A = 1\n")) == []
    assert not fake_model.asked("BugVerification")


@pytest.mark.parametrize(
    "fault",
    [
        {"code": cite("shop.py", 3, "return something else")},
        {"code": cite("shop.py", 3, "cents >= 50", "base")},
        {"citations": []},
        {"promise": cite("shop.py", 2, "Always free.")},
        {"test": CHECK, "path": "../outside.py"},
        {"test": CHECK, "path": "shop.py"},
        {"test": "assert False"},
        {"test": "def test_that_the_script_never_calls():\n    assert False, 'REPRODUCED: 5'"},
    ],
)
def test_an_answer_that_does_not_hold_is_undecided(hunt, fake_model, fault):
    suspect(fake_model, **fault)
    found = hunt()
    assert (found.findings, [each.code for each in found.undecided]) == ((), ["model-failed"])


@pytest.mark.parametrize("step", ["BugSearch", "BugVerification"])
def test_a_model_that_refuses_is_undecided(hunt, fake_model, step):
    suspect(fake_model)
    fake_model.on(step, replies.refusal())
    assert [each.code for each in hunt().undecided] == ["model-refused"]


@pytest.mark.parametrize(
    ("after", "more", "questions"),
    [
        (FAULTY, {}, 2),
        (f"async {FAULTY}", {}, 3),
        (FAULTY, {"path": "tests/test_shop.py"}, 0),
        (FAULTY, {"ignore": "shop.py"}, 0),
        (FAULTY, {"rules": {"bug": "off"}}, 0),
    ],
)
def test_the_model_is_asked_only_what_can_matter(hunt, fake_model, after, more, questions):
    assert severities(hunt(after=after, **more)) == []
    assert len(fake_model.requests) == questions


def test_after_a_push_only_the_changed_file_is_searched_again(repo, fake_model):
    fake_model.otherwise(replies.nothing_found())
    change = repo.change({}, {"a.py": "a = 1\n", "b.py": "b = 1\n"})
    for each in (change, compare(change.base, repo.snapshot({"b.py": "b = 2\n"}))):
        fake_model.requests.clear()
        hunt_bugs(connect("repo", 2), each, Policy(), instructions=(), checkout=None)
    assert {("b = 2" in each.text, "a = 1" in each.text) for each in fake_model.requests} == {(True, False)}
