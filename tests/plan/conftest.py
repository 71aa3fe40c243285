import pytest

from tests.plan.support import PlanRepo, approve_everything


@pytest.fixture
def plans(repo):
    return PlanRepo(repo)


@pytest.fixture
def model(fake_model, monkeypatch):
    """A model that finds nothing wrong until a test scripts otherwise."""
    monkeypatch.setenv("VERDICTBOT_MODEL_RETRIES", "0")
    approve_everything(fake_model)
    return fake_model
