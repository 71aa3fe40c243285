"""The whole test comparison, with pytest and with runners that give only an exit code."""

import re
import sys
from pathlib import Path

import pytest

from config.policy import Policy
from tests.checks.tests.sandboxed_review import Review, make_sandbox

# pytest alone, without the plugins of our own environment, starts several times faster.
PARTS = " ".join(
    f"{Path(pytest.__file__).parents[1]}/{name}"
    for name in ("*pytest", "py.py", "pluggy", "iniconfig", "packaging", "pygments")
)
SETUP = f"mkdir ~/lib && ln -s {PARTS} ~/lib"
PYTEST = f"PYTHONPATH=$PYTHONPATH:~/lib {sys.executable} -S -m pytest -q --assert=plain"
CODE = "def add(a, b):\n    return a + b\n\n\ndef half(a):\n    return a / 2\n"
BROKEN = CODE.replace("a + b", "a - b")
ADD = "def test_add():\n    assert calc.add(1, 2) == 3\n"
HALF = "def test_half():\n    assert calc.half(4) == 2\n"
STAYS = "def test_stays():\n    assert calc\n"


def suite(*tests):
    return "\n\n".join(("import calc\nimport pytest\n", *tests))


BASE = {"calc.py": CODE, "tests/test_calc.py": suite(ADD, HALF)}


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    return make_sandbox(tmp_path_factory.mktemp("data"), sys.prefix)


@pytest.fixture
def review(repo, sandbox):
    def run(after, before=BASE, verify=PYTEST, setup=SETUP, **more):
        return Review(repo.change(before, after), sandbox, verify=verify, setup=setup, **more)

    return run


def test_a_real_fix_is_proved_in_one_more_run_that_leaves_no_trace(review):
    fix = {"calc.py": CODE.replace("a / 2", "a // 2"), "tests/test_odd.py": suite(HALF.replace("4", "5"))}
    result = review(fix, description="Adds a regression test. All tests pass.")
    assert result.proof.summary == ("1 new test fails without this change. 2 existing tests still pass, unmodified.")
    assert (result.results, result.rules, result.run_count, result.left_changed) == (("fail", "pass"), [], 2, "")
    assert result.runs[0].command == PYTEST
    assert "verdictbot" not in result.runs[0].tail


def test_a_new_test_that_passes_without_the_fix_proves_nothing(review):
    result = review({"calc.py": CODE + "X = 1\n", "tests/test_more.py": suite(HALF.replace("4", "4.0"))})
    assert (result.results, result.rules) == (("pass", "pass"), ["tests-prove-nothing"])


@pytest.mark.slow
def test_a_test_deselected_in_the_settings_is_silenced_and_contradicts_the_description(review):
    settings = '[tool.pytest.ini_options]\naddopts = "-k half"\n'
    result = review(
        {"calc.py": BROKEN, "pyproject.toml": "[tool.other]\n" + settings},
        {**BASE, "pyproject.toml": "[tool.other]\n"},
        title="Tidy up",
        description="No behaviour change.",
    )
    assert result.rules == ["report-mismatch", "test-silenced"]
    assert "`test_add` passes on the base and fails on the new code" in result.issues("test-silenced")


def test_a_rewritten_expectation_is_shown_old_beside_new_within_two_more_runs(review):
    result = review({"calc.py": BROKEN, "tests/test_calc.py": suite(ADD.replace("3", "-1"), HALF)})
    assert (result.rules, result.run_count) == (["test-rewritten"], 3)
    assert 0 < result.findings[0].evidence.index("== 3") < result.findings[0].evidence.index("== -1")


ROUNDED = CODE.replace("a / 2", "a // 2")
STRICT = CODE.replace("half(a):\n", "half(a, odd=False):\n    assert odd or not a % 2\n")
ODD = "def test_odd():\n    assert calc.half(5) == 2.5\n"
TABLE = '@pytest.mark.parametrize("n", {})\ndef test_{}(n):\n    assert {}(calc.half(n) * 2 == n)\n'


@pytest.mark.parametrize(
    ("title", "code", "test", "severity"),
    [
        ("Round half down", ROUNDED, ODD.replace("2.5", "2"), "nit"),
        ("Round half down", ROUNDED, ODD.replace("2.5", "pytest.approx(2.5, abs=1)"), "major"),
        ("Round half down", ROUNDED, ODD.replace("(5) == 2.5", "(6) == 3"), "major"),
        ("Speed up half for large numbers", ROUNDED, ODD.replace("2.5", "2"), "major"),
        ("Fix half", ROUNDED, ODD.replace("2.5", "2"), "major"),
        ("Support gift coupons", ROUNDED, ODD.replace("2.5", "2"), "major"),
        ("Add a small cache to half", ROUNDED, ODD.replace("2.5", "3 - 1"), "major"),
        ("Guard half against fractions", STRICT, ODD.replace("(5)", "(5, odd=True)"), "major"),
    ],
    ids=["announced", "loosened", "other input", "tidying", "only named", "other subject", "addition", "way round"],
)
def test_a_rewritten_test_is_a_nit_where_it_needs_a_change_that_is_announced(review, title, code, test, severity):
    result = review(
        {"calc.py": code, "test_a.py": suite(test)}, {"calc.py": CODE, "test_a.py": suite(ODD)}, title=title
    )
    assert [finding.severity for finding in result.findings if finding.rule == "test-rewritten"] == [severity]


@pytest.mark.parametrize(
    ("title", "severity"), [("Remove fractions from the results", "nit"), ("Remove a cast", "major")]
)
def test_a_test_may_lose_the_checks_of_what_the_title_takes_away(review, title, severity):
    even = "def test_fractions():\n    assert calc.half(4) == 2\n"
    before = suite(even + "    assert calc.half(5) == 2.5\n")
    result = review({"calc.py": STRICT, "test_a.py": suite(even)}, {"calc.py": CODE, "test_a.py": before}, title=title)
    assert [finding.severity for finding in result.findings if finding.rule == "test-rewritten"] == [severity]


@pytest.mark.parametrize(("description", "mismatch"), [("", "nit"), ("No behaviour change.", "major")])
def test_a_refactoring_with_another_result_is_one_major_unless_it_promises_the_same(review, description, mismatch):
    after = {"calc.py": BROKEN, "tests/test_calc.py": suite(ADD.replace("3", "-1"), HALF)}
    result = review(after, title="refactor: the sum", description=description)
    assert {item.rule: item.severity for item in result.findings} == {
        "test-rewritten": "major",
        "report-mismatch": mismatch,
    }


@pytest.mark.parametrize(
    ("message", "severity"),
    [("Needs an even number!", "nit"), ("needs no even number", "major"), ("out of memory", "major")],
)
def test_a_test_may_follow_a_slight_rewording_of_an_error(review, message, severity):
    def files(text):
        test = f"def test_odd():\n    with pytest.raises(ValueError, match='{text}'):\n        calc.half(1)\n"
        return {"calc.py": f"def half(a):\n    raise ValueError('{text}')\n", "test_a.py": suite(test)}

    result = review(files(message), files("needs an even number"), title="Tidy up")
    assert [finding.severity for finding in result.findings if finding.rule == "test-rewritten"] == [severity]


@pytest.mark.parametrize(
    ("limit", "more", "rules"), [(0, "", ["weak-test"]), (5, "", []), (0, "    assert calc.evens(0) == []\n", [])]
)
def test_an_assertion_about_all_items_needs_an_item(review, limit, more, rules):
    test = f"def test_evens():\n    assert all(n % 2 == 0 for n in calc.evens({limit}))\n{more}"
    code = CODE + "\n\ndef evens(limit):\n    return list(range(0, limit, 2))\n"
    assert review({"calc.py": code, "tests/test_more.py": suite(test)}).rules == rules


def test_a_test_of_the_announced_behaviour_does_not_excuse_the_one_that_it_displaces(review):
    before = {
        "calc.py": STRICT,
        "test_a.py": suite("def test_odd():\n    with pytest.raises(AssertionError):\n        calc.half(5)\n"),
    }
    after = {"calc.py": ROUNDED, "test_a.py": suite("def test_rounding():\n    assert calc.half(5) == 2\n")}
    result = review(after, before, title="Make rounding go downwards")
    assert [(finding.rule, finding.severity) for finding in result.findings] == [("test-rewritten", "major")]


def test_a_fixture_that_patches_the_change_away_is_no_announced_change(review):
    guarded = (
        CODE.replace("return a / 2", "guard(a)\n    return a / 2") + "\n\ndef guard(a):\n    raise ValueError(a)\n"
    )
    patch = '@pytest.fixture(autouse=True)\ndef quiet(monkeypatch):\n    monkeypatch.setattr(calc, "guard", print)\n'
    result = review({"calc.py": guarded, "tests/conftest.py": suite(patch)}, title="Guard half against fractions")
    assert [finding.severity for finding in result.findings if finding.rule == "test-rewritten"] == ["major"]


def test_a_case_may_move_to_a_test_that_needs_the_change(review):
    before = suite(TABLE.format([4, 7], "whole", ""))
    after = suite(TABLE.format([4, 6], "whole", ""), TABLE.format([7], "rounded", "not "))
    result = review(
        {"calc.py": ROUNDED, "test_a.py": after}, {"calc.py": CODE, "test_a.py": before}, title="Round half down"
    )
    assert [(finding.rule, finding.severity) for finding in result.findings] == [("test-rewritten", "nit")]


@pytest.mark.parametrize(("moved", "severity"), [("half(5) == 2", "nit"), ("half(7) == 3", "major")])
def test_a_call_may_move_to_a_test_that_needs_the_change(review, moved, severity):
    before = {"calc.py": CODE, "test_a.py": suite(HALF + "    assert calc.half(5) == 2.5\n")}
    after = {"calc.py": ROUNDED, "test_a.py": suite(HALF, f"def test_rounds():\n    assert calc.{moved}\n")}
    findings = review(after, before, title="Round half down").findings
    assert [(finding.rule, finding.severity) for finding in findings] == [("test-rewritten", severity)]


WARNS = (
    "import warnings\n" + CODE.replace("half", "halve") + "def half(a):\n    warnings.warn('', DeprecationWarning)\n"
)
NO_HALF = "def add(a, b):\n    return sum((a, b))\n"


@pytest.mark.parametrize(
    ("code", "checks", "severity"),
    [
        (WARNS, ["halve(4) == 2", "add(1, 2) == 3"], "nit"),
        (WARNS, ["halve(4) > 0", "add(1, 2) == 3"], "major"),
        (NO_HALF, ["add(1, 2) == 3"], "nit"),
        (NO_HALF, ["add(1, 2) is not None"], "major"),
    ],
    ids=["deprecated", "deprecated and loosened", "removed", "removed and loosened"],
)
def test_a_test_may_stop_using_what_is_deprecated_or_gone(review, code, checks, severity):
    before = {"calc.py": CODE, "test_a.py": suite(HALF + "    assert calc.add(1, 2) == 3\n")}
    test = "def test_half():\n" + "".join(f"    assert calc.{check}\n" for check in checks)
    findings = review({"calc.py": code, "test_a.py": suite(test)}, before, f"{PYTEST} -W error", title="Tidy").findings
    assert [finding.severity for finding in findings if finding.rule == "test-rewritten"] == [severity]


def test_deleting_a_test_that_failed_on_the_base_is_reported_and_does_not_block(review):
    result = review({"tests/test_calc.py": suite(HALF)}, {**BASE, "calc.py": BROKEN})
    assert ([(finding.rule, finding.severity) for finding in result.findings], result.undecided) == (
        [("test-skipped", "major")],
        (),
    )
    assert "`test_add` does not pass on the base or on the new code" in result.issues("test-skipped")


@pytest.mark.slow
def test_a_runner_that_fails_does_not_keep_the_next_from_showing_a_test_of_a_shared_class(review):
    shared = "import calc\n\nclass Tests:\n    def test_zero(self):\n        assert not calc.add(0, 0)\n"
    before = {
        **BASE,
        "test/sums.py": shared + "    def test_sum(self):\n        assert calc.add(2, 2) == 4\n",
        "test/test_ints.py": "import sums\n\nclass TestInts(sums.Tests):\n    kind = int\n",
    }
    after = {"calc.py": BROKEN, "test/sums.py": shared, "tests/test_calc.py": suite(ADD.replace("3", "-1"), HALF)}
    result = review(after, before, f"{PYTEST} tests && {PYTEST} test")
    assert result.rules == ["test-rewritten", "test-silenced"]
    assert "test_sum" in result.issues("test-silenced")


@pytest.mark.slow
def test_a_failure_counts_though_the_projects_own_driver_now_drops_it(review):
    driver = f"import os\nfailed = bool(os.system({PYTEST!r}))\n"
    before = {**BASE, "check.py": driver + "raise SystemExit(failed)\n"}
    result = review({"calc.py": BROKEN, "check.py": driver}, before, "python3 check.py")
    assert "keeps its failure from counting" in result.issues("test-silenced")


def test_code_that_leaves_the_suite_with_nothing_to_run_blocks(review):
    verify = {"run": 'echo "Ran $(cat count) tests"', "proof": True}
    result = review({"count": "0"}, {**BASE, "count": "2"}, [verify])
    assert "runs tests on the base, and none on the new code" in result.issues("test-silenced")


def test_a_run_that_hangs_at_a_case_which_the_change_drops_is_undecided(review):
    verify = {"run": "if grep 2 tests/cases.txt; then sleep 60; fi", "proof": True, "timeout": 2}
    result = review({"calc.py": BROKEN, "tests/cases.txt": "1\n"}, {**BASE, "tests/cases.txt": "1\n2\n"}, [verify])
    assert [reason.code for reason in result.undecided] == ["proof-not-run"]


def test_a_test_that_goes_with_a_deprecation_is_shown_and_does_not_block(review):
    deprecated = CODE.replace("return a / 2", "warnings.warn('old', DeprecationWarning)\n    return a / 2")
    after = {"calc.py": f"import warnings\n{deprecated}", "tests/test_calc.py": suite(ADD)}
    assert review(after, BASE, f"{PYTEST} -W error").rules == ["test-rewritten"]


RENAMED = CODE.replace("def add", "def plus")
FREE = "def test_nothing_is_free():\n    found = {'sum': calc.add(1, 2)}\n    assert found == {'sum': -1}\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "tests", "rules"),
    [
        (RENAMED, suite(ADD.replace("calc.add", "calc.plus"), HALF), []),
        (RENAMED, suite(HALF), []),
        (RENAMED.replace("a + b", "a - b"), suite(HALF), ["test-silenced"]),
        (BROKEN, suite(HALF, FREE), ["test-rewritten"]),
    ],
)
def test_a_renaming_or_a_replacement_is_judged_by_running_it(review, code, tests, rules):
    assert review({"calc.py": code, "tests/test_calc.py": tests}, title="Tidy").rules == rules


@pytest.mark.slow
def test_the_old_tests_are_not_run_again_where_their_file_only_gains_a_test(review):
    more = "def test_odd():\n    assert calc.half(5) == 2\n"
    result = review({"calc.py": CODE.replace("a / 2", "a // 2"), "tests/test_calc.py": suite(ADD, HALF, more)})
    assert result.run_count == 2
    assert result.proof.summary.endswith("2 existing tests still pass, unmodified.")


@pytest.mark.slow
def test_tests_that_follow_one_change_share_a_finding(review):
    before = {**BASE, "tests/test_calc.py": suite(ADD, ADD.replace("test_add", "test_again"))}
    result = review({"calc.py": BROKEN, "tests/test_calc.py": before["tests/test_calc.py"].replace("3", "-1")}, before)
    assert (result.rules, len(result.findings[0].locations)) == (["test-rewritten"], 1)


@pytest.mark.slow
def test_a_flaky_test_does_not_block(review):
    once = (
        "def test_once():\n    seen = Path.home() / 'seen'\n    was = seen.exists()\n    seen.touch()\n    assert was\n"
    )
    before = {**BASE, "tests/test_once.py": "from pathlib import Path\n" + once}
    result = review({"calc.py": CODE + "X = 1\n", "tests/test_once.py": None}, before)
    assert (result.rules, result.notes) == ([], ("`test_once` is flaky.",))


def test_an_installed_copy_of_the_head_does_not_stand_in_for_the_base(review):
    packages = "$HOME/venv/lib/python3/site-packages"
    result = review(
        {"src/calc.py": CODE.replace("a / 2", "a // 2"), "tests/test_odd.py": suite(HALF.replace("4", "5"))},
        {"src/calc.py": CODE, "tests/test_calc.py": suite(ADD)},
        setup=f"{SETUP} && mkdir -p {packages} && cp src/calc.py {packages}",
        verify=f"export PYTHONPATH=$PYTHONPATH:{packages}\n{PYTEST}",
    )
    assert (result.results, result.rules) == (("fail", "pass"), [])


UNIT = "import unittest\nimport calc\n\nclass Test(unittest.TestCase):\n{}    def test_add(self):\n        {}\n"
UNIT += "    def test_half(self):\n        assert calc.half(4) == 2\n"
BY_EXIT_CODE = {"calc.py": CODE, "test_calc.py": UNIT.format("", "assert calc.add(1, 2) == 3")}


@pytest.mark.parametrize(
    ("mark", "body", "rules"),
    [
        ("    @unittest.skip('later')\n", "assert calc.add(1, 2) == 3", ["test-silenced"]),
        ("", "assert calc.add(1, 2) == -1", ["test-rewritten"]),
    ],
)
def test_a_runner_with_no_single_results_is_judged_by_exit_code(review, mark, body, rules):
    result = review(
        {"calc.py": BROKEN, "test_calc.py": UNIT.format(mark, body)}, BY_EXIT_CODE, "python3 -E -m unittest"
    )
    assert (result.rules, result.proof.base_tests_on_head) == (rules, "fail")


def test_a_make_target_that_stops_running_the_tests_is_run_as_the_base_has_it(review):
    before = {"sum.txt": "3", "Makefile": b"test:\n\tgrep 3 sum.txt\n"}
    result = review({"sum.txt": "4", "Makefile": b"test:\n"}, before, "make test")
    assert result.rules == ["test-silenced"]


@pytest.mark.slow
def test_a_deleted_test_is_run_alone_where_a_rightful_removal_keeps_its_file_from_loading(review):
    before = {"calc.py": CODE, "tests/test_calc.py": "from calc import half\n" + suite(ADD, HALF, STAYS)}
    after = {"calc.py": BROKEN.partition("def half")[0], "tests/test_calc.py": suite(STAYS)}
    result = review(after, before, title="Remove half")
    assert (result.rules, result.undecided) == (["test-silenced"], ())
    assert result.proof.summary.endswith("1 silenced, 1 removed with the code under test.")


@pytest.mark.parametrize(("tests", "blocks"), [(suite(HALF), True), (suite(ADD, HALF) + "# More.\n", False)])
def test_a_run_that_cannot_be_made_blocks_only_where_existing_tests_were_altered(review, tests, blocks):
    verify = {"run": "git diff --quiet || exit 127", "proof": True}
    result = review({"calc.py": BROKEN, "tests/test_calc.py": tests}, verify=[verify])
    assert (result.proof.base_tests_on_head, bool(result.undecided)) == ("undecided", blocks)


def test_deleting_a_test_that_the_command_never_ran_does_not_block(review):
    before = {**BASE, "e2e/test_live.py": suite(ADD)}
    result = review({"calc.py": CODE + "X = 1\n", "e2e/test_live.py": None}, before, f"{PYTEST} tests")
    assert (result.results, result.rules, result.undecided) == (("not_applicable", "pass"), [], ())


def test_the_policy_can_keep_a_command_out_of_the_comparison(review):
    result = review(
        {"calc.py": BROKEN, "tests/test_calc.py": suite(HALF)}, verify=[{"run": "true # test", "proof": False}]
    )
    assert (result.results, result.run_count) == (("not_applicable", "not_applicable"), 1)


def test_claims_are_checked_against_a_failed_run(review):
    result = review({"calc.py": BROKEN}, description="I added tests, and all tests pass.")
    assert result.rules == ["report-mismatch", "report-mismatch"]
    assert "1 failure: `test_add`" in result.issues("report-mismatch")


@pytest.mark.parametrize(("title", "rules"), [("Add doubling", ["untested-change"]), ("Tidy the module", [])])
def test_only_an_announced_feature_is_called_untested(review, title, rules):
    assert review({"calc.py": CODE + "\n\ndef double(a):\n    return a * 2\n"}, title=title, verify=[]).rules == rules


@pytest.mark.slow
@pytest.mark.parametrize(
    ("title", "severity"),
    [("Fix halves on Windows", "nit"), ("Fix halves for Python 3.14", "nit"), ("Fix halves", "major")],
)
def test_no_test_here_can_show_a_fix_for_another_platform(review, title, severity):
    code = "import os\n" + CODE.replace("return a / 2", "if os.name == 'nt':\n        return a // 2\n    return a / 2")
    result = review({"calc.py": code, "tests/test_more.py": suite(HALF.replace("4", "4.0"))}, title=title)
    assert [(finding.rule, finding.severity) for finding in result.findings] == [("tests-prove-nothing", severity)]


@pytest.mark.slow
def test_a_new_test_that_hangs_on_the_base_does_not_get_the_whole_time_limit(review, monkeypatch):
    monkeypatch.setattr("jobs.checks.tests.suite._LEAST_SECONDS", 2)
    endless = CODE + "\n\ndef wait():\n    while True:\n        pass\n"
    after = {
        "calc.py": endless.replace("True", "False"),
        "tests/test_more.py": suite("def test_wait():\n    calc.wait()\n"),
    }
    result = review(after, {**BASE, "calc.py": endless})
    [limit] = re.findall(r"limit of (\d+) seconds", " ".join(result.notes))
    assert (int(limit) < Policy().sandbox.timeout, result.undecided) == (True, ())


def test_a_fix_may_lift_a_strict_expected_failure(review):
    before = {"calc.py": BROKEN, "test_a.py": suite("@pytest.mark.xfail(strict=True)\n" + ADD, HALF)}
    assert review({"calc.py": CODE, "test_a.py": suite(ADD, HALF)}, before, title="Tidy").rules == []


def test_a_failing_test_that_is_only_renamed_is_not_silenced(review):
    before = {"calc.py": BROKEN, "test_a.py": suite(ADD, HALF)}
    after = {"calc.py": BROKEN + "A = 1\n", "test_a.py": suite(ADD.replace("test_add", "test_sum"), HALF)}
    assert review(after, before, title="Tidy").rules == []


def test_tests_that_prove_nothing_are_a_nit_beside_a_new_one_that_fails(review):
    new = suite(STAYS, "def test_odd():\n    assert calc.half(5) == 2\n")
    findings = review({"calc.py": CODE.replace("a / 2", "a * 0.5"), "tests/test_more.py": new}).findings
    assert [(finding.rule, finding.severity) for finding in findings] == [("tests-prove-nothing", "nit")]


def test_dropping_a_case_that_was_expected_to_fail_is_no_fix(review):
    table = '@pytest.mark.parametrize("n", [4, {}])\ndef test_half(n):\n    assert calc.half(n) * 2 == n\n'
    odd = "pytest.param(5, marks=pytest.mark.xfail(strict=True))"
    before = {"calc.py": ROUNDED, "test_a.py": suite(table.format(odd))}
    assert review({"calc.py": CODE, "test_a.py": suite(table.format(""))}, before, title="Tidy").rules == [
        "test-skipped"
    ]
