"""CTest. A result stands for a whole program, unless the build registers each of its tests."""

import posixpath
import re
from collections import defaultdict
from itertools import pairwise

from jobs.ecosystems.tool import Tool, ToolSettings
from jobs.formats import cmake
from jobs.formats.junit import JUnitCase
from jobs.runners.base import UNKNOWN_FILE, TestId, TestRunner
from jobs.runners.locate import SourceFiles

_GOOGLE_TEST = re.compile(r"([\w/]+)\.(\w+)(?:[/<](.*))?")
_FORGIVING = ("DISABLED", "WILL_FAIL", "SKIP_RETURN_CODE", "SKIP_REGULAR_EXPRESSION")
_DISCOVERS = ("gtest_discover_tests", "gtest_add_tests", "catch_discover_tests", "doctest_discover_tests")
_NO_FILE = "\0"


class CTest(TestRunner):
    def identify(self, case: JUnitCase, files: SourceFiles, report: str) -> TestId:
        if not (found := _GOOGLE_TEST.fullmatch(case.name)):
            is_program = re.fullmatch(r"[\w-]+", case.name)  # which is mostly named after its source
            return TestId((is_program and files.by_class(case.name)) or UNKNOWN_FILE, (case.name,))
        suite, name, parameter = found.groups()
        return TestId(UNKNOWN_FILE, (suite, f"{name}[{parameter}]" if parameter else name))


def _test_settings(_: str, text: str) -> dict[str, list[str]]:
    """The sources of the programs that run as tests, and the tests whose failure is forgiven."""
    commands = cmake.commands(text)
    sources = {words[0]: words[1:] for name, words in commands if name == "add_executable" and words}
    settings = defaultdict(list, add_test=[_NO_FILE])  # an empty list would stand for every test file
    for name, words in commands:
        if name in ("add_test", *_DISCOVERS):
            programs = (re.split(r"[/:]", word.removesuffix(">"))[-1] for word in words)
            files = (file for program in programs for file in sources.get(program, ()) if "." in file)
            settings["add_test"] += (f"/{posixpath.basename(file)}" for file in files)
        if name in ("set_tests_properties", *_DISCOVERS) or (name, *words[:1]) == ("set_property", "TEST"):
            tests = [word for word in words if not word.isupper() and not word.isdigit()] or [name]
            for key, value in pairwise(words):
                if key in _FORGIVING and value.upper() not in ("OFF", "FALSE", "NO", "0"):
                    settings[key] += tests
    return settings


CTEST = CTest(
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
    ToolSettings(
        "CTest",
        files=r"CMakeLists\.txt",
        parse=_test_settings,
        may_be_among_tests=True,
        test_files=r"\.(?:c|cc|cpp|cxx)$",
        finds_tests="add_test",
        picks_tests="|".join(_FORGIVING),
        excludes="",
        skip_options=("--exclude-regex", "--tests-regex", "--label-exclude", "--gtest_filter"),
        no_op_options=("--show-only",),
        variables={"GTEST_FILTER": ""},
    ),
    probe_files=(("bin/ctest", "ctest/shim.sh"),),
    ids_are_files=False,
    reports_programs=True,
    compile_error=r"(\S+\.(?:c|cc|cpp|cxx)):\d+:\d+: (?:fatal )?error: ",
    config_files=r"CMakeLists\.txt",
)
