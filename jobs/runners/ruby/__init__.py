"""minitest, test-unit and RSpec."""

from jobs.ecosystems.tool import Tool
from jobs.runners.base import TestRunner

RSPEC = TestRunner(
    "rspec",
    "ruby",
    Tool("rspec", "test", "ruby", select_options=("-e", "--example", "--only-failures"), switches=("--color",)),
    config_files=r"\.rspec.*",
    test_count=r"(\d{1,9}) examples?\b",
)
