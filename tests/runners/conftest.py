from contextlib import ExitStack

import pytest

from tests.checks.tests.sandboxed_review import make_sandbox
from tests.runners.probed import open_checkout


@pytest.fixture
def checkout_of(repo, tmp_path):
    sandbox = make_sandbox(tmp_path / "data")
    with ExitStack() as stack:
        yield lambda files: stack.enter_context(open_checkout(repo, sandbox, files))
