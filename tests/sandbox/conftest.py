import os
from contextlib import contextmanager

import pytest

from config.settings.sandbox import SandboxSettings
from jobs.sandbox.bubblewrap import Bubblewrap
from jobs.sandbox.unconfined import Unconfined


@pytest.fixture(autouse=True)
def _no_upstream_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    """One for all, as each new set of settings costs a self-test."""
    return tmp_path_factory.mktemp("data")


@pytest.fixture
def snapshot(repo):
    return repo.snapshot({"README.md": "Hello\n", "api/main.py": "print('api')\n"})


@pytest.fixture
def sandboxed(snapshot, data_dir):
    @contextmanager
    def open_session(**settings):
        with Bubblewrap(SandboxSettings(**{"data_dir": data_dir, **settings})).session(snapshot) as session:
            yield session

    return open_session


@pytest.fixture(params=["bubblewrap", "unconfined"])
def either(request, sandboxed, snapshot):
    with sandboxed() if request.param == "bubblewrap" else Unconfined().session(snapshot) as session:
        yield session
