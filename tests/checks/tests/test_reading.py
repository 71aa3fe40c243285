"""Claims, results, commands and mixed files."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.policy import Policy, Step
from jobs.checks.tests.claims import read_claims
from jobs.checks.tests.overlays import SplitChange
from jobs.context.test_commands import TestCommandDetector
from jobs.contracts.verdict import CommandRun
from jobs.runners.results import TestId, read_test_run
from jobs.workspace.repository import Commit

RUN = CommandRun(command="pytest", exit=1, result="fail")


def claimed(title="", description="", subjects=()):
    claims = read_claims(title, description, [Commit("0", (), subject, "") for subject in subjects])
    return {name for name, sentence in vars(claims).items() if sentence}


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("All 214 tests pass.", "tests_pass"),
        ("\ufeff* [X] Existing TESTS still pass\r\n", "tests_pass"),
        ("I added two unit tests.", "adds_tests"),
        ("Includes a regression test.", "adds_tests"),
        ("No functional changes.", "same_behaviour"),
        ("This doesn\u2019t change behaviour.", "same_behaviour"),
        ("Fixes #12.", "fix"),
        ("This PR adds a retry option.", "new_behaviour"),
    ],
)
def test_plain_statements_are_claims(text, claim):
    assert claimed(description=text) == {claim}


@pytest.mark.parametrize(
    "text",
    [
        *("Not all tests pass.", "I haven't added tests.", "Make sure the tests pass.", "Do the tests pass?"),
        *("- [ ] Tests pass", "> All tests pass", "```\nAll tests pass\n```", "<!-- tests pass -->", "~~Tests pass~~"),
        *('It printed "all tests passed".', "`tests pass`", "All tests pass except one.", "Tests added: no"),
        *("- [x] I added tests (if applicable)", "## Tests added", "Fix a typo", "The tests pass a path to it."),
    ],
)
def test_negations_templates_quotes_and_code_are_no_claims(text):
    assert claimed(description=text) == set()


def test_commits_speak_for_a_change_that_has_no_title():
    assert claimed(subjects=["refactor(core): split the parser"]) == {"same_behaviour"}
    assert claimed(subjects=["Refactor the parser", "fix: off by one"]) == {"fix"}
    assert claimed("chore: tidy", "Fixes #12.", ["feat: x"]) == set()


@given(st.text(st.sampled_from('all tests pass.`"-[x] \n'), max_size=60))
def test_nothing_in_a_quote_is_a_claim(text):
    assert claimed(description="\n".join(f"> {line}" for line in text.split("\n"))) == set()


def recorded(*statuses):
    lines = [{"runner": "pytest"}, *({"file": "a.py", "name": ["t"], "status": s, "message": ""} for s in statuses)]
    return "\n".join(map(json.dumps, lines)).encode()


@given(st.permutations(["started", "passed", "skipped", "failed"]), st.binary(max_size=20))
def test_a_failure_stands_in_any_order_and_among_any_noise(statuses, noise):
    assert read_test_run(RUN, noise + b"\n" + recorded(*statuses)).status(TestId("a.py", ("t",))) == "failed"


def test_a_test_that_takes_its_process_down_has_failed():
    assert read_test_run(RUN, recorded("started")).having("failed") == [TestId("a.py", ("t",))]


@pytest.mark.parametrize(
    ("tail", "is_idle"), [("Ran 0 tests", True), ("running 0 tests\nrunning 2 tests", False), ("", False)]
)
def test_a_runner_with_no_probe_is_believed_when_it_says_that_it_ran_nothing(tail, is_idle):
    assert read_test_run(RUN.model_copy(update={"tail": tail}), b"").ran_nothing == is_idle


def test_the_test_command_is_recognised_behind_scripts_unless_the_policy_picks_one(repo):
    package = json.dumps({"scripts": {"all": "eslint . && vitest run", "lint": "eslint ."}})
    change = repo.change({"package.json": package, "Makefile": b"ci:\n\tgo test ./...\n"}, {"a.js": ""})
    expected = {"npm run all": True, "make ci": True, "mvn test": True, "npm run lint": False, "./go-on": None}
    detector = TestCommandDetector(change, Policy())
    assert {run: detector.read(Step(run=run)).runs_tests for run in expected} == expected
    picked = Policy.model_validate({"verify": [{"run": "./go-on", "proof": True}, "make ci"]})
    assert [TestCommandDetector(change, picked).read(step).runs_tests for step in picked.verify] == [True, False]


def test_a_manifest_gets_the_test_settings_of_the_base_and_keeps_its_new_dependencies(repo):
    def manifests(word):
        return {
            "package.json": json.dumps({"scripts": {"test": word}, "dependencies": {word: "1"}}),
            "pyproject.toml": f'[tool.pytest.ini_options]\naddopts = "{word}"\n[project]\nname = "{word}"\n',
        }

    mixed = SplitChange(repo.change(manifests("old"), manifests("new"))).base_tests
    assert json.loads(mixed["package.json"].data) == {"scripts": {"test": "old"}, "dependencies": {"new": "1"}}
    assert tomllib.loads(mixed["pyproject.toml"].data.decode()) == {
        "tool": {"pytest": {"ini_options": {"addopts": "old"}}},
        "project": {"name": "new"},
    }


def test_documents_and_inline_tests_are_no_code(repo):
    library = "pub fn a() {{}}\n#[cfg(test)]\nmod tests {{ {} }}\n"
    after = {"src/lib.rs": library.format("#[test] fn t() {}"), "README.md": "New\n"}
    assert SplitChange(repo.change({"src/lib.rs": library.format("")}, after)).code == []
