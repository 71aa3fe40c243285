import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def released():
    """What `record.py` saved from release 0.1.0 (commit 6008e3b)."""
    return json.loads(Path(__file__).with_name("0.1.0.json").read_text(encoding="utf-8"))
