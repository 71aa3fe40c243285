"""Runners that have no probe. Their exit code, and any count that they print, is all that a run shows."""

from jobs.ecosystems.python.settings import module_file
from jobs.ecosystems.tool import STRICT, Tool, ToolSettings
from jobs.runners.base import TestRunner
from jobs.runners.node import NodeRunner, runner_settings

_ON_PYTHON = ("py.test", "nose2")
_ON_NODE = ("tape", "uvu", "jasmine", "borp", "bun test", "react-scripts test")

JUNIT_XML = TestRunner("junit-xml", "", ids_are_files=False)  # whichever wrote the files that the policy names

OTHERS = (
    JUNIT_XML,
    TestRunner(
        "unittest",
        "python",
        Tool("unittest", "test", "python", unrelated_options=("-t",)),
        ToolSettings("unittest", stand_in=module_file("unittest")),
        test_count=r"Ran (\d{1,9}) tests?\b",
    ),
    NodeRunner(
        "mocha",
        tool=Tool("mocha", "test", "node", wait_options=("-w",)),
        settings=runner_settings("mocha")._replace(
            files=r"\.mocharc\.\w+",
            strict=f"{STRICT}|forbid-?[oO]nly",
            finds_tests="spec",
            picks_tests="grep|fgrep",
            skip_options=("-g", "--grep", "--fgrep", "--ignore", "--exclude"),
        ),
        test_count=r"(\d{1,9}) (?:passing|failing)\b",
        config_files=r"\.mocharc.*",
        manifest_sections={"package.json": ("mocha",)},
    ),
    NodeRunner(
        "ava",
        tool=Tool("ava", "test", "node", rewrite_options=("-u",), wait_options=("-w",)),
        config_files=r"ava[.-].*",
        manifest_sections={"package.json": ("ava",)},
    ),
    NodeRunner(
        "tap", tool=Tool("tap", "test", "node"), config_files=r"\.taprc.*", manifest_sections={"package.json": ("tap",)}
    ),
    NodeRunner("karma", config_files=r"karma[.-].*"),
    *(TestRunner(name, "python", Tool(name, "test", "python")) for name in _ON_PYTHON),
    *(NodeRunner(name, tool=Tool(name, "test", "node")) for name in _ON_NODE),
)
