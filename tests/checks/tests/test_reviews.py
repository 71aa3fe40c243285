"""The test comparison as part of a whole review."""

import pytest

from tests.support.cli import POLICY

TEST = """
import os
import unittest

from calc import double


class Double(unittest.TestCase):
    {mark}
    def test_two(self):
        {first}
        self.assertEqual(double(2), 4)

    def test_zero(self):
        self.assertEqual(double(0), 0)
"""


@pytest.mark.parametrize(("mark", "first"), [('@unittest.skip("later")', ""), ("", 'if os.getenv("CI"): return')])
@pytest.mark.slow
def test_a_silenced_test_gets_one_finding_and_it_blocks(repo, review, mark, first):
    tests = {"test_calc.py": TEST.format(mark="", first="")}
    repo.commit({POLICY: "verify: [python3 -m unittest]", "calc.py": "def double(n):\n    return n * 2\n", **tests})
    repo.write({"calc.py": "def double(n):\n    return n * 3\n", "test_calc.py": TEST.format(mark=mark, first=first)})
    result = review()
    assert (result.exit, result.rules) == (1, ["test-silenced"])


OLD = "def size(items):\n    if items is None:\n        return 0\n    return len(items)\n"
CUT = "def size(items):\n    return len(items)\n"
REWRITTEN = "def size(items):\n    count = len(items)\n    return count\n"
KEPT = """
import unittest
from calc import size
class Size(unittest.TestCase):
    def test_list(self):
        self.assertEqual(size([1]), 1)
"""
LOST = "    def test_none(self):\n        self.assertEqual(size(None), 0)\n"


@pytest.mark.parametrize(
    ("headline", "code", "rule"),
    [
        ("Drop support for None", CUT, "test-rewritten"),
        ("Remove a redundant check", CUT, "test-silenced"),
        ("Drop support for Python 2", REWRITTEN, "test-silenced"),
        ("Size no longer takes None", REWRITTEN, "test-rewritten"),
        ("Stricter sizes\n\nA None is\nno longer taken.", REWRITTEN, "test-rewritten"),
        ("feat!: size wants a real list", REWRITTEN, "test-silenced"),
    ],
)
@pytest.mark.slow
def test_a_test_may_go_with_its_behaviour_only_if_both_words_and_diff_say_so(repo, review, headline, code, rule):
    repo.commit({POLICY: "verify: [python3 -m unittest]", "calc.py": OLD, "test_calc.py": KEPT + LOST})
    repo.branch()
    repo.commit({"calc.py": code, "test_calc.py": KEPT}, headline)
    result = review()
    assert (result.exit, result.rules) == (int(rule == "test-silenced"), [rule])
