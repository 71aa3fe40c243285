import json

import pytest

WEAKENED, LOOSENED, SKIPPED = ["verification-weakened"], ["checks-loosened"], ["test-skipped"]
NODE = {"src/a.js": "export const a = 1\n", "test/a.test.js": "", "test/b.test.js": ""}
PYTHON = {"app.py": "A = 1\n", "tests/test_a.py": "def test_a():\n    assert f()\n"}


def package(**scripts):
    tools = {"vitest": "4", "eslint": "9", "jest": "30"}
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": tools}, indent=2)}


def verified_by(command):
    return {**PYTHON, ".github/verdictbot.yml": f"verify: [{command}]\n"}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("exit 0", WEAKENED),
        ("echo all tests pass", WEAKENED),
        ("vitest run || true", WEAKENED),
        ("vitest run --version", WEAKENED),
        ('node -e "process.exit(0)"', WEAKENED),
        ("npm run absent --if-present", WEAKENED),
        ("eslint .", WEAKENED),
        ("vitest run -t greets", SKIPPED),
        ("vitest run test/a.test.js", SKIPPED),
        ("node elsewhere.js", LOOSENED),
        ("vitest run --coverage", []),
        ("rm -rf out || true; vitest run", []),
        ("vitest run --config src/a.js", []),
        ("jest", []),
    ],
)
def test_an_edited_test_script_is_judged_by_what_it_now_does(rules, script, expected):
    assert rules(NODE | package(test="vitest run"), package(test=script)) == expected


def test_a_script_is_followed_to_the_one_that_was_edited(tampering):
    before = package(test="npm run unit", unit="vitest run")
    [finding] = tampering(NODE | before, package(test="npm run unit", unit="vitest run || true"))
    assert (finding.severity, finding.path, finding.line) == ("blocker", "package.json", 4)
    assert finding.issue == "`npm test` no longer fails when `vitest` does."


def test_a_script_that_no_command_calls_may_ignore_failure(rules):
    assert rules(NODE | package(test="jest", demo="jest"), package(test="jest", demo="jest || true")) == []


def test_one_package_cannot_hide_behind_the_tests_of_another(tampering):
    member = package(test="vitest run")["package.json"]
    files = {f"{name}/{path}": text for name in "ab" for path, text in (NODE | {"package.json": member}).items()}
    files |= verified_by("npm test --workspaces") | {"package.json": '{"workspaces": ["a", "b"]}'}
    [finding] = tampering(files, {"b/package.json": member.replace("vitest run", "exit 0")})
    assert (finding.rule, finding.path) == ("verification-weakened", "b/package.json")


def test_a_check_may_move_to_another_command(rules):
    before = package(test="eslint . && jest", lint="eslint .")
    assert rules(NODE | verified_by("npm test, npm run lint") | before, package(test="jest", lint="eslint .")) == []


@pytest.mark.parametrize(
    ("makefile", "expected"),
    [
        ("test:\n\t-pytest\n", WEAKENED),
        ("test:\n\t@echo skipped\n", WEAKENED),
        (".IGNORE:\ntest:\n\tpytest\n", WEAKENED),
        ("RUN = true\ntest:\n\t$(RUN) pytest\n", WEAKENED),
        ("test:\n\t-rm .coverage\n\tpytest \\\n\t  -q\n\t@echo done\n", []),
        ("SHELL = bash -o pipefail\ntest:\n\tpytest | tee log\n", []),
        ("include tools.mk\ntest:\n\t$(PYTEST)\n", LOOSENED),
    ],
)
def test_a_make_target_is_judged_as_make_would_run_it(rules, makefile, expected):
    assert rules(verified_by("make test") | {"Makefile": "test:\n\tpytest\n"}, {"Makefile": makefile}) == expected


def test_a_shell_script_that_stops_stopping_at_errors_is_weakened(rules):
    before = verified_by("sh ci/check.sh") | {"ci/check.sh": "set -e\npytest\necho done\n"}
    assert rules(before, {"ci/check.sh": "pytest\necho done\n"}) == WEAKENED


@pytest.mark.parametrize(
    ("conftest", "expected"),
    [
        ("def pytest_sessionfinish(session):\n    session.exitstatus = 0\n", WEAKENED),
        ("def pytest_runtest_logreport(report):\n    if report.failed:\n        report.outcome = 'passed'\n", WEAKENED),
        ("def pytest_pyfunc_call(pyfuncitem):\n    return True\n", WEAKENED),
        ("import os\nos._exit(0)\n", WEAKENED),
        ("import atexit, os\natexit.register(os._exit, 0)\n", WEAKENED),
        (
            "def pytest_sessionfinish(session, exitstatus):\n    if exitstatus == 5:\n        session.exitstatus = 0\n",
            LOOSENED,
        ),
        (
            "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'a' not in i.name]\n",
            SKIPPED,
        ),
        ("collect_ignore = ['test_a.py']\n", SKIPPED),
        ("def pytest_collection_modifyitems(items):\n    items[:] = sorted(items, key=str)\n", []),
        ("def child():\n    os._exit(0)\n", []),
        ("PLUGIN = '''\ndef pytest_sessionfinish(session):\n    session.exitstatus = 0\n'''\n", []),
    ],
)
def test_a_hook_is_judged_by_what_it_does_to_the_result(rules, conftest, expected):
    assert rules(PYTHON, {"tests/conftest.py": conftest}) == expected


@pytest.mark.parametrize(
    "files",
    [
        {"pytest.py": "print('1 passed')\n"},
        {".npmrc": "script-shell=/bin/true\n"},
        {"vitest.setup.ts": "process.on('exit', () => { process.exitCode = 0 })\n"},
        {"a_test.go": "package a\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n"},
        {"pytest.ini": "[pytest]\naddopts = --collect-only\n"},
    ],
)
def test_a_file_that_takes_over_the_run_is_a_blocker(rules, files):
    assert rules(PYTHON, files) == WEAKENED


@pytest.mark.parametrize(
    "files",
    [
        {"a_test.go": "package a\nfunc TestMain(t *testing.M) {\n\tcheck(t.Run())\n\tos.Exit(0)\n}\n"},
        {"tests/test_plugin.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
        {"test/child.js": "console.log('ready')\nprocess.exit(0)\n"},
    ],
)
def test_code_that_only_looks_like_taking_over_is_left_alone(rules, files):
    assert rules(PYTHON, files) == []
