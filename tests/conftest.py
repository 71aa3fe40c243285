import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.repos import Repo

pytest_plugins = [
    "tests.fakes.github.fixtures",
    "tests.fakes.model.fixtures",
    "tests.support.cli",
    "tests.support.queue",
    "tests.team.team_repo",
]

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "VERDICTBOT_")) or name in ("GH_TOKEN", "GITHUB_TOKEN"):
        del os.environ[name]


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("VERDICTBOT_DATA_DIR", str(tmp_path_factory.mktemp("data")))
    monkeypatch.setenv("VERDICTBOT_SANDBOX_FETCH_RUNTIMES", "false")


@pytest.fixture
def repo(tmp_path):
    with Repo(tmp_path / "repo") as made:
        yield made
