"""CTest."""

from jobs.ecosystems.tool import Tool
from jobs.runners.base import TestRunner

CTEST = TestRunner(
    "ctest",
    "c",
    Tool(
        "ctest",
        "test",
        "cmake",
        select_options=("-R", "--tests-regex", "--rerun-failed"),
        idle_options=("-N", "--show-only"),
        takes_paths=False,
    ),
)
