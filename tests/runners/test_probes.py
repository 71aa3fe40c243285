"""What the probes record, and what they leave alone, with the real runners in the real sandbox."""

import shutil

import pytest

from jobs.runners.base import TestId
from jobs.sandbox.probing import run_all_tests, run_probed
from tests.runners.probed import command, statuses

NODE_TEST = "require('node:test').it('%s', () => { %s });"


def test_a_runner_that_a_test_starts_is_not_recorded(checkout_of):
    starts_node = "import subprocess\ndef test_outer():\n    assert subprocess.call(['node', '--test']) == 1\n"
    checkout = checkout_of({"test_a.py": starts_node, "a.test.js": NODE_TEST % ("inner", "throw 1")})
    run = run_probed(checkout, command("python -m pytest"))
    assert (run.runners, statuses(run)) == ({"pytest"}, {("test_a.py", "test_outer"): "passed"})


def test_only_the_chosen_files_run_and_a_failure_does_not_stop_the_next_runner(checkout_of):
    files = {"a.test.js": NODE_TEST % ("a", "throw 1"), "b.test.js": NODE_TEST % ("b", "")}
    checkout = checkout_of({**files, "test_c.py": "def test_c(): pass\n", "test_d.py": "def test_d(): pass\n"})
    both = command("node --test && python -m pytest")
    run = run_all_tests(checkout, both, ["a.test.js", "test_c.py"], exit_zero=True)
    assert statuses(run) == {("a.test.js", "a"): "failed", ("test_c.py", "test_c"): "passed"}


@pytest.mark.toolchains
@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_a_go_package_that_does_not_compile_breaks_only_its_own_tests(checkout_of):
    test = 'package %s\nimport (%s"testing")\nfunc TestIt(t *testing.T) { %s }\n'
    files = {
        "go.mod": "module calc\ngo 1.20\n",
        "a_test.go": test % ("calc", '_ "calc/bad"; ', ""),
        "bad/bad.go": "package bad\nvar A int = missing\n",
        "red/red_test.go": test % ("red", "", 't.Error("wrong")'),
    }
    run = run_probed(checkout_of(files), command("go test . ./red"))
    assert statuses(run) == {(".",): "broken", ("red", "TestIt"): "failed"}
    assert (run.status(TestId("a_test.go", ("TestIt",))), run.breakage("red/red_test.go")) == ("broken", None)
    assert [line.split()[1] for line in run.run.tail.split("\n") if line.startswith("FAIL\t")] == ["calc", "calc/red"]
