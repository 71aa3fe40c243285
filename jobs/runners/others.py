"""Runners that have no probe. A run shows their exit code, and any JUnit XML, TAP or count that they give."""

from jobs.ecosystems.tool import Tool
from jobs.runners.base import TestRunner
from jobs.runners.node import NodeRunner

_ON_PYTHON = ("py.test", "nose2")
_ON_NODE = ("tape", "uvu", "jasmine", "borp", "react-scripts test")

JUNIT_XML = TestRunner("junit-xml", "", ids_are_files=False)  # whichever wrote the files that the policy names
TAP = TestRunner("TAP", "", ids_are_files=False)  # whichever printed it

OTHERS = (
    JUNIT_XML,
    TAP,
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
