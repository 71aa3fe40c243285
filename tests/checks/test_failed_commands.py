"""A suite that is red on the base, with real runners."""

import json
import re
from datetime import UTC, datetime

import pytest

from jobs.contracts.findings import Decision, Decisions, Finding
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.check_views import verdict_view
from jobs.verdict.decide import apply_decisions
from tests.support.cli import POLICY

ONLINE = "def test_prices():\n    raise OSError('getaddrinfo ENOTFOUND prices.invalid')\n"
FILES = {
    "shelf.py": "SIZE = 10\n",
    "test_online.py": ONLINE,
    "test_shelf.py": "from shelf import SIZE\n\n\ndef test_size():\n    assert SIZE == 10\n",
}
HARMLESS = {"shelf.py": "SIZE = 5 + 5\n"}


def start(repo, change, command="pytest -qx", known=("test_*",), **files):
    repo.commit({POLICY: json.dumps({"setup": [], "verify": [command], "known_failures": known}), **FILES, **files})
    repo.write(change)


@pytest.mark.slow
@pytest.mark.parametrize(("command", "is_measured"), [("pytest -qx", False), ("pytest -q", True)])
def test_what_comes_after_a_known_failure_is_not_called_uncovered(repo, review, command, is_measured):
    test = "import shelf\n\n\ndef test_size():\n    assert shelf.size() == 10\n"
    start(repo, {"shelf.py": "def size():\n    return 5 + 5\n", "test_shelf.py": test}, command)
    result = review()
    assert (result.exit, "uncovered-change" in result.rules, bool(result.json["coverage"])) == (0, False, is_measured)


@pytest.mark.slow
def test_old_failures_are_inconclusive_until_the_offered_line_lists_them(repo, review):
    start(repo, HARMLESS, known=[])
    result = review()
    assert (result.exit, result.undecided, result.rules) == (4, ["base-failing"], [])
    reason = result.json["undecided"][0]["reason"]
    assert "sandbox: {network: [prices.invalid]}" in reason

    line = re.search(r"`(known_failures: .*?)`", reason)[1]
    listed = review(policy=f"setup: []\nverify: [pytest -qx]\n{line}", description="All tests pass.")
    (run,) = listed.json["verification"]
    assert (listed.exit, listed.rules) == (0, [])
    assert (run["result"], run["failed_tests"]) == ("pass", ["test_online.py::test_prices"])
    assert "1 known failure" in run["note"]
    assert listed.json["proof"]["summary"] == "1 existing test still passes, unmodified."

    released_id = Finding.of("verification-failed", "", anchor=". pytest -qx").id
    waiver = Decisions({released_id: Decision(by="ada", reason="red on main", at=datetime.now(UTC))})
    assert apply_decisions(ReviewVerdict.model_validate(result.json), waiver).verdict == "approve"


@pytest.mark.slow
def test_a_new_failure_behind_a_known_one_blocks_and_its_line_is_marked(repo, review):
    start(repo, {"shelf.py": "SIZE = 11\n"})
    result = review()
    finding = result.finding("verification-failed")
    assert finding["id"] == Finding.of("verification-failed", "", anchor=". pytest -qx").id
    assert "1 new failure: `test_shelf.py::test_size`. 1 test also fails on the base: `test_online" in finding["issue"]
    assert "network" not in finding["suggestion"]
    view = verdict_view("verdictbot", ReviewVerdict.model_validate(result.json), lambda path, _: path)
    assert [(note.path, note.start_line) for note in view.annotations] == [("test_shelf.py", 4)]


@pytest.mark.slow
def test_a_step_after_the_known_failure_still_counts(repo, review):
    start(repo, HARMLESS, "pytest -q && grep -q 10 shelf.py")
    assert "also fails for another reason" in review().finding("verification-failed")["issue"]


@pytest.mark.slow
def test_a_plugin_that_fails_the_run_still_counts(repo, review):
    plugin = "import shelf\n\ndef pytest_runtest_setup(item):\n    item.session.testsfailed += shelf.SIZE != 10\n"
    start(repo, {"shelf.py": "SIZE = 11\n"}, "pytest -q test_online.py", **{"conftest.py": plugin})
    assert "also fails for another reason" in review().finding("verification-failed")["issue"]


@pytest.mark.slow
def test_a_known_failure_does_not_cover_a_skipped_new_one(repo, review):
    skipped = "import pytest\n" + FILES["test_shelf.py"].replace("def ", "@pytest.mark.skip\ndef ")
    start(repo, {"shelf.py": "SIZE = 11\n", "test_shelf.py": skipped})
    assert "test-silenced" in review().rules


@pytest.mark.parametrize(
    ("script", "exit_code", "says"),
    [
        ("echo stale lock file; false", 1, "It works on the base"),
        ("echo 503 Service Unavailable; false", 4, "Nothing was verified"),
        ("python3 -c \"import urllib.request as r; r.urlopen('http://new.invalid')\"", 4, "refused `new.invalid:80`"),
    ],
)
def test_setup_that_works_on_the_base_is_the_changes_fault_unless_a_host_is(
    repo, review, monkeypatch, script, exit_code, says
):
    monkeypatch.setenv("VERDICTBOT_SANDBOX_ALLOW_HOSTS", "other.invalid")
    repo.commit({POLICY: "{setup: [sh install], verify: ['true']}", "install": "true"})
    repo.write({"install": script})
    result = review()
    assert (result.exit, result.gate["pre-commit"]) == (exit_code, "fail" if exit_code == 1 else "undecided")
    assert says in result.out


def test_setup_that_fails_only_once_is_not_the_changes_fault(repo, review, tmp_path):
    repo.commit({POLICY: f"setup: ['test -e {tmp_path}/up || ! touch {tmp_path}/up']\nverify: ['true']"})
    repo.write({"a": "1"})
    assert review("--sandbox", "none").exit == 0


def test_a_command_that_never_ran_is_not_said_to_have_failed(repo, review):
    repo.commit({POLICY: "{setup: ['false'], verify: [pytest]}", **FILES})
    repo.write({**HARMLESS, "test_shelf.py": "def test_other():\n    assert 1\n"})
    result = review()
    assert (result.undecided, [note for note in result.json["notes"] if "pytest" in note]) == (["setup-failed"], [])


@pytest.mark.parametrize(("allowed", "is_named"), [("other.invalid", True), ("*.invalid", False)])
def test_a_host_that_the_operator_refuses_is_named(repo, review, monkeypatch, allowed, is_named):
    monkeypatch.setenv("VERDICTBOT_SANDBOX_ALLOW_HOSTS", allowed)
    repo.commit({POLICY: "{verify: ['test -n \"$HTTPS_PROXY\"'], sandbox: {network: [prices.invalid]}}"})
    repo.write({"a": "1"})
    result = review()
    assert (result.exit, any("`prices.invalid`" in note for note in result.json["notes"])) == (0, is_named)


OTHERS = "def test_one():\n    assert 1\n\n\ndef test_two():\n    assert 2\n"


@pytest.mark.slow
def test_a_new_failure_is_blamed_without_the_bases_suite(repo, review):
    start(repo, {"shelf.py": "SIZE = 11\n"}, "pytest -q", (), **{"test_online.py": OTHERS})
    result = review()
    assert "`test_shelf.py::test_size`. It passes on the base." in result.finding("verification-failed")["issue"]
    on_the_base = [line for line in result.err.splitlines() if "on the base" in line]
    assert on_the_base == ["Running pytest -q on the base, to try the failed tests"]


@pytest.mark.slow
def test_an_old_failure_that_needs_an_earlier_test_is_not_the_changes(repo, review):
    pollutes = f"import shelf\n\n\ndef test_first():\n    shelf.SIZE = 0\n\n\n{OTHERS}"
    reads = "import shelf\n\n\ndef test_size():\n    assert shelf.SIZE == 10\n"
    start(repo, HARMLESS, "pytest -q", (), **{"test_online.py": pollutes, "test_shelf.py": reads})
    assert review().undecided == ["base-failing"]


@pytest.mark.slow
@pytest.mark.parametrize(("size", "exit_code"), [("5 + 5", 4), ("11", 1)])
def test_an_old_failure_that_is_tried_alone_hides_no_new_one(repo, review, size, exit_code):
    start(repo, {"shelf.py": f"SIZE = {size}\n"}, "pytest -qx", (), **{"test_a.py": OTHERS})
    assert review().exit == exit_code
