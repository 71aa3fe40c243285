"""A discovered install that fails keeps only the commands that need it from running."""

import pytest

from tests.support.cli import POLICY

HOOKS = ".venv/bin/pre-commit"
BROKEN, WORKING = "#!/bin/sh\nexit 3\n", "#!/bin/sh\n"
TESTS = {"Makefile": "test:\n\tsh test.sh\n", "test.sh": "grep -q good state", "state": "good"}


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    """Filling it would install the real pre-commit."""
    monkeypatch.setenv("VERDICTBOT_SANDBOX_CACHE_MIB", "0")


def commit(repo, hooks, files):
    repo.write({".pre-commit-config.yaml": "repos: []\n", HOOKS: hooks, **files})
    (repo.path / HOOKS).chmod(0o755)
    repo.commit({})


def test_the_tests_decide_where_the_linter_cannot_be_installed_on_any_commit(repo, review):
    commit(repo, BROKEN, TESTS)
    repo.write({"state": "good still"})
    result = review().json
    assert (result["verdict"], [run["command"] for run in result["verification"]]) == ("approve", ["make test"])
    [left_out] = result["left_out"]
    assert left_out["command"] == "pre-commit run --all-files"
    assert "`pre-commit install-hooks` exited 3" in left_out["reason"]
    repo.write({"state": "bad"})
    assert review().rules == ["verification-failed"]


def test_a_change_that_breaks_the_install_does_not_get_the_linter_skipped(repo, review):
    commit(repo, WORKING, TESTS)
    repo.write({HOOKS: BROKEN})
    result = review().json
    assert result["verdict"] != "approve"
    assert (result["left_out"], [run["result"] for run in result["verification"]]) == ([], ["pass", "undecided"])


@pytest.mark.parametrize(
    ("files", "results"),
    [
        ({}, ["undecided"]),
        ({**TESTS, POLICY: "verify: [make test, pre-commit run -a]"}, ["pass", "undecided"]),
        ({**TESTS, POLICY: "setup: [pre-commit install-hooks]"}, ["undecided", "undecided"]),
    ],
    ids=["the only command", "listed under verify", "listed under setup"],
)
def test_a_linter_that_is_needed_is_not_left_out(repo, review, files, results):
    commit(repo, BROKEN, files)
    repo.write({"state": "good still"})
    result = review().json
    assert (result["verdict"], [run["result"] for run in result["verification"]]) == ("inconclusive", results)
    assert "setup-failed" in [undecided["code"] for undecided in result["undecided"]]
