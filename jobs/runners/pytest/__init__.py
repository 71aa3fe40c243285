"""pytest."""

import ast

from jobs.ecosystems.python.settings import module_file
from jobs.ecosystems.tool import EXCLUDES, STRICT, Tool, ToolSettings
from jobs.languages.source import Source
from jobs.runners.base import ReproductionCommand, TestId, TestRunner

_IMPORT_ERROR = "ImportError|No module named|cannot import name"
_REPRODUCTION = ReproductionCommand(
    "python -m pytest -q --tb=short -o addopts= -p no:cacheprovider {file}",
    r"\.py",
    missing_name=f"{_IMPORT_ERROR}|ModuleNotFoundError|has no attribute|unexpected keyword argument",
    load_error=f"{_IMPORT_ERROR}|SyntaxError|IndentationError",
    ran_nothing=r"^\s*\d+ (?:skipped|xfailed)",
)


class Pytest(TestRunner):
    def match(self, test_id: TestId, source: Source, name: tuple[str, ...]) -> int:
        without_parameters = (*test_id.name[:-1], test_id.name[-1].partition("[")[0])
        return super().match(test_id._replace(name=without_parameters), source, name)


def _validate_script(code: str) -> str | None:
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None  # its run will show that it is broken
    if all(map(_only_defines, statements)):
        return "the `python` runner calls no function by itself, so this test would pass unrun"
    return None


def _only_defines(statement: ast.stmt) -> bool:
    definitions = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, definitions)


PYTEST = Pytest(
    "pytest",
    "python",
    Tool(
        "pytest",
        "test",
        "python",
        rewrite_options=("--snapshot-update",),
        wait_options=("--pdb", "--looponfail"),
        select_options=("--lf", "--last-failed"),
        idle_options=("--collect-only", "--co"),
        unrelated_options=("-p",),
    ),
    ToolSettings(
        "pytest",
        files=r"\.?pytest\.(?:ini|toml)",
        grouping_keys=("ini_options",),
        line_lists=("addopts", "filterwarnings"),
        strict=f"{STRICT}|xfail_strict",
        excludes=f"{EXCLUDES}|norecursedirs",
        test_files=r"(?:^|/)test_[^/]*\.py$|_test\.py$",
        test_helpers=r"(?:conftest|__init__)\.\w+$",
        finds_tests="testpaths|python_files",
        picks_tests="python_functions",
        arguments="addopts",
        coverage_option=r"--cov-fail-under[= ](\d+)",
        skip_options=("-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--lf", "--last-failed"),
        no_op_options=("--collect-only", "--co", "--setup-plan", "--setup-only", "--fixtures"),
        stand_in=module_file("pytest"),
        variables={"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""},
    ),
    probe_files=(
        ("attach.sh", "pytest/attach.sh"),
        ("python/verdictbot_probe.py", "pytest/plugin.py"),
        # An installed plugin is simply not found where PYTHONPATH is reset. One in PYTEST_PLUGINS would be an error.
        ("python/verdictbot_probe-1.dist-info/METADATA", "pytest/METADATA"),
        ("python/verdictbot_probe-1.dist-info/entry_points.txt", "pytest/entry_points.txt"),
    ),
    test_variable="PYTEST_CURRENT_TEST",
    names_the_suite=True,
    config_files=r"\.?pytest\.(?:ini|toml)|tox\.ini",
    setup_files=r"(?:^|/)(?:site|user)customize\.py$",
    manifest_sections={"pyproject.toml": ("[tool.pytest",), "setup.cfg": ("[tool:pytest",)},
    overrides_class="jobs.runners.pytest.overrides:PytestOverrides",
    reproductions={
        "pytest": _REPRODUCTION,
        # A plain script, for a project that does not have pytest.
        "python": _REPRODUCTION._replace(template="env PYTHONPATH=.:src python {file}", validate=_validate_script),
    },
)
