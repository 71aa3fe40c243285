"""Import `fake_model` into a conftest.py to use it."""

import pytest

from tests.fakes.model.server import FakeModel


@pytest.fixture
def fake_model(monkeypatch):
    with FakeModel() as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        yield fake
    assert not fake.faults, "The fake model refused requests:\n" + "\n".join(fake.faults)
