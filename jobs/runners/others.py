"""Runners that have no probe. Their exit code, and any count that they print, is all that a run shows."""

from jobs.runners.base import TestRunner
from jobs.runners.node import NodeRunner

OTHERS = (
    TestRunner("unittest", "python", "python", test_count=r"Ran (\d{1,9}) tests?\b"),
    NodeRunner(
        "mocha",
        config_files=r"\.mocharc.*",
        test_count=r"(\d{1,9}) (?:passing|failing)\b",
        manifest_sections={"package.json": ("mocha",)},
    ),
    NodeRunner("ava", config_files=r"ava[.-].*", manifest_sections={"package.json": ("ava",)}),
    NodeRunner("tap", config_files=r"\.taprc.*", manifest_sections={"package.json": ("tap",)}),
    NodeRunner("karma", config_files=r"karma[.-].*"),
    TestRunner("rspec", "ruby", config_files=r"\.rspec.*", test_count=r"(\d{1,9}) examples?\b"),
    TestRunner("phpunit", "php", config_files=r"phpunit\.xml.*"),
)
