import json

import pytest

from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.tool import SkipReason
from jobs.projects.tracer import CommandTracer
from tests.support.repos import Repo

SCRIPTS = {"pretest": "run-s lint:*", "lint:js": "eslint .", "test": "make -C api check", "loop": "npm run loop"}


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    files = {
        "package.json": json.dumps({"scripts": SCRIPTS}),
        "api/Makefile": "check: types\n\t./suite.sh\ntypes:\n\tmypy .\n",
        "api/suite.sh": "set -e\npython -m pytest\n",
    }
    with Repo(tmp_path_factory.mktemp("tracer") / "repo") as repo:
        yield CommandTracer(ProjectFiles(repo.snapshot(files), ()))


def test_package_scripts_make_targets_and_shell_scripts_are_followed_to_their_tools(tracer):
    trace = tracer.trace("npm test", ".")
    runs = [(run.folder, run.tool, run.kind) for run in trace.runs]
    assert runs == [(".", "eslint", "check"), ("api", "mypy", "check"), ("api", "pytest", "test")]
    assert trace.is_verification


def test_a_script_that_calls_itself_verifies_nothing(tracer):
    assert not tracer.trace("npm run loop", ".").is_verification


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("npm run absent", SkipReason.MISSING),
        ("make -C api absent", SkipReason.MISSING),
        ("prettier -w .", SkipReason.REWRITES),
        ("gofmt -w .", SkipReason.REWRITES),
        ("tsc -w", SkipReason.NEVER_ENDS),
        ("eslint -w .", None),
        ("./wrapper --updateSnapshot", SkipReason.REWRITES),
        ("ruff format .", SkipReason.REWRITES),
        ("ruff format --check .", None),
        ("uv run --with other pytest", SkipReason.DOWNLOADS),
    ],
)
def test_a_short_option_counts_for_its_own_tool_and_a_long_one_for_any(tracer, command, reason):
    assert tracer.trace(command, ".").skip_reason == reason
