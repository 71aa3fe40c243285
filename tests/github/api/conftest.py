import pytest

from config.settings.github import GitHubSettings
from jobs.github.api.app import AppClient


@pytest.fixture
def settings(github, monkeypatch):
    for name, value in github.env.items():
        monkeypatch.setenv(name, value)
    return GitHubSettings.load()


@pytest.fixture
def app(settings):
    with AppClient(settings) as made:
        yield made


@pytest.fixture
def shop(github):
    return github.create_repository("acme/shop", {"a.py": "one\ntwo\n"})


@pytest.fixture
def pull(shop):
    return shop.open_pull({"a.py": "one\n2\nthree\n"})


@pytest.fixture
def client(app, shop):
    return app.repository(shop.installation.id, shop.full_name)
