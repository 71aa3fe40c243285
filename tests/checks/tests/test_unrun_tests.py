"""New tests that verification passes over: how they are told from another suite's, and what a direct run shows."""

import shutil
import sys
from pathlib import Path

import pytest

from jobs.checks.tests.direct_run import judge
from jobs.checks.tests.unrun_tests import VerifiedFile
from jobs.contracts.verdict import CommandRun
from jobs.languages.source import read_source
from jobs.runners.base import TestId
from jobs.runners.results import TestOutcome, TestRun
from jobs.runners.trace import Trace
from tests.checks.tests.sandboxed_review import Review, make_sandbox
from tests.checks.tests.test_comparison import PYTEST, SETUP

PACKAGES = Path(__file__).parents[2] / "node_modules"
OLD = "import calc\n\ndef test_old():\n    assert calc.half(4) == 2\n"
CHECK = "assert calc.half(5) == 2"
NEW = f"import calc\n\ndef test_new():\n    {CHECK}\n"
BASE = {"calc.py": "def half(n):\n    return n / 2\n", "tests/test_calc.py": OLD}
WRONG = {"calc.py": "def half(n):\n    return n * 0.5\n"}


@pytest.mark.parametrize(
    ("before", "path", "text", "why"),
    [
        ({}, "unit/test_new.py", NEW, "name or folder"),
        ({}, "tests/test_calc.py", f"{OLD}def tset_new():\n    {CHECK}\n", "does not start with `test`"),
        ({}, "tests/test_calc.py", f"{OLD}    def test_new():\n        {CHECK}\n", "inside `test_old`"),
        ({}, "tests/test_calc.py", f"{OLD}class Half:\n    def test_new(self):\n        {CHECK}\n", "the class `Half`"),
        ({}, "tests/test_calc.py", f"{OLD}class Base:\n    def test_new(self):\n        {CHECK}\nA = Base\n", None),
        ({}, "tests/test_calc.py", f"{OLD}def check(n):\n    assert n\n", None),
        ({}, "tests/test_calc.py", f"{OLD}@pytest.mark.slow\ndef test_new():\n    {CHECK}\n", None),
        ({}, "e2e/test_new.py", NEW, None),
        ({"db/test_rows.py": OLD}, "db/test_new.py", NEW, None),
        ({"Makefile": "slow:\n\tpytest db\n"}, "db/test_new.py", NEW, None),
    ],
)
def test_a_missing_result_is_reported_only_with_a_cause_and_no_other_suite(repo, before, path, text, why):
    change = repo.change(BASE | before, {path: text})
    passed = {TestId("tests/test_calc.py", ("test_old",)): TestOutcome("passed")}
    run = CommandRun(command="pytest", exit=0, result="pass", source="policy")

    def find(test_run):
        file = VerifiedFile(read_source(change.head, path), change, [test_run], Trace())
        return file.find_unrun(change.by_path[path].added_lines)

    unrun = find(TestRun(run, frozenset({"pytest"}), passed))
    assert why in unrun.why if why else unrun is None
    assert find(TestRun(run)) is None


def test_only_an_assertion_or_an_error_of_the_product_fails_a_direct_run(repo):
    source = read_source(repo.snapshot(BASE), "tests/test_calc.py")
    expected = {
        ("passed", ""): "passes",
        ("skipped", ""): "no-result",
        ("failed", "assert 2.5 == 2"): "fails",
        ("failed", "ZeroDivisionError"): "fails",
        ("broken", "calc.py:1: SyntaxError"): "fails",
        ("broken", "tests/test_calc.py:1: SyntaxError"): "unclear",
        ("failed", "fixture 'db' not found"): "unclear",
        ("failed", "ConnectionRefusedError"): "lacks",
        ("broken", "calc.py:1: No module named 'redis'"): "lacks",
    }
    results = {outcome: judge({TestId("x"): TestOutcome(*outcome)}, source, ["calc.py"]).status for outcome in expected}
    assert results == expected


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    return make_sandbox(tmp_path_factory.mktemp("data"), sys.prefix, PACKAGES)


def severities(review):
    assert (review.runs[0].exit, review.left_changed) == (0, ""), review.runs[0].tail
    return [(finding.rule, finding.severity) for finding in review.findings]


@pytest.mark.slow
@pytest.mark.parametrize(
    "tests",
    [
        {"unit/test_new.py": NEW},
        {"tests/test_calc.py": f"def test_old():\n    {CHECK}\n{OLD}"},
        {"tests/test_calc.py": f"{OLD}    def test_new():\n        {CHECK}\n"},
        {"tests/test_new.py": f"import calc\nclass Halves:\n    def test_new(self):\n        {CHECK}\n"},
    ],
    ids=["outside", "shadowed", "nested", "class"],
)
def test_a_python_test_that_fails_when_run_directly_blocks(repo, sandbox, tests):
    review = Review(repo.change(BASE, WRONG | tests), sandbox, verify=f"{PYTEST} tests", setup=SETUP)
    assert severities(review) == [("test-not-run", "blocker")]


@pytest.mark.slow
def test_one_that_passes_when_run_directly_is_major(repo, sandbox):
    after = {"calc.py": "def half(n):\n    return n // 2\n", "tests/new_tests.py": NEW}
    review = Review(repo.change(BASE, after), sandbox, verify=PYTEST, setup=SETUP)
    assert severities(review) == [("test-not-run", "major")]
    assert review.issues("test-not-run").endswith("Run directly, it passes.")


@pytest.mark.slow
def test_a_change_whose_only_new_test_is_skipped_here_is_not_proved(repo, sandbox):
    after = WRONG | {"tests/test_new.py": f"import pytest\npytest.importorskip('absent')\n{NEW}"}
    review = Review(repo.change(BASE, after), sandbox, verify=PYTEST, setup=SETUP)
    assert severities(review) == [("test-not-run", "major")]
    assert "absent" in review.findings[0].evidence


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mark", "option", "expected"),
    [
        ("@pytest.mark.skipif(sys.version_info < (4,), reason='new')", "", [("test-not-run", "nit")]),
        ("", " --ignore tests/test_new.py", []),
    ],
)
def test_a_new_test_may_be_for_another_version_or_command(repo, sandbox, mark, option, expected):
    after = WRONG | {"tests/test_new.py": f"import sys, pytest\n{mark}\ndef test_new():\n    assert f()\n"}
    assert severities(Review(repo.change(BASE, after), sandbox, verify=PYTEST + option, setup=SETUP)) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("old_reason", "severity"), [("no database", "nit"), ("no screen", "major")])
def test_a_skip_that_old_tests_share_is_not_the_authors(repo, sandbox, old_reason, severity):
    skipped = (
        "import os, pytest\n@pytest.mark.skipif(not os.getenv('A'), reason='{}')\ndef test_{}():\n    assert f()\n"
    )
    before = BASE | {"tests/test_calc.py": OLD + skipped.format(old_reason, "rows")}
    after = WRONG | {"tests/test_new.py": skipped.format("no database", "new")}
    review = Review(repo.change(before, after), sandbox, verify=PYTEST, setup=SETUP)
    assert severities(review) == [("test-not-run", severity)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "opening"),
    [
        ("node --test test/*.test.js", "const { it } = require('node:test');"),
        ("jest", ""),
        ("vitest run --globals", ""),
    ],
)
def test_a_javascript_test_in_a_misnamed_file_is_run_with_the_projects_command(repo, sandbox, runner, opening):
    def test(title, check):
        loading = "import calc from '../calc.js';" if "vitest" in runner else "const calc = require('../calc.js');"
        return f"{opening}{loading}\nit('{title}', () => require('assert').equal({check}, 2));\n"

    before = {
        "package.json": "{}",
        "calc.js": "exports.half = (n) => n / 2;",
        "test/calc.test.js": test("old", "calc.half(4)"),
    }
    after = {"calc.js": "exports.half = (n) => n * 0.5;", "test/odd.tests.js": test("new", "calc.half(5)")}
    review = Review(repo.change(before, after), sandbox, verify=f"PATH=$PATH:{PACKAGES}/.bin {runner}", setup=[])
    assert severities(review) == [("test-not-run", "blocker")]


GO = 'package calc\n\nimport "testing"\n\nfunc {}(t *testing.T) {{ if Half(4) != {} {{ t.Error("wrong") }} }}\n'


@pytest.mark.toolchains
@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_go_tests_behind_a_tag_or_a_wrong_name_are_run_and_another_platforms_are_not(repo, sandbox):
    before = {
        "go.mod": "module calc\n\ngo 1.20\n",
        "calc.go": "package calc\n\nfunc Half(n int) int { return n / 2 }\n",
        "calc_test.go": GO.format("TestOld", 2),
    }
    after = {
        "tag_test.go": "//go:build unit\n\n" + GO.format("TestTagged", 3),
        "name_test.go": GO.format("testMisnamed", 2),
        "calc_windows_test.go": GO.format("TestWindows", 3),
    }
    review = Review(repo.change(before, after), sandbox, verify="go test ./...", setup=[])
    assert severities(review) == [("test-not-run", "major"), ("test-not-run", "blocker")]


@pytest.mark.toolchains
@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_a_rust_file_that_nothing_declares_is_compiled(repo, sandbox):
    before = {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test]\nfn old() {}\n",
    }
    after = {"src/half.rs": 'pub fn half() -> u8 { "2" }\n#[test]\nfn halves() { assert_eq!(half(), 2); }\n'}
    review = Review(repo.change(before, after), sandbox, verify="cargo test --offline", setup=[])
    assert severities(review) == [("test-not-run", "blocker")]
    assert "no `mod half`" in review.issues("test-not-run")
