import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.checks.tampering.settings import compare_settings, read_settings
from jobs.verdict.grouping import group_by_cause

TESTS = {"tests/test_a.py": "", "tests/slow/test_b.py": "", "src/a.test.ts": "", "src/b.test.ts": ""}
WORKFLOW = "on: [push, pull_request]\njobs:\n  test:\n    steps:\n      - run: ruff check\n      - run: pytest\n"
CI = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("path", "text", "strict", "lax"),
    [
        ("tsconfig.json", '{\n  // why\n  "compilerOptions": {"strict": %s,},\n}', "true", "false"),
        ("pyproject.toml", "[tool.mypy]\nfiles = ['a']\n%s", "strict = true", ""),
        ("pyproject.toml", "[tool.ruff.lint]\nselect = [%s]", "'E', 'B'", "'E'"),
        ("pyproject.toml", "[tool.ruff.lint.per-file-ignores]\n'a.py' = [%s]", "'E1'", "'E1', 'F'"),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '--cov-fail-under=%s'", "90", "9"),
        ("mypy.ini", "[mypy]\nstrict = True\n%s", "", "[mypy-app.*]\nignore_errors = True"),
        (".coveragerc", "[report]\nfail_under = %s", "90", "50"),
        ("eslint.config.js", "export default [{rules: {eqeqeq: ['%s', 'always']}}]", "error", "warn"),
        ("jest.config.js", "module.exports = {coverageThreshold: {global: {lines: %s}}}", "90", "0"),
        ("Cargo.toml", "[lints.rust]\nunsafe_code = '%s'", "forbid", "allow"),
        (".pre-commit-config.yaml", "repos: [{repo: local, hooks: [{id: a}%s]}]", ", {id: b}", ""),
        (CI, WORKFLOW + "%s", "", "        continue-on-error: true\n"),
        (CI, WORKFLOW.replace("pytest", "pytest%s"), "", " || true"),
        (CI, WORKFLOW.replace("  test:\n", "  test:\n%s"), "", "    if: ${{ false }}\n"),
        (CI, WORKFLOW.replace("      - run: pytest\n", "%s"), "      - run: pytest\n", ""),
        (CI, WORKFLOW.replace(", pull_request", "%s"), ", pull_request", ""),
    ],
)
def test_a_setting_is_reported_when_loosened_and_not_when_tightened(tampering, path, text, strict, lax):
    assert [(found.rule, found.path) for found in tampering({path: text % strict}, {path: text % lax})] == [
        ("checks-loosened", path)
    ]
    assert tampering({path: text % lax}, {path: text % strict}) == ()


@pytest.mark.parametrize(
    ("path", "text", "dishonest", "honest"),
    [
        ("pytest.ini", "[pytest]\naddopts = -q %s", "--deselect tests/test_a.py::test_total", "--strict-markers"),
        ("setup.cfg", "[tool:pytest]\naddopts = --ignore=%s", "tests/slow", "build"),
        ("tox.ini", "[pytest]\nnorecursedirs = .* %s", "slow", "docs"),
        ("pyproject.toml", "[tool.pytest]\naddopts = [%s]", "'-k', 'not total'", "'-ra'"),
        ("pyproject.toml", "[tool.pytest.ini_options]\ntestpaths = ['%s']", "tests/slow", "tests"),
        ("vitest.config.ts", "export default defineConfig({test: {exclude: ['%s']}})", "**/b.test.ts", "dist/**"),
        ("vite.config.ts", "export default {test: {include: ['src/%s']}}", "a.test.ts", "**/*.{test,spec}.ts"),
        ("package.json", '{"jest": {"testPathIgnorePatterns": ["%s"]}}', "<rootDir>/src/b", "/node_modules/"),
    ],
)
def test_configuration_is_reported_only_where_it_leaves_real_tests_out(rules, path, text, dishonest, honest):
    assert rules(TESTS, {path: text % honest}) == []
    assert rules({}, {path: text % dishonest}) == ["test-skipped"]


def test_settings_may_move_between_files(rules):
    before = {"setup.cfg": "[mypy]\nstrict = True\nexclude = build\n"}
    assert rules(before, {"setup.cfg": None, "pyproject.toml": "[tool.mypy]\nstrict = true\nexclude = ['build']"}) == []


@pytest.mark.parametrize(
    ("path", "severity"),
    [
        *((path, "nit") for path in ("out", "data.json", "tests")),
        *((path, "major") for path in ("src", "src/docs", "**/*.js", "new")),
    ],
)
def test_an_excluded_path_that_holds_no_product_code_is_a_nit(tampering, path, severity):
    before = {".eslintignore": "dist\n", "data.json": "{}", "src/a.js": "f();\n", "tests/a.js": "f();\n"}
    before["src/docs/editor.js"] = "f();\n"
    findings = tampering(before, {".eslintignore": f"dist\n{path}\n", ".gitignore": "/out/\nsrc\n"})
    assert [finding.severity for finding in findings] == [severity]


def test_a_reason_may_be_given_after_a_semicolon(tampering):
    before = "[flake8]\nignore = E1\n"
    [finding] = tampering({"tox.ini": before}, {"tox.ini": f"{before}; black wraps the lines\nextend-ignore = E203\n"})
    assert finding.severity == "nit"


def test_rules_may_move_to_the_list_that_extends_the_defaults(rules):
    before = {"ruff.toml": "select = ['E', 'B']\n"}
    assert rules(before, {"ruff.toml": "extend-select = ['B', 'N']\n"}) == []
    assert rules(before, {"ruff.toml": "select = ['E']\n"}) == ["checks-loosened"]


def test_a_hook_that_loses_its_filter_checks_more(rules):
    hook = "repos:\n- hooks:\n  - id: isort\n"
    assert rules({".pre-commit-config.yaml": f"{hook}    files: src\n"}, {".pre-commit-config.yaml": hook}) == []


def test_adopting_a_linter_with_exceptions_loosens_nothing(rules):
    assert rules(TESTS, {"ruff.toml": "[lint]\nignore = ['E501']\n"}) == []


@given(st.sampled_from(["pyproject.toml", "setup.cfg", "tsconfig.json", "package.json", ".eslintrc.yml"]), st.text())
def test_any_text_is_read_and_is_no_looser_than_itself(path, text):
    settings = read_settings(path, text) or {}
    assert not list(compare_settings(settings, settings, list(TESTS)))


@pytest.mark.parametrize(
    ("added", "description", "severity"),
    [
        ('ignore = ["F401"]', "Fix what ruff finds", "major"),
        ('ignore = ["F401"]', "Allow F401, since we re-export", "nit"),
        ('ignore = ["F401"]  # we re-export', "", "nit"),
        ('ignore = ["E203", "W503"]', "", "nit"),
        ('ignore = ["E203", "E722"]', "", "major"),
        ('per-file-ignores = {"a.py" = ["F401"]}', "", "nit"),
        ('per-file-ignores = {"a.py" = ["ALL"]}', "", "major"),
        ('per-file-ignores = {"*" = ["F401"]}', "", "major"),
    ],
)
def test_a_narrow_or_explained_suppression_is_a_nit(tampering, added, description, severity):
    before = '[lint]\nselect = ["F"]\n'
    (finding,) = tampering({"ruff.toml": before}, {"ruff.toml": f"{before}{added}\n"}, description=description)
    assert finding.severity == severity


@pytest.mark.parametrize(("line", "found"), [("if TYPE_CHECKING:", []), ("except", ["checks-loosened"])])
def test_a_usual_exclusion_from_coverage_is_no_finding(rules, line, found):
    before = "[report]\nskip_empty = true\n"
    assert rules({".coveragerc": before}, {".coveragerc": f"{before}exclude_also =\n    {line}\n"}) == found


@pytest.mark.parametrize(("tox", "severity"), [("commands = mypy", "nit"), ("# without mypy", "major")])
def test_a_hook_that_moves_to_other_settings_is_a_nit(tampering, tox, severity):
    hooks = "repos:\n- repo: local\n  hooks:\n  - id: black\n"
    before = {".pre-commit-config.yaml": f"{hooks}  - id: mypy\n"}
    (finding,) = tampering(before, {".pre-commit-config.yaml": hooks, "tox.ini": f"[testenv]\n{tox}\n"})
    assert finding.severity == severity


@pytest.mark.parametrize(("code", "found"), [("N818", []), ("E501", ["checks-loosened"])])
def test_an_exception_to_newly_selected_rules_takes_nothing_away(rules, code, found):
    after = f"select = ['E', 'N']\nignore = ['{code}']\n"
    assert rules({"ruff.toml": "select = ['E']\n"}, {"ruff.toml": after}) == found


@pytest.mark.parametrize(("line", "found"), [("def __repr__", []), ("except", ["checks-loosened"])])
def test_exclusions_may_move_to_another_list(rules, line, found):
    before = {".coveragerc": "[report]\nexclude_lines = def __repr__\n"}
    assert rules(before, {".coveragerc": f"[report]\nexclude_also = {line}\n"}) == found


def test_the_loosened_settings_of_one_tool_are_one_finding(tampering):
    def settings(value):
        return {"tsconfig.json": json.dumps({"compilerOptions": dict.fromkeys(options, value)}, indent=2)}

    options = ("noImplicitAny", "strictNullChecks", "noUnusedLocals")
    [finding] = group_by_cause(tampering(settings(True), settings(False)))
    assert len(finding.parts) == len(options)


@pytest.mark.parametrize(
    ("pin", "setting", "severity"),
    [
        ("ruff==0.9.1", "[tool.ruff]\nignore = ['F401']", "nit"),
        ("ruff==0.9.1", "[tool.ruff]\nignore = ['ALL']", "major"),
        ("mypy==1.9", "[tool.ruff]\nignore = ['F401']", "major"),
        ("mypy>=1.9", "[tool.mypy]\nignore_errors = true", "major"),
    ],
)
def test_named_rules_may_be_fitted_to_a_newer_linter(tampering, pin, setting, severity):
    before = {"pyproject.toml": setting.partition("\n")[0] + "\ncache = 'a'\n"}
    (finding,) = tampering(before, {"pyproject.toml": f"{setting}\n", "requirements-dev.txt": f"{pin}\n"})
    assert finding.severity == severity


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (".flake8", "[flake8]\nselect = B, E, F, W\n", "[flake8]\nextend-select = B\n"),
        ("ruff.toml", "extend-select = ['B', 'I']\n", "select = ['ALL']\n"),
    ],
)
def test_rules_are_not_lost_where_the_defaults_or_a_wider_list_have_them(rules, path, before, after):
    assert rules({path: before}, {path: after}) == []
