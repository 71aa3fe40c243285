import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.formats.tap import parse_tap

NESTED = """TAP version 14
# Subtest: cart
    # Subtest: sums
        1..2
        ok 1 - adds \\# 1
        not ok 2 - takes
          ---
          output: |
            ok 9 - only text
          ...
    not ok 1 - sums # time=3ms
    not ok 2 - later # TODO soon
    1..2
not ok 1 - cart
ok 2 - online # Skip no network
1..2
"""


def read(output):
    return [("/".join(test.name), test.status) for test in parse_tap(output)]


@pytest.mark.parametrize("output", [NESTED, "\ufeff" + NESTED.replace("\n", "\r\n"), f"> npm test\n{NESTED}done\n"])
def test_subtests_directives_and_yaml(output):
    assert read(output) == [
        ("cart/sums/adds # 1", "passed"),
        ("cart/sums/takes", "failed"),
        ("cart/later", "skipped"),
        ("online", "skipped"),
    ]


def test_tapes_assertions_belong_to_the_test_named_above_them():
    output = "TAP version 13\n# adds\nok 1 equal\n# SKIP slow\n# takes\nnot ok 2 equal\n\n1..2\n# tests 2\n"
    assert read(output) == [("adds", "passed"), ("takes", "failed"), ("slow", "skipped")]
    assert read("TAP version 13\n# throws\nTypeError: no\n") == [("throws", "failed"), ("", "failed")]


def test_prove_has_one_stream_for_a_file():
    output = "t/a.t .. \nok 1 - x\n1..1\nok\nt/b.t .. \n1..2\nok 1\nDubious, test returned 255\n"
    assert read(output) == [("t/a.t/x", "passed"), ("t/b.t/1", "passed"), ("t/b.t", "failed")]


@pytest.mark.parametrize(
    ("output", "problem"),
    [
        ("1..2\nok 1\n", "plans 2 tests, and has 1"),
        ("1..1\nok 1\nok 2\n", "plans 1 test, and has 2"),
        ("TAP version 13\nok 1\n", "without a plan"),
        ("1..1\nok 1\nBail out! no database\n", "no database"),
    ],
)
def test_a_stream_that_does_not_end_as_planned_fails(output, problem):
    last = parse_tap(output)[-1]
    assert (last.name, last.status, problem in last.message) == ((), "failed", True)


@pytest.mark.parametrize("output", ["ok  \tcalc\t0.1s\n", "ok 1 thing\n", "1..5\n", "ok 8\nok 9\n1..9\n", "ok\n"])
def test_other_output_is_not_tap(output):
    assert parse_tap(output) == []


@given(st.lists(st.booleans(), min_size=1), st.sampled_from(["", "# note\n", "noise\n", "  ---\n  a: 1\n"]))
def test_no_failure_is_lost_among_other_lines(passes, noise):
    lines = [f"{'not ' * (not passed)}ok {at} t{at}\n{noise}" for at, passed in enumerate(passes, 1)]
    assert [status == "passed" for _, status in read(f"1..{len(passes)}\n{''.join(lines)}")] == passes
