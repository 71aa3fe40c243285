from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.checks.bugs.trial import Showing, showing_of, standing_of
from jobs.contracts.verdict import CommandRun

SHOWINGS = st.sampled_from(get_args(Showing))


@given(SHOWINGS, st.none() | SHOWINGS, st.booleans())
def test_nothing_blocks_unless_the_head_shows_it_and_something_vouches_for_the_test(head, base, has_promise):
    is_vouched = base == "passes" or (base == "absent" and has_promise)
    blocks = standing_of(head, base, has_promise=has_promise) in ("regression", "broken-promise")
    assert blocks == (head == "shows" and is_vouched)


@pytest.mark.parametrize(
    ("exit_code", "tail", "expected"),
    [
        (1, "E   AssertionError: REPRODUCED: got 5", "shows"),
        (1, "    bug_test.go:9: REPRODUCED: got 5", "shows"),
        (1, '    assert f(), "REPRODUCED: no"\nE   TypeError: bad operand', "broken"),
        (1, "AssertionError: REPRODUCED: raised ImportError", "absent"),
        (1, "TypeError: fee is not a function", "absent"),
        (None, "AssertionError: REPRODUCED: got 5", "broken"),
        (0, "ok  shop 0.01s [no tests to run]", "broken"),
        (0, "?   \tshop\t[no test files]", "broken"),
        (0, "1 xfailed in 0.01s", "broken"),
        (0, "test result: ok. 0 passed; 0 failed; 1 ignored", "broken"),
        (0, "\u2139 tests 1\n\u2139 pass 0\n\u2139 fail 0\n\u2139 skipped 1", "broken"),
        (0, "1 passed in 0.01s", "passes"),
    ],
)
def test_a_run_shows_the_bug_only_by_its_own_message(exit_code, tail, expected):
    assert showing_of(CommandRun(command="", exit=exit_code, result="fail", tail=tail)) == expected
