from contextlib import ExitStack

import pytest

from config.policy import Policy
from jobs.contracts.base import silent
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig
from tests.checks.tests.sandboxed_review import make_sandbox


@pytest.fixture
def checkout_of(repo, tmp_path):
    sandbox = make_sandbox(tmp_path / "data")
    with ExitStack() as stack:

        def open_checkout(files):
            change = repo.change({"README.md": ""}, files)
            config = SandboxConfig(lambda: sandbox, Policy().sandbox, [], change.base.commit, silent)
            return stack.enter_context(SandboxCheckout(config, change.head))

        yield open_checkout
