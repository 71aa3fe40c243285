"""PHPUnit, and Pest, which is built on it."""

from jobs.ecosystems.tool import Tool
from jobs.runners.base import TestRunner

PHPUNIT = TestRunner(
    "phpunit",
    "php",
    Tool("phpunit", "test", "php", aliases=("simple-phpunit",), select_options=("--filter",), switches=("--testdox",)),
    config_files=r"phpunit\.xml.*",
)
PEST = TestRunner("pest", "php", Tool("pest", "test", "php", switches=("--parallel", "--ci")))
