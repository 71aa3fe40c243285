"""The unittest probe, in the real sandbox."""

import re

from jobs.sandbox.probing import run_all_tests, run_probed
from tests.runners.probed import command, statuses

CASES = """import subprocess, sys, unittest
class A(unittest.TestCase):
    def test_fails(self): self.assertEqual(1, 2)
    def test_starts_another(self): subprocess.call([sys.executable, "inner.py"], stderr=subprocess.DEVNULL)
    def test_subtests(self):
        for n in range(3):
            with self.subTest(n=n): self.assertTrue(n)
    @unittest.skip("no")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_expected(self): 1 / 0
    @unittest.expectedFailure
    def test_unexpected(self): pass
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): 1 / 0
    def test_unreached(self): pass
"""
ONE = "import unittest\nclass C(unittest.TestCase):\n    def test_it(self): %s\n"
FILES = {
    "tests/__init__.py": "",
    "tests/test_a.py": CASES,
    "tests/test_b.py": "import missing\n",
    "tests/test_c.py": ONE % "pass",
    "inner.py": ONE % "1 / 0" + "unittest.main()\n",
}


def test_every_kind_of_result_is_recorded_and_the_output_stays_the_same(checkout_of):
    checkout, suite = checkout_of(FILES), command("python -m unittest")
    run, plain = run_probed(checkout, suite), checkout.run(suite)
    assert {"::".join(name).removeprefix("tests/"): status for name, status in statuses(run).items()} == {
        "test_a.py::A::test_fails": "failed",
        "test_a.py::A::test_starts_another": "passed",
        "test_a.py::A::test_subtests": "failed",
        "test_a.py::A::test_skipped": "skipped",
        "test_a.py::A::test_expected": "skipped",
        "test_a.py::A::test_unexpected": "failed",
        "test_a.py::B::test_unreached": "failed",
        "test_b.py": "broken",
        "test_c.py::C::test_it": "passed",
    }
    assert (run.run.exit, re.sub(r"[\d.]+s\n", "", run.run.log)) == (1, re.sub(r"[\d.]+s\n", "", plain.log))


def test_the_chosen_files_run_past_failures_and_exit_0(checkout_of):
    both = command("python inner.py && python -m unittest -f")
    run = run_all_tests(checkout_of(FILES), both, ["inner.py", "tests/test_a.py"], exit_zero=True)
    assert (run.run.exit, len(run.outcomes)) == (0, 9)
    assert {test.file for test in run.having("passed", "failed")} == {"inner.py", "tests/test_a.py"}
