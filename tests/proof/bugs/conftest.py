from tests.fakes.model.fixtures import fake_model  # noqa: F401
