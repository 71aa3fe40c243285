import pytest


@pytest.fixture
def github(tmp_path_factory):
    """A fake GitHub of the test's own. A request that broke one of its rules fails the test."""
    from tests.fakes.github.host import FakeGitHub  # here, so that runs without GitHub do not pay for its imports

    with FakeGitHub(tmp_path_factory.mktemp("github")) as fake:
        yield fake
    assert not fake.violations, "\n".join(fake.violations)
