import os

import pytest

from config.settings.sandbox import SandboxSettings
from jobs.sandbox.bubblewrap import Bubblewrap
from jobs.sandbox.containers import Containers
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
def backend_settings(backend):
    if backend != "container":
        return {}
    return {"sandbox_image": os.environ["TEST_IMAGE"], "sandbox_engine": os.environ.get("TEST_ENGINE", "podman")}


@pytest.fixture
def make_sandbox(backend_settings, data_dir):
    def make(**given):
        settings = SandboxSettings(**{"data_dir": data_dir, **backend_settings, **given})
        return Containers(settings, settings.sandbox_image) if settings.sandbox_image else Bubblewrap(settings)

    return make


@pytest.fixture
def sandboxed(snapshot, make_sandbox):
    return lambda **settings: make_sandbox(**settings).session(snapshot)


@pytest.fixture
def any_session(backend, sandboxed, snapshot):
    with Unconfined().session(snapshot) if backend == "unconfined" else sandboxed() as session:
        yield session


def pytest_generate_tests(metafunc):
    """A test runs under each sandbox that isolates, or under all if it takes `any_session`, unless it names its own."""
    names_its_own = any(mark.args[0] == "backend" for mark in metafunc.definition.iter_markers("parametrize"))
    if "backend" in metafunc.fixturenames and not names_its_own:
        isolating = ["bubblewrap", pytest.param("container", marks=pytest.mark.containers)]
        metafunc.parametrize(
            "backend", [*isolating, "unconfined"] if "any_session" in metafunc.fixturenames else isolating
        )
