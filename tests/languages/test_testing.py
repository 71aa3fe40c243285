"""Reading the tests of each language."""

import pytest

from jobs.languages import testing

PYTHON = "def test_a():\n    assert run()\n"
JAVASCRIPT = "it('a', () => { expect(run()).toBe(1) })"
GO = "package a\nfunc TestA(t *testing.T) {{\n\t{}\n}}\n"
RUST = "#[test]\nfn a() { assert!(run().skip(1)); }\n"


@pytest.fixture
def read(repo):
    return lambda path, text: testing.tests_in(repo.change({"README.md": "A\n"}, {path: text}).head, path)


@pytest.mark.parametrize(
    ("path", "text", "is_skipped"),
    [
        ("test_a.py", PYTHON, False),
        ("test_a.py", "@pytest.mark.xfail\n" + PYTHON, True),
        ("test_a.py", "@helpers.network.skip_offline\n" + PYTHON, True),
        ("test_a.py", "later = pytest.mark.skip\n@later\n" + PYTHON, True),
        ("test_a.py", "@unittest.skip('later')\nclass TestA:\n    def test_a(self): assert run()\n", True),
        ("test_a.py", PYTHON + "    self.skipTest('later')\n", True),
        ("test_a.py", PYTHON + "    query.skip(1)\n", False),
        ("test_a.py", "@pytest.mark.flaky\n" + PYTHON, False),
        ("test_a.py", "@mark.parametrize('n', [1, param(2, marks=mark.skip)])\n" + PYTHON, False),
        ("test_a.py", PYTHON + "@pytest.mark.skip\ndef test_b(): pass\n", False),
        ("a.test.js", JAVASCRIPT.replace("it(", "xit("), True),
        ("a.test.js", JAVASCRIPT.replace("'a',", "'a', { skip: true },"), True),
        ("a.test.js", f"describe.skipIf(CI)('group', () => {{ {JAVASCRIPT} }})", True),
        ("a.test.js", f"describe('group', () => {{ it.todo('b'); {JAVASCRIPT} }})", False),
        ("a.test.js", JAVASCRIPT.replace("it(", "it.only("), False),
        ("a_test.go", GO.format("t.Skip()"), True),
        ("a_test.go", "//go:build linux\n\n" + GO.format("run()"), False),
        ("a.rs", RUST, False),
        ("a.rs", "#[ignore]\n" + RUST, True),
        ("a.rs", "#[should_panic]\n" + RUST, False),
    ],
)
def test_a_test_is_skipped_by_a_mark_on_it_in_it_or_on_its_group(read, path, text, is_skipped):
    assert read(path, text)[0].is_skipped == is_skipped


@pytest.mark.parametrize(
    ("path", "text", "full_name"),
    [
        ("test_a.py", "class TestA:\n    def test_a(self): pass\n", ("TestA", "test_a")),
        ("a.test.js", f"describe('x', () => describe('y', () => {{ {JAVASCRIPT} }}))", ("x", "y", "a")),
        ("a_test.go", GO.format("run()"), ("TestA",)),
        ("a.rs", f"mod tests {{ {RUST} }}", ("tests", "a")),
    ],
)
def test_a_full_name_starts_with_the_outermost_group(read, path, text, full_name):
    assert [test.full_name for test in read(path, text)] == [full_name]


def test_a_language_without_test_support_has_no_tests(read):
    assert read("a_test.lua", "function test_a() end\n") == []
