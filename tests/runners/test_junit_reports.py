"""JUnit XML that a command writes in the real sandbox."""

import pytest

from config.policy import Step
from jobs.contracts.requirements import Command
from jobs.formats.junit import JUnitCase
from jobs.runners.base import TestRunner
from jobs.runners.locate import SourceFiles
from jobs.runners.others import JUNIT_XML
from jobs.runners.registry import RUNNERS
from jobs.sandbox.probing import run_probed
from tests.runners.probed import statuses

GREEN = '<testsuite><testcase classname="tests.test_a" name="test_a"/></testsuite>'
RED = '<testsuite><testcase classname="tests.test_a" name="test_a"><failure/></testcase></testsuite>'
FILES = {"green.txt": GREEN, "red.txt": RED, "old/a.xml": GREEN, "tests/test_a.py": "def test_a(): pass\n"}


def run_with(checkout, script, *globs):
    return run_probed(checkout, Command(Step(run=script, junit=globs), "test"))


def test_only_a_readable_report_of_this_run_without_failures_passes(checkout_of):
    checkout = checkout_of(FILES)
    for script, glob, result, note in [
        ("mkdir out; cp green.txt out/a.xml", "out/*.xml", "pass", ""),
        ("true", "out/*.xml", "undecided", "`out/*.xml` matches only files that were there before"),
        ("cp green.txt out/a.xml", "out", "pass", ""),
        ("true", "old/a.xml", "undecided", "there before"),
        ("true", "**/none.xml", "undecided", "`**/none.xml` was not written"),
        ("cp red.txt out/a.xml", "**/a.xml", "fail", "records 1 failure"),
        ("cp green.txt out/a.xml; false", "out/*.xml", "fail", ""),
        ("cp green.txt out/a.xml; echo '<testsuite>' >out/b.xml", "out/*.xml", "undecided", "`out/b.xml` is not valid"),
        ("ln -s green.txt link.xml", "link.xml", "undecided", "`link.xml` is a link"),
        ("ln -s out linked; cp green.txt out/a.xml", "linked/a.xml", "undecided", "was not written"),
    ]:
        run = run_with(checkout, script, glob).run
        assert (run.result, note in (run.note or "")) == (result, True), (script, run.note)


def test_a_runners_own_reports_need_no_policy_and_those_of_samples_in_build_output_do_not_count(
    checkout_of, monkeypatch
):
    monkeypatch.setitem(RUNNERS, "own", TestRunner("own", "", junit=("**/made/*.xml",)))
    script = "mkdir -p tests/made copy/made; cp green.txt tests/made/a.xml; cp red.txt copy/made/a.xml"
    run = run_with(checkout_of(FILES), script)
    assert (run.runners, statuses(run)) == ({"own"}, {("tests/test_a.py", "test_a"): "passed"})


def test_a_test_that_a_probe_and_a_report_both_have_counts_once(checkout_of):
    run = run_with(checkout_of(FILES), "python -m pytest --junitxml=out.xml", "out.xml")
    assert (run.run.result, statuses(run)) == ("pass", {("tests/test_a.py", "test_a"): "passed"})


@pytest.mark.parametrize(
    ("classname", "name", "file", "expected"),
    [
        ("tests.test_a.TestB", "test_c[1]", "", ("b/tests/test_a.py", ("TestB", "test_c[1]"))),
        ("tests.test_a", "test_c(int)", "", ("b/tests/test_a.py", ("test_c",))),
        ("cart", "adds (twice)", "/sandbox/tree/web/a.test.js", ("web/a.test.js", ("cart", "adds (twice)"))),
        ("a.test.js", "adds", "", ("web/a.test.js", ("adds",))),
        ("smoke", "smoke", "", (".", ("smoke",))),
        ("Elsewhere", "adds", "", ("Elsewhere", ("adds",))),
    ],
)
def test_a_case_is_traced_to_its_source_file(classname, name, file, expected):
    files = SourceFiles(["a/tests/test_a.py", "b/tests/test_a.py", "web/a.test.js"])
    assert JUNIT_XML.identify(JUnitCase(classname, name, file, (), "passed"), files, "b/out/a.xml") == expected
