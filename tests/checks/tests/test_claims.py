"""What a title, a description or a commit claims."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.checks.tests.claims import read_claims
from jobs.workspace.git import Commit


def claimed(title="", description="", subjects=()):
    claims = read_claims(title, description, [Commit("0", (), subject, "") for subject in subjects])
    return {name for name, sentence in vars(claims).items() if sentence}


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("All 214 tests pass.", "tests_pass"),
        ("\ufeff* [X] Existing TESTS still pass\r\n", "tests_pass"),
        ("Vitest is green.", "tests_pass"),
        ("I added two unit tests.", "adds_tests"),
        ("Includes a regression test.", "adds_tests"),
        ("No functional changes.", "same_behaviour"),
        ("This doesn\u2019t change behaviour.", "same_behaviour"),
        ("Fixes #12.", "fix"),
        ("This PR adds a retry option.", "new_behaviour"),
    ],
)
def test_plain_statements_are_claims(text, claim):
    assert claimed("Work", text) - {"detail"} == {claim}


@pytest.mark.parametrize(
    ("title", "description", "claims"),
    [
        ("Upgrade the tools", "* Fix packaging", {"fix", "detail"}),
        ("Fix packaging", "* Add a hook", {"fix", "new_behaviour"}),
        ("Fix a crash on Python 3.14", "", {"fix", "runtime"}),
        ("Fix the rounding of 3.14", "", {"fix"}),
        ("Fix a needless copy", "Results are unchanged.", {"fix", "same_results"}),
    ],
)
def test_what_kind_of_change_is_announced(title, description, claims):
    assert claimed(title, description) == claims


def test_without_a_title_the_first_sentence_says_what_kind_of_change_it_is():
    assert claimed(description="Simplify the badge.", subjects=["Work"]) == {"tidying"}
    assert claimed(description="Add a reduced fine.", subjects=["Work"]) == {"new_behaviour", "addition"}
    assert claimed("Round fines down", "Simplify the badge.") == set()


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
    assert claimed(subjects=["refactor(core): split the parser, fix its errors"]) == set()
    assert claimed(subjects=["Refactor the parser", "fix: off by one"]) == {"fix"}
    assert claimed("chore: tidy", "Fixes #12.", ["feat: x"]) == claimed("Speed up the parser") == {"tidying"}


@given(st.text(st.sampled_from('all tests pass.`"-[x] \n'), max_size=60))
def test_nothing_in_a_quote_is_a_claim(text):
    assert claimed(description="\n".join(f"> {line}" for line in text.split("\n"))) == set()


@pytest.mark.parametrize(
    ("title", "used", "is_for_another"),
    [
        ("Fix a crash on Python 3.14", "3.11.7", True),
        ("Fix a crash on Python 3.11", "3.11.7", False),
        ("Fix a crash on py311", "3.11.7", False),
        ("Fix a crash on Node 22", "20.1.0", True),
        ("Fix a crash on Node 20", "20.1.0", False),
        ("Fix a crash", "3.11.7", False),
    ],
)
def test_a_fix_for_the_version_that_ran_is_not_for_another(title, used, is_for_another):
    assert read_claims(title, "", []).is_for_another_version([used]) == is_for_another
