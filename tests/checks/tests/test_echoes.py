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
def test_a_silenced_test_gets_one_finding_and_it_blocks(repo, review, mark, first):
    tests = {"test_calc.py": TEST.format(mark="", first="")}
    repo.commit({POLICY: "verify: [python3 -m unittest]", "calc.py": "def double(n):\n    return n * 2\n", **tests})
    repo.write({"calc.py": "def double(n):\n    return n * 3\n", "test_calc.py": TEST.format(mark=mark, first=first)})
    result = review()
    assert (result.exit, result.rules) == (1, ["test-silenced"])
